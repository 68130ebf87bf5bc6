//! Subscribers and their undelivered events. Each delivery is a row. A cursor would miss events, because ids commit out
//! of order.
//!
//! Resolving an action inserts one unassigned row, and a later commit fans it out to each subscriber. A tool's
//! transaction cannot fan out itself, because it sees a snapshot of the subscribers from when it began.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    Store,
    driver::{Connection, Row},
    statement::Statement,
    writer::Write,
};
use crate::{
    error::Result,
    types::{Clock, Owner},
};

/// The subscriber name of an event that has not been fanned out.
const UNASSIGNED: &str = "";
const FAN_OUT_BATCH_SIZE: usize = 100;
/// A subscriber is deleted this long after it expires, when no fan-out can still be inserting rows for it.
const SUBSCRIBER_GRACE_PERIOD: Duration = Duration::from_secs(60);

/// One undelivered event for one subscriber.
#[derive(Clone)]
pub(crate) struct Delivery {
    subscriber: String,
    pub(crate) owner: Owner,
    pub(crate) action_id: String,
    /// How often it had been leased when it was read.
    pub(crate) attempts: i64,
}

#[derive(Clone, Copy)]
pub(crate) enum DeliveryUpdate {
    /// Reserves the delivery until this time. Not applied if another process has leased it since it was read.
    Lease(Timestamp),
    /// Returns a leased delivery that was not attempted.
    Release,
    RetryAt(Timestamp),
    /// Deletes the delivery.
    Ack,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SubscriptionStatus {
    /// The subscription was active, so no event was missed.
    Renewed,
    /// The subscription is new or had expired, so events may have been missed.
    Created,
}

impl Store {
    /// From this commit on, every event is stored for `name`: for `ttl`, or indefinitely with `None`.
    pub(crate) async fn upsert_subscriber(
        &self,
        name: &str,
        clock: &Clock,
        ttl: Option<Duration>,
    ) -> Result<SubscriptionStatus> {
        self.commit_write(UpsertSubscriber { name: name.to_owned(), clock: clock.clone(), ttl }).await
    }

    /// Ends a subscription, and deletes its deliveries.
    pub(crate) async fn remove_subscriber(&self, name: &str, clock: &Clock) -> Result<()> {
        self.commit_write(RemoveSubscribers::ByName { name: name.to_owned(), now: clock.now() }).await
    }

    /// Deletes expired subscriptions, such as those of processes that crashed.
    pub(crate) async fn remove_expired_subscribers(&self, clock: &Clock) -> Result<()> {
        self.commit_write(RemoveSubscribers::ExpiredBefore(clock.before(SUBSCRIBER_GRACE_PERIOD))).await
    }

    /// Replaces each unassigned event with one delivery for each active subscriber.
    pub(crate) async fn fan_out_events(&self, clock: &Clock) -> Result<()> {
        loop {
            let events = self.list_due_deliveries(UNASSIGNED, Timestamp::UNIX_EPOCH, FAN_OUT_BATCH_SIZE).await?;
            let event_count = events.len();
            if event_count > 0 {
                self.commit_write(FanOutEvents { events, clock: clock.clone() }).await?;
                self.notify_outbox_change();
            }
            if event_count < FAN_OUT_BATCH_SIZE {
                return Ok(());
            }
        }
    }

    /// First attempts sort before retries, so that failing deliveries do not delay new ones.
    pub(crate) async fn list_due_deliveries(
        &self,
        subscriber: &str,
        due_by: Timestamp,
        limit: usize,
    ) -> Result<Vec<Delivery>> {
        let query = Statement::new(
            "SELECT * FROM ai_outbox WHERE subscriber = $1 AND due_at <= $2 ORDER BY due_at, action_id LIMIT $3",
        )
        .bind_text(subscriber)
        .bind_time(due_by)
        .bind_int(i64::try_from(limit).ok());
        self.read_all(query, decode_delivery).await
    }

    /// Returns the deliveries whose update was applied.
    pub(crate) async fn update_deliveries(
        &self,
        mut updates: Vec<(Delivery, DeliveryUpdate)>,
    ) -> Result<Vec<Delivery>> {
        if updates.is_empty() {
            return Ok(Vec::new());
        }
        // Every process locks the rows in the same order, so that they cannot deadlock.
        updates.sort_by(|(left, _), (right, _)| left.action_id.cmp(&right.action_id));
        self.commit_write(UpdateDeliveries { updates }).await
    }
}

impl Delivery {
    fn build_update_statement(&self, update: DeliveryUpdate) -> Statement<'_> {
        let build_row_statement = |sql| Statement::new(sql).bind_text(&self.action_id).bind_text(&self.subscriber);
        // `attempts` is the version number of the compare-and-set.
        let build_reschedule = |due_at: Timestamp, expected_attempts: i64, new_attempts: i64| {
            build_row_statement(
                "UPDATE ai_outbox SET due_at = $3, attempts = $5
                 WHERE action_id = $1 AND subscriber = $2 AND attempts = $4",
            )
            .bind_time(due_at)
            .bind_int(expected_attempts)
            .bind_int(new_attempts)
        };
        let leased_attempts = self.attempts + 1;
        match update {
            DeliveryUpdate::Lease(expires_at) => build_reschedule(expires_at, self.attempts, leased_attempts),
            DeliveryUpdate::Release => build_reschedule(Timestamp::UNIX_EPOCH, leased_attempts, self.attempts),
            DeliveryUpdate::RetryAt(due_at) => build_reschedule(due_at, leased_attempts, leased_attempts),
            DeliveryUpdate::Ack => {
                build_row_statement("DELETE FROM ai_outbox WHERE action_id = $1 AND subscriber = $2")
            }
        }
    }
}

