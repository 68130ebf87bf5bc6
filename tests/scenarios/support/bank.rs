//! The tools and agents of a small bank, which most scenarios use.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering},
};

use ai_runtime::prelude::*;
use tokio::sync::Notify;

use super::{Db, Pool};

/// Records the calls of the tools, and lets a test pause them.
#[derive(Default)]
pub(crate) struct ToolSpy {
    run_count: AtomicUsize,
    pub(crate) recorded_calls: Mutex<Vec<String>>,
    pub(crate) entered: Notify,
    pub(crate) proceed: Notify,
}

impl ToolSpy {
    pub(crate) fn run_count(&self) -> usize {
        self.run_count.load(Ordering::SeqCst)
    }

    fn record_call(&self, call: &Call) {
        self.recorded_calls.lock().unwrap().push(format!("{} {}", call.idempotency_key(), call.now()));
    }

    async fn finish_call(&self, behavior: Option<Behavior>) -> ToolResult<()> {
        self.run_count.fetch_add(1, Ordering::SeqCst);
        match behavior {
            None | Some(Behavior::WaitBeforeWrite) => Ok(()),
            Some(Behavior::Reject) => Err(ToolError::new("The account is frozen.")),
            Some(Behavior::Stale) => Err(ToolError::stale()),
            Some(Behavior::InternalError) => Err("password=hunter2".into()),
            Some(Behavior::Outage) => Err(sqlx::Error::PoolTimedOut.into()),
            Some(Behavior::Panic) => panic!("password=hunter2"),
            Some(Behavior::Wait) => {
                self.entered.notify_one();
                self.proceed.notified().await;
                Ok(())
            }
        }
    }
}

/// What a tool does after its write.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Behavior {
    Reject,
    Stale,
    InternalError,
    Outage,
    Panic,
    Wait,
    /// The tool waits before its write, and then succeeds.
    WaitBeforeWrite,
}

/// Returns the input of a deposit of 5 into account 1 with the given [`Behavior`].
pub(crate) fn build_deposit_input(behavior: &str) -> Value {
    json!({ "id": 1, "amount": 5, "behavior": behavior })
}

/// Returns the input of a deposit of 5 into the account `account_id`.
pub(crate) fn build_input(account_id: i64) -> Value {
    json!({ "id": account_id, "amount": 5 })
}

type Connection = <Db as sqlx::Database>::Connection;

async fn load_account(db: &mut Connection, id: i64) -> ToolResult<(i64, i64)> {
    let row = sqlx::query_as("SELECT balance, version FROM accounts WHERE id = $1").bind(id).fetch_optional(db).await?;
    row.ok_or_else(|| ToolError::new(format!("There is no account {id}.")))
}

async fn build_record(db: &mut Connection, id: i64, amount: i64) -> ToolResult<Record> {
    let (balance, version) = load_account(db, id).await?;
    Ok(Record::new("account", id).version(version).change("balance", balance, balance + amount))
}

async fn add_to_balance(db: &mut Connection, id: i64, amount: i64) -> sqlx::Result<i64> {
    let update = "UPDATE accounts SET balance = balance + $2, version = version + 1 WHERE id = $1 RETURNING balance";
    sqlx::query_scalar(update).bind(id).bind(amount).fetch_one(db).await
}

/// Read a balance.
#[ai_tool(read, module = "bank", requires = "bank.view")]
pub(crate) async fn get_balance(
    db: &Pool,
    spy: &Arc<ToolSpy>,
    call: &Call,
    id: i64,
    behavior: Option<Behavior>,
) -> ToolResult<i64> {
    let (balance, _) = load_account(&mut *db.acquire().await?, id).await?;
    call.show(Card::new("balance", json!({ "id": id })));
    spy.finish_call(behavior).await?;
    Ok(balance)
}

/// Return the given value.
#[ai_tool(read, module = "bank")]
pub(crate) async fn echo(call: &Call, value: Value) -> Value {
    if let Some(component) = value["show"].as_str() {
        call.show(Card::new(component, &value));
    }
    value
}

/// Return a long text, and show a card of the given length.
#[ai_tool(read, module = "bank")]
pub(crate) async fn get_padding(call: &Call, card_length: Option<usize>) -> String {
    call.show(Card::new("padding", "c".repeat(card_length.unwrap_or(0))));
    "r".repeat(3000)
}

