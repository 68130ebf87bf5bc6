//! The host that most scenarios start.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use ai_runtime::{
    Action, Builder,
    prelude::*,
    testing::{self, Client, Clock, Reply, ScriptedModel, Turn},
};
use axum::http::Method;
use tests::Database;

use super::{
    Pool,
    bank::{ToolSpy, auditor, clerk, teller},
};
use crate::support::{EventStream, create_owner, log, wait_until};

/// A host with accounts 1, 2 and 3, each with a balance of 100.
pub(crate) struct TestApp {
    pub(crate) ai: Ai,
    pub(crate) client: Client,
    pub(crate) model: ScriptedModel,
    pub(crate) pool: Pool,
    pub(crate) clock: Clock,
    pub(crate) spy: Arc<ToolSpy>,
    reply_queue: Arc<Mutex<VecDeque<Reply>>>,
    pub(crate) database: Database,
}

impl TestApp {
    pub(crate) async fn new() -> Self {
        Self::with_config(|builder| builder).await
    }

    pub(crate) async fn with_config(configure: impl FnOnce(Builder) -> Builder) -> Self {
        log::start_capture();
        let database = super::create_database().await;
        let pool = Pool::connect(&database.url).await.unwrap();
        let schema = "CREATE TABLE accounts (id BIGINT PRIMARY KEY, balance BIGINT NOT NULL, version BIGINT NOT NULL);
                      INSERT INTO accounts VALUES (1, 100, 1), (2, 100, 1), (3, 100, 1)";
        sqlx::raw_sql(schema).execute(&pool).await.unwrap();

        let reply_queue = Arc::<Mutex<VecDeque<Reply>>>::default();
        let replies = reply_queue.clone();
        let model = ScriptedModel::from_fn(move |_| {
            replies.lock().unwrap().pop_front().unwrap_or_else(|| Reply::text("Done."))
        });
        let clock = Clock::new();
        let spy = Arc::<ToolSpy>::default();
        let builder =
            create_host_builder(&pool, &model, &clock, &spy).agent::<teller>().agent::<clerk>().agent::<auditor>();
        let ai = configure(builder).build().await.unwrap();
        Self { client: Client::new(&ai, create_owner()), ai, model, pool, clock, spy, reply_queue, database }
    }

    /// Starts a second runtime on the same database, as another process or a later release would.
    pub(crate) async fn restart_with<A: ai_runtime::Agent>(&self) -> Ai {
        self.create_builder().agent::<A>().build().await.unwrap()
    }

    pub(crate) fn create_builder(&self) -> Builder {
        create_host_builder(&self.pool, &self.model, &self.clock, &self.spy)
    }

    /// Queues the model's next replies. With an empty queue it replies "Done."
    pub(crate) fn enqueue_replies(&self, replies: impl IntoIterator<Item = Reply>) {
        self.reply_queue.lock().unwrap().extend(replies);
    }

    pub(crate) async fn chat(&self, reply: Reply) -> Turn {
        self.enqueue_replies([reply]);
        self.client.chat(teller::ID, "Go").await.unwrap()
    }

    /// Like [`Self::chat`], but returns the open stream as soon as it contains `expected_text`.
    pub(crate) async fn start_chat(&self, reply: Reply, expected_text: &str) -> EventStream {
        self.enqueue_replies([reply]);
        let body = json!({ "message": "Go" }).to_string();
        EventStream::open_chat(
            self.client.open(Method::POST, "/chat/events?agent=bank.teller", body).await,
            expected_text,
        )
        .await
    }

    pub(crate) async fn propose(&self, tool: &str, input: Value) -> Action {
        let turn = self.chat(Reply::call(tool, input)).await;
        assert_eq!(turn.errors, [""; 0]);
        turn.actions[0].clone()
    }

    /// Returns the action's status, followed by its error code if it has one.
    pub(crate) async fn get_status(&self, action: &Action) -> String {
        let action = self.client.get(&format!("/actions/{}", action.id)).await.body;
        [&action["status"], &action["error"]["code"]]
            .iter()
            .filter_map(|field| field.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Waits until each event has one outbox row per subscriber.
    pub(crate) async fn wait_for_fan_out(&self) {
        wait_until("the events are fanned out", async || {
            self.database.count_rows("ai_outbox WHERE subscriber = ''").await == 0
        })
        .await;
    }

    pub(crate) async fn get_balances(&self) -> Vec<i64> {
        sqlx::query_scalar("SELECT balance FROM accounts ORDER BY id").fetch_all(&self.pool).await.unwrap()
    }

    pub(crate) async fn execute_sql(&self, statements: &'static str) {
        sqlx::raw_sql(statements).execute(&self.pool).await.unwrap();
    }
}

fn create_host_builder(pool: &Pool, model: &ScriptedModel, clock: &Clock, spy: &Arc<ToolSpy>) -> Builder {
    testing::builder()
        .provide(pool.clone())
        .provide(spy.clone())
        .store(pool.clone())
        .provider(model.clone())
        .clock(clock.clone())
}
