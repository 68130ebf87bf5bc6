//! Token usage, summed by tenant, day, agent and model.

use std::{sync::Arc, time::Duration};

use jiff::{Timestamp, civil::Date, tz::Offset};

use super::{
    Store,
    driver::{Connection, Row},
    statement::Statement,
};
use crate::{error::Result, types::Usage};

const SECONDS_PER_DAY: i64 = 24 * 60 * 60;

/// A day in UTC, counted from the Unix epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Day(pub(crate) i64);

impl Day {
    pub(crate) fn from_timestamp(time: Timestamp) -> Self {
        Self(time.as_second().div_euclid(SECONDS_PER_DAY))
    }

    /// The time from `time` to the next midnight in UTC.
    pub(crate) fn compute_time_until_midnight(time: Timestamp) -> Duration {
        Duration::from_secs((SECONDS_PER_DAY - time.as_second().rem_euclid(SECONDS_PER_DAY)).unsigned_abs())
    }

    pub(crate) fn to_date(self) -> Date {
        Offset::UTC
            .to_datetime(Timestamp::from_second(self.0.saturating_mul(SECONDS_PER_DAY)).unwrap_or_default())
            .date()
    }
}

/// The usage of one request to a model.
pub(crate) struct UsageRecord {
    pub(crate) tenant: Arc<str>,
    pub(crate) day: Day,
    pub(crate) agent_id: String,
    pub(crate) model: String,
    pub(crate) usage: Usage,
}

pub(crate) struct UsageRow {
    pub(crate) day: Date,
    pub(crate) agent_id: String,
    pub(crate) model: String,
    pub(crate) steps: i64,
    pub(crate) input_tokens: i64,
    pub(crate) output_tokens: i64,
    pub(crate) cached_input_tokens: i64,
    pub(crate) reasoning_tokens: i64,
}

impl Store {
    /// Returns the sum of the tenant's input and output tokens on `day`.
    pub(crate) async fn get_daily_token_count(&self, tenant: &str, day: Day) -> Result<u64> {
        let query = Statement::new(
            "SELECT CAST(COALESCE(SUM(input_tokens + output_tokens), 0) AS BIGINT) AS tokens
             FROM ai_usage WHERE tenant = $1 AND day = $2",
        )
        .bind_text(tenant)
        .bind_int(day.0);
        let token_count = self.read_optional(query, |row| row.get_int("tokens")).await?;
        Ok(token_count.map_or_default(i64::unsigned_abs))
    }

    /// Both `first_day` and `last_day` are included.
    pub(crate) async fn list_usage(&self, tenant: &str, first_day: Day, last_day: Day) -> Result<Vec<UsageRow>> {
        let query = Statement::new(
            "SELECT * FROM ai_usage WHERE tenant = $1 AND day BETWEEN $2 AND $3 ORDER BY day, agent_id, model",
        )
        .bind_text(tenant)
        .bind_int(first_day.0)
        .bind_int(last_day.0);
        self.read_all(query, decode_usage_row).await
    }
}

/// The primary key of `ai_usage`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct UsageKey<'a> {
    tenant: &'a str,
    day: Day,
    agent_id: &'a str,
    model: &'a str,
}

impl<'a> UsageKey<'a> {
    fn from_record(record: &'a UsageRecord) -> Self {
        Self { tenant: &record.tenant, day: record.day, agent_id: &record.agent_id, model: &record.model }
    }
}

/// Upserts each row once, in key order, so that two commits cannot deadlock.
pub(super) async fn add_usage(connection: &mut Connection, mut records: Vec<&UsageRecord>) -> sqlx::Result<()> {
    records.sort_by_key(|record| UsageKey::from_record(record));
    for group in records.chunk_by(|left, right| UsageKey::from_record(left) == UsageKey::from_record(right)) {
        let key = UsageKey::from_record(group[0]);
        Statement::new(
            "INSERT INTO ai_usage AS u
                 (tenant, day, agent_id, model, steps, input_tokens, output_tokens, cached_input_tokens, reasoning_tokens)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (tenant, day, agent_id, model) DO UPDATE SET
                 steps = u.steps + $5, input_tokens = u.input_tokens + $6, output_tokens = u.output_tokens + $7,
                 cached_input_tokens = u.cached_input_tokens + $8, reasoning_tokens = u.reasoning_tokens + $9",
        )
        .bind_text(key.tenant)
        .bind_int(key.day.0)
        .bind_text(key.agent_id)
        .bind_text(key.model)
        .bind_int(group.len() as i64)
        .bind_int(sum_tokens(group, |usage| usage.input_tokens))
        .bind_int(sum_tokens(group, |usage| usage.output_tokens))
        .bind_int(sum_tokens(group, |usage| usage.cached_input_tokens.unwrap_or(0)))
        .bind_int(sum_tokens(group, |usage| usage.reasoning_tokens.unwrap_or(0)))
        .execute(connection)
        .await?;
    }
    Ok(())
}

/// Clamps each count to `u32::MAX`, because it comes from the provider and must not overflow the column.
fn sum_tokens(records: &[&UsageRecord], get_token_count: fn(&Usage) -> u64) -> i64 {
    records.iter().map(|record| i64::from(u32::try_from(get_token_count(&record.usage)).unwrap_or(u32::MAX))).sum()
}

fn decode_usage_row(row: &Row) -> sqlx::Result<UsageRow> {
    Ok(UsageRow {
        day: Day(row.get_int("day")?).to_date(),
        agent_id: row.get_text("agent_id")?,
        model: row.get_text("model")?,
        steps: row.get_int("steps")?,
        input_tokens: row.get_int("input_tokens")?,
        output_tokens: row.get_int("output_tokens")?,
        cached_input_tokens: row.get_int("cached_input_tokens")?,
        reasoning_tokens: row.get_int("reasoning_tokens")?,
    })
}
