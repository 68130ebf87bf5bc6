//! The generated TypeScript types: `tsc` accepts what serde writes, and rejects what it cannot write.

#![expect(dead_code, reason = "the types are what is tested")]

#[path = "../scenarios/support/node.rs"]
mod node;

use std::{collections::HashMap, fs, path::Path};

use ai_runtime::{prelude::*, testing::assert_typescript};
use tokio::process::Command;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Shape {
    Dot,
    Group { shapes: Vec<Shape> },
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Width {
    Points(f32),
    Named(String),
}

#[ai_card("drawing")]
#[derive(Serialize, JsonSchema)]
struct Drawing {
    /// A comment that ends */ early.
    #[serde(rename = "its \"name\"")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    widths: Vec<Width>,
    layers: HashMap<u8, (bool, [u8; 2])>,
    #[serde(flatten)]
    shape: Shape,
    extra: Value,
}

/// Draw.
#[ai_tool(read, module = "art")]
fn draw(shape: Shape, #[serde(default)] scale: u8) -> ToolResult<Drawing> {
    let widths = vec![Width::Points(1.5), Width::Named("thin".into())];
    let layers = HashMap::from([(scale, (true, [1, 2]))]);
    Ok(Drawing { name: None, widths, layers, shape, extra: json!([{}]) })
}

#[derive(Serialize)]
struct Schemaless;

/// Doodle.
#[ai_tool(read, module = "art")]
fn doodle() -> Result<Schemaless, std::fmt::Error> {
    Ok(Schemaless)
}

#[derive(Deserialize, JsonSchema)]
struct Page {
    canvas: u32,
}

/// Draws.
#[ai_agent(module = "art", tools = [draw], output = Shape)]
fn artist(_page: Option<Page>) -> &'static str {
    ""
}

async fn run_tsc(file: &Path) -> Result<(), node::CommandError> {
    let options = "--ignoreConfig --strict --noEmit --skipLibCheck --jsx react-jsx --target es2023 --module preserve";
    node::run_in_clients(Command::new("npx").arg("tsc").args(options.split(' ')).arg(file)).await
}

#[tokio::test]
async fn serialized_values_type_check_and_invalid_ones_do_not() {
    let drawing = json!(draw(Shape::Group { shapes: vec![Shape::Group { shapes: vec![Shape::Dot] }] }, 2).unwrap());
    let source = format!(
        "{}
        export const output: Tools['art.draw']['output'] = {drawing};
        export const card: Card = {{ componentId: 'drawing', payload: output }};
        export const input: Agents['art.artist']['tools']['art.draw']['input'] = {{ shape: {{ kind: 'dot' }} }};
        export const page: Agents['art.artist']['pageContext'] = {{ canvas: 1 }};
        export const anything: Tools['art.doodle']['output'] = 1;
        // @ts-expect-error
        export const object: Agents['art.artist']['output'] = {{ kind: 'group', shapes: [{{ kind: 'group', shapes: [{{ kind: 'dash' }}] }}] }};
        // @ts-expect-error
        export const none: Tools['art.doodle']['input'] = {{ scale: 1 }};
        // @ts-expect-error
        export const name: string = output['its \"name\"'];
        // @ts-expect-error
        export const layer: number = output.layers[1][0];
        // @ts-expect-error
        export const count: number = output.widths.length;",
        ai_runtime::typescript()
    );
    let file = tempfile::NamedTempFile::with_suffix(".ts").unwrap();
    fs::write(&file, &source).unwrap();
    run_tsc(file.path()).await.unwrap_or_else(|errors| panic!("{errors}\n{source}"));
}

#[tokio::test]
async fn the_react_example_compiles_until_a_field_is_misspelt() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/react");
    node::install_packages(&example);
    run_tsc(&example.join("main.tsx")).await.unwrap();
    let misspelt = tempfile::NamedTempFile::with_suffix_in(".tsx", &example).unwrap();
    fs::write(&misspelt, fs::read_to_string(example.join("main.tsx")).unwrap().replace("totalCents", "totalCent"))
        .unwrap();
    tests::assert_contains(run_tsc(misspelt.path()).await.unwrap_err(), "'totalCent' does not exist");
}

#[test]
fn a_stale_file_fails_with_a_diff() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, ai_runtime::typescript().replace('\n', "\r\n")).unwrap();
    assert_typescript(&file);
    fs::write(&file, ai_runtime::typescript().replace("canvas", "easel")).unwrap();
    let panic = std::panic::catch_unwind(|| assert_typescript(file.path())).unwrap_err().downcast::<String>().unwrap();
    for part in ["AI_UPDATE=1", "\n-", "easel", "canvas"] {
        tests::assert_contains(&panic, part);
    }
}
