use std::sync::Arc;

use jiff::{Timestamp, civil::Date, tz::Offset};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    error::{Error, Result},
    store::{Day, Store, UsageRow},
    types::{Caller, Clock},
};

const DEFAULT_DAY_COUNT: i64 = 30;

#[derive(Serialize, JsonSchema)]
pub(crate) struct UsageReport {
    from: String,
    to: String,
    items: Vec<DailyUsage>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "UsageRow")]
struct DailyUsage {
    #[schemars(with = "String", extend("format" = "date"))]
    day: Date,
    agent_id: String,
    model: String,
    steps: i64,
    input_tokens: i64,
    output_tokens: i64,
    cached_input_tokens: i64,
    reasoning_tokens: i64,
}

impl From<UsageRow> for DailyUsage {
    fn from(row: UsageRow) -> Self {
        Self {
            day: row.day,
            agent_id: row.agent_id,
            model: row.model,
            steps: row.steps,
            input_tokens: row.input_tokens,
            output_tokens: row.output_tokens,
            cached_input_tokens: row.cached_input_tokens,
            reasoning_tokens: row.reasoning_tokens,
        }
    }
}

pub(crate) struct UsageReporter {
    store: Arc<Store>,
    clock: Clock,
}

impl UsageReporter {
    pub(crate) fn new(store: Arc<Store>, clock: Clock) -> Self {
        Self { store, clock }
    }

    /// Both days are included. The default is the last 30.
    pub(crate) async fn build_report(
        &self,
        caller: &Caller,
        from: Option<&str>,
        to: Option<&str>,
    ) -> Result<UsageReport> {
        let last_day = parse_day("to", to)?.unwrap_or(Day::from_timestamp(self.clock.now()));
        let first_day = parse_day("from", from)?.unwrap_or(Day(last_day.0 + 1 - DEFAULT_DAY_COUNT));
        if first_day > last_day {
            return Err(Error::invalid("`from` must not be later than `to`"));
        }
        let rows = self.store.list_usage(caller.tenant(), first_day, last_day).await?;
        let items = rows.into_iter().map(Into::into).collect();
        Ok(UsageReport { from: first_day.to_date().to_string(), to: last_day.to_date().to_string(), items })
    }
}

fn parse_day(parameter: &str, text: Option<&str>) -> Result<Option<Day>> {
    let Some(text) = text.filter(|text| !text.is_empty()) else { return Ok(None) };
    // An unescaped plus sign in a query arrives as a space.
    let timestamp = text.replace(' ', "+").parse::<Timestamp>();
    match timestamp.or_else(|_| Offset::UTC.to_timestamp(text.parse::<Date>()?.into())) {
        Ok(timestamp) => Ok(Some(Day::from_timestamp(timestamp))),
        Err(_) => Err(Error::invalid(format!("`{parameter}` must be a date like 2030-01-31"))),
    }
}
