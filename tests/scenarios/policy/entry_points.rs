//! Every entry point enforces the same policy, and none bypasses the gate.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use ai_runtime::{
    prelude::*,
    testing::{self, Client, ModelMessage, Reply, ScriptedModel},
};

use crate::support::mcp;

#[derive(Default)]
struct CallCounts {
    reads: AtomicU32,
    writes: AtomicU32,
}

/// Look.
#[ai_tool(read, module = "door", requires = "door.look")]
fn look(counts: &Arc<CallCounts>) {
    counts.reads.fetch_add(1, Ordering::SeqCst);
}

/// No agent lists this tool.
#[ai_tool(read, module = "door")]
fn read_unlisted(counts: &Arc<CallCounts>) {
    counts.reads.fetch_add(1, Ordering::SeqCst);
}

/// Open.
#[ai_tool(mutation, module = "door", requires = "door.open")]
fn open(counts: &Arc<CallCounts>) {
    counts.writes.fetch_add(1, Ordering::SeqCst);
}

/// Keeps the door.
#[ai_agent(module = "door", tools = [look, open], mutations = auto, requires = "door.enter", output = bool, code_mode)]
fn porter() -> &'static str {
    ""
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum EntryPoint {
    Call,
    Ask,
    Object,
    Events,
    AiSdk,
    AgUi,
    Mcp,
    Code,
}
use EntryPoint::{AgUi, AiSdk, Ask, Call, Code, Events, Mcp, Object};

const ENTRY_POINTS: [EntryPoint; 8] = [Call, Ask, Object, Events, AiSdk, AgUi, Mcp, Code];

#[derive(Clone, Copy, PartialEq)]
enum TenantPolicy {
    Default,
    AutoApprove,
    ReadOnly,
}

/// Returns the numbers of executed reads, pending actions and executed writes.
async fn attempt_call(entry_point: EntryPoint, tool: &str, permissions: &[&str], policy: TenantPolicy) -> [u32; 3] {
    let counts = Arc::<CallCounts>::default();
    let model = ScriptedModel::from_fn(move |request| match request.messages.as_slice() {
        [ModelMessage::User(tool)] if entry_point == Code => {
            Reply::call("code.run_javascript", json!({ "code": format!("return await tools.{tool}()") }))
        }
        [ModelMessage::User(tool)] => Reply::call(tool, json!({})),
        _ => Reply::text("true"),
    });
    let builder = testing::builder()
        .module("door")
        .provide(counts.clone())
        .provider(model)
        .tool_timeout(std::time::Duration::from_secs(90));
    let ai = builder.auto_approve_writes(policy == TenantPolicy::AutoApprove).build().await.unwrap();
    if policy == TenantPolicy::ReadOnly {
        let admin = Client::admin(&ai, Caller::new("acme", "admin").grant(["*"]));
        assert_eq!(
            admin.put("/agents/door.porter/mutation-policy", json!({ "mutationPolicy": "read-only" })).await.status,
            200
        );
    }
    let caller = Caller::new("acme", "user").grant(permissions).grant((entry_point == Code).then_some("ai.code"));
    let agent = ai.agent::<porter>(&caller);
    let client = Client::new(&ai, caller.clone());
    let message = json!([{ "id": "m", "role": "user", "content": tool, "parts": [{ "type": "text", "text": tool }] }]);
    match entry_point {
        Call => drop(agent.call(tool, json!({})).await),
        Ask | Code => drop(agent.ask(tool).await),
        Object => drop(agent.object(tool).await),
        Events => drop(client.chat(porter::ID, tool).await),
        AiSdk => drop(client.post("/chat?agent=door.porter", json!({ "messages": message })).await),
        AgUi => {
            drop(client.post("/chat/ag-ui?agent=door.porter", json!({ "threadId": "t", "messages": message })).await)
        }
        Mcp => drop(mcp::call_tool(&mcp::create_client(&ai, caller), &tool.replace('.', "__"), json!({})).await),
    }
    let pending_count = client.get("/actions?status=pending").await.body["items"].as_array().unwrap().len();
    [counts.reads.load(Ordering::SeqCst), pending_count as u32, counts.writes.load(Ordering::SeqCst)]
}

#[tokio::test]
async fn a_tool_that_the_policy_denies_is_unreachable() {
    for entry_point in ENTRY_POINTS {
        assert_eq!(
            attempt_call(entry_point, look::ID, &["door.*"], TenantPolicy::Default).await,
            [1, 0, 0],
            "{entry_point:?}"
        );
        for (tool, permissions, policy) in [
            (look::ID, &["door.look"][..], TenantPolicy::Default),
            (look::ID, &["door.enter", "doorx.*"], TenantPolicy::Default),
            (read_unlisted::ID, &["door.*"], TenantPolicy::Default),
            (open::ID, &["door.enter", "door.look"], TenantPolicy::AutoApprove),
            (open::ID, &["door.*"], TenantPolicy::ReadOnly),
        ] {
            assert_eq!(
                attempt_call(entry_point, tool, permissions, policy).await,
                [0; 3],
                "{entry_point:?} {tool} {permissions:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_mutation_is_pending_unless_a_chat_auto_approves_it() {
    for entry_point in ENTRY_POINTS {
        let (expected_default, expected_auto_approve) = match entry_point {
            Object | Code => ([0, 0, 0], [0, 0, 0]),
            Call | Mcp => ([0, 1, 0], [0, 1, 0]),
            Ask | Events | AiSdk | AgUi => ([0, 1, 0], [0, 0, 1]),
        };
        assert_eq!(
            attempt_call(entry_point, open::ID, &["door.*"], TenantPolicy::Default).await,
            expected_default,
            "{entry_point:?}"
        );
        assert_eq!(
            attempt_call(entry_point, open::ID, &["door.*"], TenantPolicy::AutoApprove).await,
            expected_auto_approve,
            "{entry_point:?}"
        );
    }
}
