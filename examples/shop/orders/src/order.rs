use ai_runtime::prelude::*;
use sqlx::{SqliteConnection, sqlite::SqliteRow};

#[ai_card("order")]
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Order {
    pub(crate) id: i64,
    pub(crate) status: String,
    pub(crate) total_cents: i64,
    pub(crate) refunded_cents: i64,
    pub(crate) note: String,
    pub(crate) version: i64,
}

impl Order {
    /// Another tenant's order gives the same error as one that does not exist.
    pub(crate) async fn load(connection: &mut SqliteConnection, tenant: &str, id: i64) -> ToolResult<Self> {
        let query = sqlx::query("SELECT * FROM orders WHERE tenant = $1 AND id = $2").bind(tenant).bind(id);
        let order = query.try_map(Self::from_row).fetch_optional(connection).await?;
        order.ok_or_else(|| ToolError::new(format!("There is no order {id}.")))
    }

    pub(crate) fn from_row(row: SqliteRow) -> sqlx::Result<Self> {
        use sqlx::Row;
        Ok(Self {
            id: row.try_get("id")?,
            status: row.try_get("status")?,
            total_cents: row.try_get("total_cents")?,
            refunded_cents: row.try_get("refunded_cents")?,
            note: row.try_get("note")?,
            version: row.try_get("version")?,
        })
    }

    /// Returns the order after a refund of `amount_cents`. The preview and the tool share this, so they cannot disagree.
    pub(crate) fn apply_refund(&self, amount_cents: i64) -> ToolResult<Self> {
        let refundable_cents = self.total_cents - self.refunded_cents;
        if amount_cents > refundable_cents {
            return Err(ToolError::new(format!("Order {} has only {refundable_cents} cents left to refund.", self.id)));
        }
        let status = if amount_cents == refundable_cents { "refunded" } else { &self.status }.to_owned();
        let refunded_cents = self.refunded_cents + amount_cents;
        let version = self.version + 1;
        Ok(Self { status, refunded_cents, version, note: self.note.clone(), ..*self })
    }
}
