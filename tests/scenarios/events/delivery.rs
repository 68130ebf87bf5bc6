//! Delivery of action events to subscribers and browsers.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use ai_runtime::{ActionEvent, Builder, prelude::*, testing::Client};
use axum::http::Method;

use super::{bank::*, test_app::TestApp};
use crate::support::{EventStream, create_owner, create_user, wait_until};

#[derive(Clone, Default)]
struct EventRecorder(Arc<Mutex<Vec<ActionEvent>>>);

impl EventRecorder {
    /// Adds a subscriber that records each event and fails the first `failure_count` deliveries, alternately with an
    /// error and with a panic.
    fn subscribe(&self, builder: Builder, name: &str, failure_count: usize) -> Builder {
        let recorder = self.clone();
        builder.subscribe(name, move |event| {
            recorder.0.lock().unwrap().push(event);
            let count = recorder.event_count();
            async move {
                match count {
                    _ if count > failure_count => Ok(()),
                    _ if count.is_multiple_of(2) => panic!("down"),
                    _ => Err("down".into()),
                }
            }
        })
    }

    fn event_count(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    async fn wait_for_events(&self, count: usize) -> Vec<ActionEvent> {
        wait_until("the events", async || self.event_count() >= count).await;
        self.0.lock().unwrap().clone()
    }
}

#[tokio::test]
async fn each_resolution_of_an_action_emits_one_event() {
    let recorder = EventRecorder::default();
    let app = TestApp::with_config(|builder| recorder.subscribe(builder, "audit", 0)).await;
    let mut actions = Vec::new();
    for _ in 0..4 {
        actions.push(app.propose(deposit::ID, build_input(1)).await);
    }
    for _ in 0..2 {
        app.client.confirm(&actions[0].id).await.unwrap();
        app.client.confirm(&actions[1].id).await.unwrap_err();
        app.client.cancel(&actions[2].id).await.unwrap();
    }
    recorder.wait_for_events(3).await;
    // No request reads the last action, so the sweeper must expire it.
    app.clock.advance(Duration::from_secs(15 * 60));

    let mut events = recorder.wait_for_events(4).await;
    events.sort_by_key(|event| event.action.id.clone());
    events.dedup_by_key(|event| event.id.clone());
    let kinds: Vec<_> = events.iter().map(|event| event.kind).collect();
    assert_eq!(kinds, ["ai.action.confirmed", "ai.action.failed", "ai.action.cancelled", "ai.action.expired"]);
    assert_eq!(events[0].tenant, "acme");
    assert_eq!(events[0].user, "owner");
    assert_eq!(*events[0].action.result.as_ref().unwrap(), json!(105));
}

#[tokio::test]
async fn a_failing_subscriber_is_retried_with_backoff_and_blocks_no_other() {
    let failing_recorder = EventRecorder::default();
    let healthy_recorder = EventRecorder::default();
    let add_hanging_subscriber = |builder: Builder| builder.subscribe("hanging", |_| std::future::pending());
    let app = TestApp::with_config(|builder| {
        healthy_recorder.subscribe(
            failing_recorder.subscribe(add_hanging_subscriber(builder), "failing", 5),
            "healthy",
            0,
        )
    })
    .await;
    app.client.confirm(&app.propose(deposit::ID, build_input(1)).await.id).await.unwrap();
    let event = healthy_recorder.wait_for_events(1).await.remove(0);

    for attempts in 1..=5 {
        let backoff_ms = 1000 << (attempts - 1);
        let is_rescheduled = async || {
            let now = app.clock.now().as_millisecond();
            let row_filter = format!("ai_outbox WHERE subscriber = 'failing' AND attempts = {attempts}");
            let range_filter =
                format!("{row_filter} AND due_at BETWEEN {} AND {}", now + backoff_ms / 2 - 2000, now + backoff_ms);
            app.database.count_rows(&range_filter).await == 1 || failing_recorder.event_count() > attempts
        };
        wait_until("the retry is scheduled", is_rescheduled).await;
        app.clock.advance(Duration::from_millis(backoff_ms as u64));
    }
    assert!(failing_recorder.wait_for_events(6).await.iter().all(|redelivery| redelivery.id == event.id));
    wait_until("the deliveries are acknowledged", async || {
        app.database.count_rows("ai_outbox WHERE subscriber = 'failing'").await == 0
    })
    .await;
    assert_eq!(failing_recorder.event_count(), 6);
    assert_eq!(healthy_recorder.event_count(), 1);
}

#[tokio::test]
async fn events_are_kept_for_an_offline_subscriber_until_it_is_unsubscribed() {
    let app = TestApp::new().await;
    let recorder = EventRecorder::default();
    let start_worker =
        async || recorder.subscribe(app.create_builder().agent::<teller>(), "worker", 0).build().await.unwrap();
    assert!(start_worker().await.shutdown(Duration::from_secs(10)).await);

    let action = app.client.confirm(&app.propose(deposit::ID, build_input(1)).await.id).await.unwrap();
    let restarted_worker = start_worker().await;
    assert_eq!(recorder.wait_for_events(1).await[0].action.id, action.id);
    assert!(restarted_worker.shutdown(Duration::from_secs(10)).await);

    app.client.cancel(&app.propose(deposit::ID, build_input(1)).await.id).await.unwrap();
    app.wait_for_fan_out().await;
    assert_eq!(app.database.count_rows("ai_outbox WHERE subscriber = 'worker'").await, 1);
    app.ai.unsubscribe("worker").await.unwrap();
    app.client.cancel(&app.propose(deposit::ID, build_input(1)).await.id).await.unwrap();
    app.wait_for_fan_out().await;
    assert_eq!(app.database.count_rows("ai_outbox WHERE subscriber = 'worker'").await, 0);
}

#[tokio::test]
async fn a_browser_receives_a_resync_and_then_only_its_users_events() {
    let app = TestApp::new().await;
    app.client.cancel(&app.propose(deposit::ID, build_input(1)).await.id).await.unwrap();
    let open_events = async |caller| {
        EventStream::open_events(Client::new(&app.ai, caller).open(Method::GET, "/events", "").await).await
    };
    let mut owner_stream = open_events(create_owner()).await;
    let mut colleague_stream = open_events(create_user("acme", "colleague")).await;

    let action = app.client.confirm(&app.propose(deposit::ID, build_input(1)).await.id).await.unwrap();
    let received_events: Vec<Value> = owner_stream
        .read_until(&action.id)
        .await
        .lines()
        .filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok())
        .collect();
    let expected_event = json!({
        "id": action.id.replace("act_", "evt_"),
        "type": "ai.action.confirmed",
        "category": "system",
        "entity": "ai_pending_action",
        "actionId": action.id,
        "toolName": "bank.deposit",
        "records": [{ "entity": "account", "id": "1" }],
    });
    assert_eq!(received_events, [json!({ "type": "resync" }), expected_event]);

