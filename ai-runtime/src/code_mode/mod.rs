//! Code mode: instead of the read tools, the model gets one tool that runs JavaScript, from which it calls them.

mod cpu_budget;
mod declarations;
mod engine;
mod error;
mod program;

use std::sync::{Arc, LazyLock};

use schemars::JsonSchema;
use serde::Deserialize;

use self::declarations::Declarations;
use crate::{
    definition::{Dependency, DependencyKind, Function, SourceLocation, ToolDef, ToolError, ToolSpec},
    execution::{ToolExecutor, ToolOffer, ToolScope},
    limits,
    policy::AgentAuthorization,
    schema::Codec,
    types::Json,
};

const LOCATION: SourceLocation = SourceLocation { file: file!(), line: line!() };

#[derive(Deserialize, JsonSchema)]
struct ProgramInput {
    /// The body of an async function. It ends with `return`.
    code: String,
}

#[derive(Deserialize, JsonSchema)]
struct SearchInput {
    /// Words from a tool's name or description.
    query: String,
}

static RUN_TOOL: LazyLock<Arc<ToolDef>> = LazyLock::new(|| {
    let handler =
        Function::new(&[Dependency::new::<ToolScope>(DependencyKind::Shared, LOCATION)], |injector, _, input| {
            Box::pin(async move {
                let code = input.take::<ProgramInput>()?.code;
                let result = program::run_program(injector.resolve::<ToolExecutor>()?, injector.resolve()?, code).await;
                result.map_err(|error| ToolError::new(error.to_string()))
            })
        });
    let description = "Run JavaScript that calls the read tools in `tools`, and get what it returns.";
    define_tool("code.run_javascript", description, Codec::for_type::<ProgramInput>(), handler)
});

static SEARCH_TOOL: LazyLock<Arc<ToolDef>> = LazyLock::new(|| {
    let handler =
        Function::new(&[Dependency::new::<ToolScope>(DependencyKind::Shared, LOCATION)], |injector, _, input| {
            Box::pin(async move {
                let declarations = Declarations::new(&injector.resolve::<ToolScope>()?.authorization);
                Ok(Json::try_serialize(&declarations.search_tools(&input.take::<SearchInput>()?.query))?)
            })
        });
    let description = "Find the TypeScript declarations of the tools that JavaScript can call.";
    define_tool("code.search_tools", description, Codec::for_type::<SearchInput>(), handler)
});

/// Mutations stay separate tools, so that each is previewed and confirmed.
pub(crate) fn build_tool_offer(authorization: &AgentAuthorization) -> ToolOffer {
    let declarations = Declarations::new(authorization);
    let mut tools = vec![RUN_TOOL.clone()];
    let tool_reference = if declarations.is_within_prompt_limit() {
        format!("```ts\n{}```", declarations.render_all())
    } else {
        tools.push(SEARCH_TOOL.clone());
        format!("Look up their declarations with `{}` first. {}", SEARCH_TOOL.wire_name, declarations.render_outline())
    };
    tools.extend(authorization.list_tools().filter(|tool| tool.is_mutation).cloned());
    let instructions = format!(
        "\n\n## Reading data\nRead data by calling `{}` with the body of an async JavaScript function, such as \
         `const found = await tools.module.name({{ … }}); return found.length;`. Loop, filter and add up there, and return \
         only what you need. There are no files, network, timers or imports, and no TypeScript syntax. A tool that fails \
         throws. A program may make {} calls and compute for {:?}. It can call these tools:\n{tool_reference}",
        RUN_TOOL.wire_name,
        limits::MAX_CODE_CALLS,
        limits::MAX_CODE_CPU_TIME,
    );
    // One step's programs run in sequence, so that it cannot take all of the process's program permits.
    ToolOffer { tools, instructions, max_concurrent_reads: 1 }
}

fn define_tool(id: &str, description: &'static str, codec: Codec, handler: Function<Json>) -> Arc<ToolDef> {
    let spec = ToolSpec {
        description,
        is_mutation: false,
        is_destructive: false,
        requires: &[],
        codec,
        output: None,
        handler,
        preview: None,
        location: LOCATION,
    };
    Arc::new(ToolDef::new(id, spec))
}
