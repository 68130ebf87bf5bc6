//! The tools, the agent and the subscriber.

use std::{error::Error, time::Duration};

use ai_runtime::{ActionEvent, Builder, prelude::*};
use sqlx::pool::PoolOptions;

use super::Db;
use crate::serve::pass_checkpoint;

type Pool = sqlx::Pool<Db>;
type Connection = <Db as sqlx::Database>::Connection;

pub(crate) async fn build_host(builder: Builder, url: &str) -> Result<Ai, Box<dyn Error>> {
    let pool: Pool = PoolOptions::new().acquire_timeout(Duration::from_secs(5)).connect(url).await?;
    let subscriber_pool = pool.clone();
    let builder = builder.subscribe("books", move |event| record_event(subscriber_pool.clone(), event));
    Ok(builder.agent::<bookkeeper>().provide(pool.clone()).store(pool).build().await?)
}

async fn record_event(pool: Pool, event: ActionEvent) -> Result<(), Box<dyn Error + Send + Sync>> {
    pass_checkpoint("before the event").await;
    let insert = sqlx::query("INSERT INTO received VALUES ($1, $2, $3)");
    insert.bind(event.id).bind(event.action.id).bind(event.kind).execute(&pool).await?;
    pass_checkpoint("after the event").await;
    Ok(())
}

async fn build_preview(db: &mut Connection, account: i64, amount: i64) -> ToolResult<Preview> {
    let query = sqlx::query_as("SELECT balance, version FROM accounts WHERE id = $1");
    let (balance, version): (i64, i64) = query.bind(account).fetch_one(db).await?;
    pass_checkpoint("in the preview").await;
    let record = Record::new("account", account).version(version).change("balance", balance, balance + amount);
    Ok(Preview::new("Credit").record(record))
}

async fn write_credit(db: &mut Connection, call: &Call, account: i64, amount: i64) -> ToolResult<()> {
    let update = sqlx::query("UPDATE accounts SET balance = balance + $2, version = version + 1 WHERE id = $1");
    update.bind(account).bind(amount).execute(&mut *db).await?;
    pass_checkpoint("between the writes").await;
    sqlx::query("INSERT INTO ledger VALUES ($1, $2)").bind(call.idempotency_key()).bind(amount).execute(db).await?;
    Ok(())
}

/// Credit an account, in the gate's transaction.
#[ai_tool(mutation, preview = preview_credit)]
async fn credit(tx: &mut Transaction<'_, Db>, call: &Call, account: i64, amount: i64) -> ToolResult<()> {
    pass_checkpoint("before the write").await;
    write_credit(tx, call, account, amount).await?;
    pass_checkpoint("after the write").await;
    Ok(())
}

#[ai_preview]
async fn preview_credit(tx: &mut Transaction<'_, Db>, account: i64, amount: i64) -> ToolResult<Preview> {
    build_preview(tx, account, amount).await
}

/// Credit an account, in a transaction of its own.
#[ai_tool(mutation, preview = preview_credit_apart)]
async fn credit_apart(db: &Pool, call: &Call, account: i64, amount: i64) -> ToolResult<()> {
    pass_checkpoint("before the write").await;
    let mut tx = db.begin().await?;
    write_credit(&mut tx, call, account, amount).await?;
    tx.commit().await?;
    pass_checkpoint("after the write").await;
    Ok(())
}

#[ai_preview]
async fn preview_credit_apart(db: &Pool, account: i64, amount: i64) -> ToolResult<Preview> {
    build_preview(&mut *db.acquire().await?, account, amount).await
}

/// Credits accounts.
#[ai_agent(tools = [credit, credit_apart], mutations = confirm)]
fn bookkeeper() -> &'static str {
    ""
}