    // A process whose subscription has expired may have missed events.
    app.clock.advance(Duration::from_secs(31));
    let two_resyncs = "data: {\"type\":\"resync\"}\n\n".repeat(2);
    assert_eq!(colleague_stream.read_until(&two_resyncs).await, two_resyncs);
}

#[tokio::test]
async fn a_hanging_delivery_blocks_no_later_event() {
    let recorder = EventRecorder::default();
    let handler_recorder = recorder.clone();
    let hang_on_first_event = move |event| {
        handler_recorder.0.lock().unwrap().push(event);
        let delay = Duration::from_secs(if handler_recorder.event_count() == 1 { 3600 } else { 0 });
        async move {
            tokio::time::sleep(delay).await;
            Ok(())
        }
    };
    let app = TestApp::with_config(|builder| {
        builder.tool_timeout(Duration::from_secs(3600)).subscribe("audit", hang_on_first_event)
    })
    .await;
    for count in 1..=8 {
        app.client.cancel(&app.propose(deposit::ID, build_input(1)).await.id).await.unwrap();
        recorder.wait_for_events(count).await;
    }
    wait_until("the deliveries are acknowledged", async || {
        app.database.count_rows("ai_outbox WHERE subscriber = 'audit'").await == 1
    })
    .await;
}

#[tokio::test]
async fn the_event_of_a_slow_tool_reaches_subscribers_that_registered_during_it() {
    let app = TestApp::new().await;
    let recorder = EventRecorder::default();
    let action = app.propose(deposit::ID, json!({ "id": 1, "amount": 5, "behavior": "wait" })).await;
    let mut event_stream = EventStream::open_events(app.client.open(Method::GET, "/events", "").await).await;
    let concurrent_task = async {
        app.spy.entered.notified().await;
        // On SQLite a new process cannot register until the tool releases the write lock.
        let new_process = recorder.subscribe(app.create_builder().agent::<teller>(), "new", 0);
        let new_process = if app.database.is_postgres() { new_process.build().await.ok() } else { None };
        for _ in 0..3 {
            app.clock.advance(Duration::from_secs(12));
            tokio::time::sleep(Duration::from_millis(400)).await;
        }
        app.spy.proceed.notify_one();
        new_process
    };
    let (_, new_process) = tokio::join!(app.client.confirm(&action.id), concurrent_task);
    event_stream.read_until(&action.id).await;
    if new_process.is_some() {
        assert_eq!(recorder.wait_for_events(1).await[0].action.id, action.id);
    }
}
