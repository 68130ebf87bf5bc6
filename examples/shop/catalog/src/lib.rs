//! The shop's catalog: a search that shows cards, a change to many records, and a delete through the shop's own route.

mod product;

use std::collections::BTreeSet;

use ai_runtime::prelude::*;

use crate::product::Product;

/// Find products by a part of their name.
#[ai_tool(read, requires = "catalog.view")]
async fn search_products(db: &SqlitePool, caller: &Caller, call: &Call, query: String) -> ToolResult<Vec<Product>> {
    let products = Product::search(db, caller.tenant(), &query).await?;
    for product in &products {
        call.show(product);
    }
    Ok(products)
}

/// Raise or lower the prices of several products at once.
#[ai_tool(mutation, requires = "catalog.edit", preview = preview_prices)]
async fn change_prices(
    tx: &mut Transaction<'_, Sqlite>,
    caller: &Caller,
    #[schemars(length(min = 1, max = 500))] ids: BTreeSet<i64>,
    /// Negative to lower them.
    #[schemars(range(min = -90, max = 100))]
    percent: i8,
) -> ToolResult<Vec<Product>> {
    let mut updated_products = Vec::new();
    for id in ids {
        let product = Product::load(tx, caller.tenant(), id).await?;
        let product =
            Product { price_cents: product.calculate_adjusted_price(percent), version: product.version + 1, ..product };
        let update = sqlx::query("UPDATE products SET price_cents = $2, version = $3 WHERE id = $1");
        update.bind(id).bind(product.price_cents).bind(product.version).execute(&mut **tx).await?;
        updated_products.push(product);
    }
    Ok(updated_products)
}

#[ai_preview]
async fn preview_prices(
    tx: &mut Transaction<'_, Sqlite>,
    caller: &Caller,
    ids: BTreeSet<i64>,
    percent: i8,
) -> ToolResult<Preview> {
    let mut preview = Preview::new(format!("Change prices by {percent:+}%"));
    for id in ids {
        let product = Product::load(tx, caller.tenant(), id).await?;
        preview = preview.record(product.to_record().change(
            "priceCents",
            product.price_cents,
            product.calculate_adjusted_price(percent),
        ));
    }
    Ok(preview)
}

/// Delete a product for good.
#[ai_tool(mutation, destructive, requires = "catalog.delete", preview = preview_delete)]
async fn delete_product(host: &HostApi, call: &Call, id: i64) -> ToolResult<()> {
    // The route commits its own transaction, so `If-Match` carries the version that the user approved.
    let approved_version = call.approved().and_then(|preview| preview.records.first()?.version.as_ref());
    let version = approved_version.ok_or("the approved preview has no version")?;
    host.delete("/api/products/{id}").param("id", id).header("if-match", format!("\"{version}\"")).send().await?;
    Ok(())
}

#[ai_preview]
async fn preview_delete(db: &SqlitePool, caller: &Caller, id: i64) -> ToolResult<Preview> {
    let product = Product::load(&mut *db.acquire().await?, caller.tenant(), id).await?;
    let record = product.to_record().change("name", &product.name, ()).change("priceCents", product.price_cents, ());
    Ok(Preview::new(format!("Delete {}", product.name)).record(record))
}

/// Finds products, changes their prices and removes them.
#[ai_agent(
    tools = [search_products, change_prices, delete_product],
    mutations = auto,
    requires = "catalog.view",
    suggestions = ["Find mugs", "Raise products 101 and 102 by 10%"],
)]
fn merchandiser() -> Prompt {
    Prompt::new("You look after the catalog of a shop.").section(
        "Products",
        "Search for a product to learn its id. The user sees each result as a card, so do not repeat it.",
    )
}
