//! A scripted model for when no provider is configured. It recognizes a few phrases, and calls the real tools.

use ai_runtime::{
    serde_json::{Value, json},
    testing::{ModelMessage, ModelRequest, Reply, ScriptedModel},
};

const DEMO_NOTICE: &str = "(This is a demonstration with a scripted model.)";
const HELP_TEXT: &str = "Ask the order agent to \"Show me order 1001\", \"List the orders\" or \"Refund 500 cents of order \
                    1001\". Ask the merchandiser to \"Find mug\", \"Raise products 101 and 102 by 10%\" or \"Delete \
                    product 108\". Ask the analyst to \"Total the refunds of all 50 orders\".";
const RUN_JAVASCRIPT_TOOL: &str = "code.run_javascript";
const TOTAL_REFUNDS_SCRIPT: &str = "const orders = await tools.orders.list_orders({});
const cents = orders.reduce((sum, order) => sum + order.refundedCents, 0);
return `The refunds of ${orders.length} orders come to $${(cents / 100).toFixed(2)}.`;";
const LARGEST_ORDER_SCRIPT: &str = "const orders = await tools.orders.list_orders({});
const [largest] = orders.sort((a, b) => b.totalCents - a.totalCents);
return `Order ${largest.id} is the largest, at $${(largest.totalCents / 100).toFixed(2)}.`;";

pub(crate) fn build_model() -> ScriptedModel {
    ScriptedModel::from_fn(|request| match request.messages.last() {
        Some(ModelMessage::User(_)) if request.output.is_some() => Reply::call("orders.list_orders", json!({})),
        Some(ModelMessage::Tool { result, .. }) if request.output.is_some() => {
            summarize_orders(&result.parse().unwrap_or_default())
        }
        Some(ModelMessage::User(text)) => respond_to_user(request, text),
        Some(ModelMessage::Tool { result, .. }) => {
            build_text_reply(&describe_tool_result(&result.parse().unwrap_or_default()))
        }
        _ => build_text_reply(HELP_TEXT),
    })
}

fn build_text_reply(text: &str) -> Reply {
    Reply::text(format!("{text} {DEMO_NOTICE}"))
}

fn summarize_orders(orders: &Value) -> Reply {
    let open_count =
        orders.as_array().into_iter().flatten().filter(|order| order["refundedCents"] != order["totalCents"]).count();
    Reply::text(
        json!({ "headline": format!("{open_count} orders are open. {DEMO_NOTICE}"), "openOrders": open_count })
            .to_string(),
    )
}

fn respond_to_user(request: &ModelRequest, text: &str) -> Reply {
    // The user's own text comes last, after any page context and files.
    let (files, after_files) = text.rsplit_once("</file>").unwrap_or(("", text));
    let text = after_files.rsplit("</page_context>").next().unwrap_or_default().to_lowercase();
    match parse_intent(&text) {
        Some((tool, input)) if request.tools.iter().any(|definition| definition.id == tool) => Reply::call(tool, input),
        Some((tool, _)) => build_text_reply(&format!("That needs the tool {tool}, which you cannot use here.")),
        None if files.is_empty() => build_text_reply(HELP_TEXT),
        None => {
            let first_lines: Vec<_> =
                files.lines().skip_while(|line| !line.starts_with("<file ")).skip(1).take(3).collect();
            build_text_reply(&format!("Your file begins:\n\n    {}\n\n", first_lines.join("\n    ")))
        }
    }
}

/// Returns the id and the input of the tool that `text` asks for.
fn parse_intent(text: &str) -> Option<(&'static str, Value)> {
    let words: Vec<_> = text.split_whitespace().map(|word| word.trim_end_matches(['.', ',', '?', '!'])).collect();
    let has_word = |stem: &str| words.iter().any(|word| word.contains(stem));
    let parse_integer = |word: &&str| word.trim_start_matches('#').parse::<i64>().ok();
    let order_id =
        words.windows(2).find(|pair| ["order", "id"].contains(&pair[0])).and_then(|pair| parse_integer(&pair[1]));
    let other_numbers: Vec<_> =
        words.iter().filter_map(parse_integer).filter(|&number| Some(number) != order_id).collect();

    Some(if has_word("total") && has_word("refunds") {
        (RUN_JAVASCRIPT_TOOL, json!({ "code": TOTAL_REFUNDS_SCRIPT }))
    } else if has_word("largest") {
        (RUN_JAVASCRIPT_TOOL, json!({ "code": LARGEST_ORDER_SCRIPT }))
    } else if has_word("refund") {
        let dollars = words.iter().find_map(|word| word.strip_prefix('$')?.parse::<f64>().ok());
        let cents = dollars.map(|dollars| (dollars * 100.0).round() as i64).or(other_numbers.first().copied());
        ("orders.refund_order", json!({ "id": order_id?, "amount_cents": cents.unwrap_or(500) }))
    } else if let Some(id) = order_id {
        ("orders.get_order", json!({ "id": id }))
    } else if has_word("orders") {
        ("orders.list_orders", json!({}))
    } else if has_word("delete") {
        ("catalog.delete_product", json!({ "id": other_numbers.first()? }))
    } else if let Some(percent) = words.iter().find_map(|word| word.strip_suffix('%')?.parse::<i64>().ok()) {
        let percent = if has_word("lower") { percent.saturating_neg() } else { percent };
        ("catalog.change_prices", json!({ "ids": other_numbers, "percent": percent }))
    } else if has_word("find") || has_word("search") {
        ("catalog.search_products", json!({ "query": words.last()?.trim_end_matches('s') }))
    } else {
        return None;
    })
}

fn describe_tool_result(result: &Value) -> String {
    let format_dollars = |cents: &Value| format!("${:.2}", cents.as_f64().unwrap_or_default() / 100.0);
    if let Some(sentence) = ["error", "message", "result"].iter().find_map(|key| result[key].as_str()) {
        sentence.to_owned()
    } else if result["status"] == "confirmed" {
        format!("Done. {}", describe_tool_result(&result["result"])).trim_end().to_owned()
    } else if let Some(total) = result.get("totalCents") {
        format!(
            "Order {} comes to {}, of which {} is refunded.",
            result["id"],
            format_dollars(total),
            format_dollars(&result["refundedCents"])
        )
    } else {
        result.as_array().map_or_default(|records| format!("That makes {} records.", records.len()))
    }
}
