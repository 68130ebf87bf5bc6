//! `Builder::build` validates the definitions and their dependencies.

use ai_runtime::{prelude::*, testing};

use crate::support::assert_contains;

struct Mailer;

const FIRST_LINE: u32 = line!();

/// Depends on a type that nothing provides.
#[ai_tool(read, module = "faulty")]
async fn mail(_: &Mailer) {}

/// Depends on both the pool and the transaction.
#[ai_tool(mutation, module = "faulty", preview = preview_mixed)]
async fn mixed(_: &mut Transaction<'_, Sqlite>, _: &SqlitePool) {}

#[ai_preview]
async fn preview_mixed(_: &HostApi) -> Preview {
    Preview::new("")
}

/// Has a pattern that does not compile.
#[ai_tool(read, module = "faulty")]
async fn search(#[schemars(regex(pattern = "("))] _text: String) {}

/// Shares a wire name with the next.
#[ai_tool(read, module = "faulty")]
async fn _a() {}

/// Shares a wire name with the last.
#[ai_tool(read, module = "faulty_")]
async fn a() {}

/// Lists a tool of another module.
#[ai_agent(module = "faulty", tools = [a])]
fn helper(_: &Mailer) -> &'static str {
    ""
}

mod duplicates {
    /// Has a duplicate id.
    #[ai_runtime::ai_tool(read, module = "faulty")]
    async fn mail() {}

    /// Has a duplicate id.
    #[ai_runtime::ai_agent(module = "faulty")]
    fn helper() -> &'static str {
        ""
    }
}

#[tokio::test]
async fn build_reports_every_error_at_once_with_its_file_and_line() {
    let builder = testing::builder().module("faulty").module("missing").max_steps(51).allow_origin("shop");
    let report = builder.build().await.unwrap_err();
    let format_location = |offset: u32| format!("{}:{}", file!(), FIRST_LINE + offset);
    let expected = [
        "AI_MAX_STEPS must be a whole number from 1 to 50".to_owned(),
        format!(
            "{}: `faulty.mail` borrows `scenarios::definition::validation::Mailer`, which nothing provides",
            format_location(4)
        ),
        "Sqlite>` beside the transaction".to_owned(),
        "Sqlite>`, which nothing provides".to_owned(),
        format!(
            "{}: `faulty.mixed` borrows a transaction, which needs the host's database: call `.store(pool)`",
            format_location(8)
        ),
        "HostApi` beside the transaction".to_owned(),
        format!("{}: `faulty.search` has a schema that cannot be used", format_location(17)),
        format!(
            "{}: the tool `faulty_.a` has the same wire name, `faulty___a`, as `faulty._a` at {}",
            format_location(25),
            format_location(21)
        ),
        format!("{}: `faulty.helper` borrows `scenarios::definition::validation::Mailer`", format_location(29)),
        format!(
            "{}: the tool `faulty.mail` has the same id as `faulty.mail` at {}",
            format_location(36),
            format_location(4)
        ),
        format!(
            "{}: the agent `faulty.helper` has the same id as `faulty.helper` at {}",
            format_location(40),
            format_location(29)
        ),
        "the module `missing` has no tool or agent".to_owned(),
        "`allow_origin` takes an origin".to_owned(),
    ];
    for error in &expected {
        assert_contains(&report, error);
    }
    assert_eq!(report.faults().len(), expected.len(), "{report}");
}

#[tokio::test]
async fn only_selected_definitions_are_validated() {
    let ai = testing::builder().agent::<helper>().per_caller::<Mailer>().build().await.unwrap();
    assert_eq!(format!("{ai:?}"), r#"Ai { agents: ["faulty.helper"], .. }"#);
}
