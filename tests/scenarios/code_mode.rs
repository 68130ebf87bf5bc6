//! Code mode: the model calls read tools from JavaScript.

use std::time::Duration;

use ai_runtime::{
    prelude::*,
    testing::{self, Client, ModelMessage, Reply, ScriptedModel},
};

use crate::support::{assert_contains, create_owner, filter_by_type};

#[derive(Serialize, JsonSchema)]
struct Sale {
    id: u64,
    /// Tax included.
    cents: u64,
}

/// Look up a sale.
#[ai_tool(read, module = "till")]
async fn get_sale(#[schemars(range(min = 1))] id: u64) -> ToolResult<Sale> {
    if id == 404 { Err(ToolError::new("No such sale.")) } else { Ok(Sale { id, cents: id % 1000 * 10 }) }
}

/// Wait.
#[ai_tool(read, module = "till")]
async fn wait() {
    tokio::time::sleep(Duration::from_millis(1100)).await;
}

/// Count the safe.
#[ai_tool(read, module = "till", requires = "safe")]
fn count_safe() -> impl Serialize {
    1
}

/// Void a sale.
#[ai_tool(mutation, module = "till")]
fn void_sale() {}

/// Counts.
#[ai_agent(module = "till", tools = [get_sale, wait, count_safe, void_sale], mutations = confirm, code_mode)]
fn counter() -> &'static str {
    ""
}

const RUN_JAVASCRIPT: &str = "code.run_javascript";

fn create_coder() -> Caller {
    Caller::new("acme", "coder").grant(["ai.code"])
}

/// Creates a model that runs the user's message as a program.
fn create_model() -> ScriptedModel {
    ScriptedModel::from_fn(|request| match request.messages.last().unwrap() {
        ModelMessage::User(text) if text == "Hello" => Reply::text("Hello"),
        ModelMessage::User(text) => match text.strip_prefix("search ") {
            Some(query) => Reply::call("code.search_tools", json!({ "query": query })),
            None => Reply::call(RUN_JAVASCRIPT, json!({ "code": text })),
        },
        _ => Reply::text("Done"),
    })
}

async fn create_client(model: ScriptedModel, caller: Caller) -> Client {
    // Programs of other tests may be ahead in the queue.
    let builder = testing::builder().module("till").module("wide").tool_timeout(Duration::from_secs(90));
    Client::new(&builder.provider(model).build().await.unwrap(), caller)
}

async fn run_program(code: &str) -> Value {
    let turn = create_client(create_model(), create_coder()).await.chat(counter::ID, code).await.unwrap();
    assert_eq!(turn.text, "Done");
    assert_eq!(turn.actions.len(), 0);
    filter_by_type(&turn.events, "tool_result")[0]["result"].clone()
}

#[tokio::test]
async fn one_program_calls_tools_concurrently_and_handles_their_errors() {
    let sum_program =
        "const sales = await Promise.all(Array.from({ length: 50 }, (_, n) => tools.till.get_sale({ id: n + 1 })));
        return sales.reduce((sum, sale) => sum + sale.cents, 0)";
    assert_eq!(run_program(sum_program).await, json!({ "result": 12750 }));
    let catching_program = "console.log('a', { b: 1 }); try { await tools.till.get_sale({ id: 404 }) } catch (error) { return error.message }";
    assert_eq!(
        run_program(catching_program).await,
        json!({ "result": "till.get_sale: No such sale.", "logs": "a {\"b\":1}\n" })
    );
    let race = "return [await Promise.any([tools.till.get_sale({ id: 1 }), tools.till.wait()]), new Map([[{}, 1]]), new Set([2]).keys()]";
    let race = run_program(race).await;
    assert_eq!(race["result"], json!([{ "id": 1, "cents": 10 }, [[{}, 1]], [2]]));
    assert_contains(&race["warning"], "1 of the calls had no result");
    let two_failures_program = "const [a, b] = [404, 404].map(id => tools.till.get_sale({ id })); try { await a; await b } catch { return 'missing' }";
    assert_eq!(run_program(two_failures_program).await["result"], "missing");
    // These waits add up to more than the CPU budget, which they do not consume.
    assert_eq!(run_program("await tools.till.wait(); await tools.till.wait(); return 1").await["result"], 1);
}

#[tokio::test]
async fn the_ai_code_permission_selects_declarations_or_plain_tools() {
    let model = create_model();
    let get_offered_tools = async |caller| {
        create_client(model.clone(), caller).await.chat(counter::ID, "Hello").await.unwrap();
        let request = model.requests().pop().unwrap();
        (Vec::from_iter(request.tools.into_iter().map(|tool| tool.id)), request.instructions)
    };
    let (tools, instructions) = get_offered_tools(create_coder()).await;
    assert_eq!(tools, [RUN_JAVASCRIPT, "till.void_sale"]);
    assert_contains(
        &instructions,
        "/** Look up a sale. */\ntools.till.get_sale(input: {\n  /** @minimum 1 */\n  id: number;\n}): Promise<{",
    );
    assert_contains(&instructions, "Tax included.");
    assert!(!instructions.contains("safe"), "{instructions}");
    assert!(!instructions.contains("till.void_sale"), "{instructions}");

    let unprivileged_caller = Caller::new("acme", "stranger");
    let (tools, instructions) = get_offered_tools(unprivileged_caller.clone()).await;
    assert_eq!(tools, ["till.get_sale", "till.wait", "till.void_sale"]);
    assert!(!instructions.contains("JavaScript"));
    assert_contains(
        &create_client(model, unprivileged_caller).await.chat(counter::ID, "return 1").await.unwrap().errors[0],
        "There is no tool",
    );
}