struct UpdateDeliveries {
    updates: Vec<(Delivery, DeliveryUpdate)>,
}

impl Write for UpdateDeliveries {
    /// The deliveries whose update was applied.
    type Output = Vec<Delivery>;

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<Vec<Delivery>> {
        let mut updated_deliveries = Vec::new();
        for (delivery, update) in &self.updates {
            if delivery.build_update_statement(*update).execute(connection).await? > 0 {
                updated_deliveries.push(delivery.clone());
            }
        }
        Ok(updated_deliveries)
    }
}

struct FanOutEvents {
    events: Vec<Delivery>,
    clock: Clock,
}

impl Write for FanOutEvents {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        for event in &self.events {
            // Only the process that deletes the unassigned row inserts the copies.
            if event.build_update_statement(DeliveryUpdate::Ack).execute(connection).await? == 0 {
                continue;
            }
            Statement::new(
                "INSERT INTO ai_outbox (tenant, user_id, action_id, subscriber)
                 SELECT $1, $2, $3, name FROM ai_subscribers WHERE expires_at IS NULL OR expires_at > $4",
            )
            .bind_owner(&event.owner)
            .bind_text(&event.action_id)
            .bind_time(self.clock.now())
            .execute(connection)
            .await?;
        }
        Ok(())
    }
}

struct UpsertSubscriber {
    name: String,
    clock: Clock,
    ttl: Option<Duration>,
}

impl Write for UpsertSubscriber {
    type Output = SubscriptionStatus;

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<SubscriptionStatus> {
        let expires_at = self.ttl.map(|ttl| self.clock.compute_deadline(ttl));
        let renewed_count = Statement::new(
            "UPDATE ai_subscribers SET expires_at = $2 WHERE name = $1 AND (expires_at IS NULL OR expires_at > $3)",
        )
        .bind_text(&self.name)
        .bind_time(expires_at)
        .bind_time(self.clock.now())
        .execute(connection)
        .await?;
        if renewed_count > 0 {
            return Ok(SubscriptionStatus::Renewed);
        }
        Statement::new(
            "INSERT INTO ai_subscribers (name, expires_at) VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET expires_at = $2",
        )
        .bind_text(&self.name)
        .bind_time(expires_at)
        .execute(connection)
        .await?;
        Ok(SubscriptionStatus::Created)
    }
}

enum RemoveSubscribers {
    /// Expires the subscriber at `now`. Its row is deleted after [`SUBSCRIBER_GRACE_PERIOD`].
    ByName {
        name: String,
        now: Timestamp,
    },
    ExpiredBefore(Timestamp),
}

impl Write for RemoveSubscribers {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        let statement = match self {
            Self::ByName { name, now } => {
                Statement::new("UPDATE ai_subscribers SET expires_at = $1 WHERE name = $2 RETURNING name")
                    .bind_time(*now)
                    .bind_text(name)
            }
            Self::ExpiredBefore(cutoff) => {
                Statement::new("DELETE FROM ai_subscribers WHERE expires_at < $1 RETURNING name").bind_time(*cutoff)
            }
        };
        for row in statement.fetch_all(connection).await? {
            Statement::new("DELETE FROM ai_outbox WHERE subscriber = $1")
                .bind_text(&row.get_text("name")?)
                .execute(connection)
                .await?;
        }
        Ok(())
    }
}

/// Inserts the unassigned event of a resolved action.
pub(super) async fn publish_event(connection: &mut Connection, owner: &Owner, action_id: &str) -> sqlx::Result<()> {
    Statement::new("INSERT INTO ai_outbox (tenant, user_id, action_id, subscriber) VALUES ($1, $2, $3, $4)")
        .bind_owner(owner)
        .bind_text(action_id)
        .bind_text(UNASSIGNED)
        .execute(connection)
        .await?;
    Ok(())
}

pub(super) async fn delete_action_deliveries(connection: &mut Connection, action_id: &str) -> sqlx::Result<()> {
    Statement::new("DELETE FROM ai_outbox WHERE action_id = $1").bind_text(action_id).execute(connection).await?;
    Ok(())
}

fn decode_delivery(row: &Row) -> sqlx::Result<Delivery> {
    Ok(Delivery {
        subscriber: row.get_text("subscriber")?,
        owner: row.get_owner()?,
        action_id: row.get_text("action_id")?,
        attempts: row.get_int("attempts")?,
    })
}