/// Pay into an account, in the gate's transaction.
#[ai_tool(mutation, module = "bank", requires = "bank.write", preview = preview_deposit)]
pub(crate) async fn deposit(
    tx: &mut Transaction<'_, Db>,
    spy: &Arc<ToolSpy>,
    call: &Call,
    id: i64,
    #[schemars(range(min = 1))] amount: i64,
    behavior: Option<Behavior>,
) -> ToolResult<i64> {
    if let Some(Behavior::WaitBeforeWrite) = behavior {
        spy.finish_call(Some(Behavior::Wait)).await?;
    }
    let balance = add_to_balance(tx, id, amount).await?;
    spy.record_call(call);
    call.show(Card::new("receipt", json!({ "id": id })));
    spy.finish_call(behavior).await?;
    Ok(balance)
}

/// Its parameters are in a different order than the tool's, and its summary differs on each call.
#[ai_preview]
async fn preview_deposit(
    amount: i64,
    id: i64,
    tx: &mut Transaction<'_, Db>,
    spy: &Arc<ToolSpy>,
    call: &Call,
) -> ToolResult<Preview> {
    spy.record_call(call);
    let summary = format!("Deposit number {}", spy.recorded_calls.lock().unwrap().len());
    Ok(Preview::new(&summary).record(build_record(tx, id, amount).await?.label(summary)))
}

/// Pay into many accounts.
#[ai_tool(mutation, module = "bank", preview = preview_bonus)]
pub(crate) async fn pay_bonus(tx: &mut Transaction<'_, Db>, ids: Vec<i64>) -> ToolResult<()> {
    for id in ids {
        add_to_balance(tx, id, 1).await?;
    }
    Ok(())
}

/// A dry run: it performs the write in order to describe it.
#[ai_preview]
async fn preview_bonus(tx: &mut Transaction<'_, Db>, ids: Vec<i64>) -> ToolResult<Preview> {
    let mut preview = Preview::new("Bonus");
    for id in ids {
        let balance = add_to_balance(tx, id, 1).await?;
        preview = preview.record(Record::new("account", id).change("balance", balance - 1, balance));
    }
    Ok(preview)
}

#[derive(Debug, Serialize)]
pub(crate) struct Overdrawn;

impl std::fmt::Display for Overdrawn {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("overdrawn")
    }
}

impl std::error::Error for Overdrawn {}

type WithdrawalResult = Result<(), Overdrawn>;

/// Take money out, and then fail with an error that could be serialised as a result.
#[ai_tool(mutation, destructive, module = "bank")]
pub(crate) async fn withdraw(tx: &mut Transaction<'_, Db>, id: i64) -> WithdrawalResult {
    add_to_balance(tx, id, -500).await.unwrap();
    Err(Overdrawn)
}

/// Pay into an account through a service that commits for itself.
#[ai_tool(mutation, module = "bank", preview = preview_wire)]
pub(crate) async fn wire_funds(
    db: &Pool,
    spy: &Arc<ToolSpy>,
    call: &Call,
    id: i64,
    amount: i64,
    behavior: Option<Behavior>,
) -> ToolResult<Value> {
    spy.finish_call(behavior).await?;
    add_to_balance(&mut *db.acquire().await?, id, amount).await?;
    Ok(json!({ "approved": call.approved().unwrap().records[0].changes[0].after }))
}

#[ai_preview]
async fn preview_wire(db: &Pool, id: i64, amount: i64) -> ToolResult<Preview> {
    Ok(Preview::new("Wire").record(build_record(&mut *db.acquire().await?, id, amount).await?))
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Page {
    #[schemars(length(max = 200))]
    title: String,
}

/// Serves customers.
#[ai_agent(
    module = "bank",
    tools = [get_balance, echo, get_padding, deposit, pay_bonus, withdraw, wire_funds],
    mutations = confirm,
    requires = "bank.view",
    suggestions = ["What is in account 1?"],
)]
pub(crate) fn teller(page: Option<Page>) -> Prompt {
    let prompt = Prompt::new("You are a teller.").section("Tone", "Be brief.");
    match page {
        Some(page) => prompt.context(page.title),
        None => prompt,
    }
}

/// Runs mutations without approval where auto-approval is enabled.
#[ai_agent(module = "bank", tools = [deposit, withdraw], mutations = auto, max_steps = 3)]
pub(crate) fn clerk() -> &'static str {
    "You are a clerk."
}

/// Read-only, and continues after its client disconnects.
#[ai_agent(module = "bank", tools = [get_balance], detached)]
pub(crate) async fn auditor(caller: &Caller, page: Page) -> ToolResult<Prompt> {
    Ok(Prompt::new(format!("You audit {}.", caller.tenant())).context(page.title))
}
