use ai_runtime::prelude::*;
use sqlx::SqliteConnection;

#[ai_card("product")]
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Product {
    pub(crate) id: i64,
    pub(crate) name: String,
    pub(crate) price_cents: i64,
    pub(crate) version: i64,
}

type ProductRow = (i64, String, i64, i64);

impl From<ProductRow> for Product {
    fn from((id, name, price_cents, version): ProductRow) -> Self {
        Self { id, name, price_cents, version }
    }
}

impl Product {
    pub(crate) async fn load(connection: &mut SqliteConnection, tenant: &str, id: i64) -> ToolResult<Self> {
        let query = sqlx::query_as("SELECT id, name, price_cents, version FROM products WHERE tenant = $1 AND id = $2");
        let row: Option<ProductRow> = query.bind(tenant).bind(id).fetch_optional(connection).await?;
        row.map(Self::from).ok_or_else(|| ToolError::new(format!("There is no product {id}.")))
    }

    pub(crate) async fn search(pool: &SqlitePool, tenant: &str, search_text: &str) -> ToolResult<Vec<Self>> {
        let query = sqlx::query_as(
            "SELECT id, name, price_cents, version FROM products
             WHERE tenant = $1 AND instr(lower(name), lower($2)) > 0 ORDER BY id LIMIT 20",
        );
        let rows: Vec<ProductRow> = query.bind(tenant).bind(search_text).fetch_all(pool).await?;
        Ok(rows.into_iter().map(Self::from).collect())
    }

    /// Returns the price changed by `percent`, rounded to the nearest cent and at least 1.
    pub(crate) fn calculate_adjusted_price(&self, percent: i8) -> i64 {
        (self.price_cents.saturating_mul(100 + i64::from(percent)).saturating_add(50) / 100).max(1)
    }

    pub(crate) fn to_record(&self) -> Record {
        Record::new("product", self.id).label(&self.name).version(self.version)
    }
}