#[tokio::test]
async fn values_without_a_json_form_are_preserved() {
    let code = "const { id } = await tools.till.get_sale({ id: 9007199254740993n });
        return [id, (await tools.till.get_sale({ id })).cents, new Map([['a', new Set([1])]]), 0 / 0, '\\ud800']";
    assert_eq!(run_program(code).await["result"], json!([9007199254740993u64, 9930, { "a": [1] }, "NaN", "\u{fffd}"]));
}

#[tokio::test]
async fn a_program_error_explains_the_fix() {
    for (code, expected_error) in [
        ("const a = 1;\nthrow new Error('no')", "Error: no (line 2)"),
        ("let x: number = 1", "SyntaxError"),
        ("throw { code: 5 }", r#"{"code":5}"#),
        ("1 + 1", "End it with `return`"),
        ("return { sale: Promise.resolve(1) }", "not awaited"),
        (
            "let sum = 0; [1].forEach(async id => { sum += (await tools.till.get_sale({ id })).cents }); return sum",
            "`await` each",
        ),
        (
            "await tools.till.get_sale({ id: 404 }).catch(() => {}); tools.till.get_sale({ id: 1 }); return 0",
            "`await` each",
        ),
        (
            "let sum = 0; [{}].forEach(async sale => { sum += sale.lines.length }); return sum",
            "Nothing awaited this failure",
        ),
        ("return async () => 1", "call it"),
        ("await new Promise(() => {})", "nothing will settle"),
        ("return await tools.till.get_sale({ id: 0 })", "`id`"),
        ("return await tools.till.count_safe()", "till.count_safe: There is no such tool"),
        ("return await tools.till.void_sale()", "must be proposed on its own"),
        ("return await tools.code.run_javascript({ code: 'return 1' })", "There is no such tool"),
        ("return await import('os')", "could not load module"),
    ] {
        assert_contains(run_program(code).await["error"].as_str().unwrap_or(code), expected_error);
    }
    let host_globals_program =
        "return ['fetch', 'setTimeout', 'require', 'process', 'std', 'os'].filter(name => name in globalThis)";
    assert_eq!(run_program(host_globals_program).await["result"], json!([]));
}

#[tokio::test]
async fn a_program_that_exceeds_a_limit_is_stopped() {
    for (code, expected_error) in [
        ("for (;;) try { for (;;); } catch {}", "more than 2s"),
        ("for (;;) await 0", "more than 2s"),
        ("const f = () => Promise.resolve({ then() { for (;;); } }).catch(f); await f()", "more than 2s"),
        ("for (;;) import({ toString() { for (;;); } })", "more than 2s"),
        ("for (;;) new Promise(() => { for (;;); })", "more than 2s"),
        ("return /(a+)+b/.test('a'.repeat(60))", "more than 2s"),
        ("const all = []; for (;;) all.push('x'.repeat(1e6).split('', 1e3), new ArrayBuffer(1e6))", "64 MiB"),
        ("return new ArrayBuffer(1e9)", "64 MiB"),
        ("const f = () => f() + 1; return f()", "stack"),
        ("return Array(4e9).join('')", "join: the input is too large"),
        ("return 'a'.repeat(1e6).indexOf('a'.repeat(5e5) + 'b')", "indexOf: the input is too large"),
        ("return 'x'.repeat(40000)", "Return less"),
        ("for (;;) await tools.till.get_sale({ id: 1 }).catch(() => {})", "more than 200 calls"),
        ("let a = []; for (let n = 0; n < 500; n++) a = [a]; return await tools.till.get_sale({ id: a })", "not valid"),
    ] {
        assert_contains(run_program(code).await["error"].as_str().unwrap_or(code), expected_error);
    }
}

/// The runtime has one thread, which a program that ran on it would block.
#[tokio::test]
async fn an_infinite_loop_does_not_block_other_chats() {
    let client = create_client(create_model(), create_coder()).await;
    let other_chats = async {
        for _ in 0..20 {
            assert_eq!(client.chat(counter::ID, "Hello").await.unwrap().text, "Hello");
        }
        assert_eq!(run_program("return 1").await["result"], 1);
    };
    tokio::select! {
        biased;
        _ = client.chat(counter::ID, "for (;;);") => panic!("the other chats waited for the program"),
        () = other_chats => {}
    }
}

macro_rules! define_verbose_tools {
    ($($name:ident)+) => {
        $(
            #[doc = concat!("About ", stringify!($name), ". ", include_str!("../../LICENSE-APACHE"))]
            #[ai_tool(read, module = "wide")]
            fn $name() {}
        )+

        /// Has tools with long descriptions.
        #[ai_agent(module = "wide", tools = [$($name),+], code_mode)]
        fn wide() -> &'static str {
            ""
        }
    };
}
define_verbose_tools!(list_apples list_pears count_plums);

#[tokio::test]
async fn large_tool_sets_are_searched_instead_of_declared() {
    let model = create_model();
    let turn = create_client(model.clone(), create_owner()).await.chat(wide::ID, "search Pears").await.unwrap();
    let search_result = &filter_by_type(&turn.events, "tool_result")[0]["result"];
    assert_eq!(search_result["matches"], 1);
    assert_contains(&search_result["declarations"][0], "tools.wide.list_pears(input: ");
    let instructions = &model.requests()[0].instructions;
    assert!(instructions.contains("wide (3)"), "{instructions}");
    assert!(!instructions.contains("pears"), "{instructions}");
}
