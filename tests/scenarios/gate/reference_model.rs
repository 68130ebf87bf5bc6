//! Random operation sequences, applied to the gate and to a simple reference model.

use std::time::Duration;

use ai_runtime::{Action, Called, prelude::*};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::{bank::*, test_app::TestApp};
use crate::support::create_owner;

const TTL_MINUTES: u64 = 15;

#[derive(Debug, Clone)]
enum Step {
    Propose { account: usize, amount: i64, in_transaction: bool, fails: bool },
    Confirm(prop::sample::Index),
    Cancel(prop::sample::Index),
    Revise(prop::sample::Index, i64),
    Edit { account: usize },
    Wait { minutes: u64 },
}

fn generate_step() -> impl Strategy<Value = Step> {
    let proposal_parameters = (0usize..3, 1i64..9, any::<bool>(), prop::bool::weighted(0.2));
    prop_oneof![
        4 => proposal_parameters.prop_map(|(account, amount, in_transaction, fails)| Step::Propose { account, amount, in_transaction, fails }),
        5 => any::<prop::sample::Index>().prop_map(Step::Confirm),
        2 => any::<prop::sample::Index>().prop_map(Step::Cancel),
        2 => (any::<prop::sample::Index>(), 1i64..9).prop_map(|(selector, amount)| Step::Revise(selector, amount)),
        1 => (0usize..3).prop_map(|account| Step::Edit { account }),
        1 => (1u64..12).prop_map(|minutes| Step::Wait { minutes }),
    ]
}

struct Proposal {
    action: Action,
    account: usize,
    amount: i64,
    fails: bool,
    previewed_version: u32,
    age_minutes: u64,
    status: &'static str,
    is_revised: bool,
}

impl Proposal {
    fn new(action: Action, account: usize, amount: i64, fails: bool, previewed_version: u32) -> Self {
        Self { action, account, amount, fails, previewed_version, age_minutes: 0, status: "pending", is_revised: false }
    }
}

async fn run_steps(steps: Vec<Step>) {
    let app = TestApp::new().await;
    let caller = create_owner();
    // A subscriber that no process serves, so that its events can be counted.
    app.execute_sql("INSERT INTO ai_subscribers (name) VALUES ('counter')").await;
    let mut balances = [100; 3];
    let mut versions = [0; 3];
    let mut proposals = Vec::<Proposal>::new();
    for step in steps {
        match step {
            Step::Propose { account, amount, in_transaction, fails } => {
                let tool = if in_transaction { deposit::ID } else { wire_funds::ID };
                let input = json!({ "id": account + 1, "amount": amount, "behavior": fails.then_some("reject") });
                let Ok(Called::Staged(action)) = app.ai.agent::<teller>(&caller).call(tool, input).await else {
                    panic!()
                };
                proposals.push(Proposal::new(*action, account, amount, fails, versions[account]));
            }
            Step::Confirm(_) | Step::Cancel(_) | Step::Revise(..) if proposals.is_empty() => {}
            Step::Confirm(selector) => {
                let proposal = selector.get_mut(&mut proposals);
                proposal.status = match proposal.status {
                    "pending" if proposal.previewed_version != versions[proposal.account] => "failed stale_version",
                    "pending" if proposal.fails => "failed tool_failed",
                    "pending" => {
                        balances[proposal.account] += proposal.amount;
                        versions[proposal.account] += 1;
                        "confirmed"
                    }
                    resolved_status => resolved_status,
                };
                let result = app.ai.confirm(&caller, &proposal.action.id).await;
                assert_eq!(result.is_ok(), ["confirmed", "failed tool_failed"].contains(&proposal.status));
            }
            Step::Cancel(selector) => {
                let proposal = selector.get_mut(&mut proposals);
                if proposal.status == "pending" {
                    proposal.status = "cancelled";
                }
                assert_eq!(
                    app.ai.cancel(&caller, &proposal.action.id, None).await.is_ok(),
                    proposal.status == "cancelled" && !proposal.is_revised
                );
            }
            Step::Revise(selector, amount) => {
                let original = selector.get_mut(&mut proposals);
                let account = original.account;
                let revision_result =
                    app.ai.revise(&caller, &original.action.id, json!({ "id": account + 1, "amount": amount })).await;
                assert_eq!(revision_result.is_ok(), original.status == "pending");
                if let Ok(action) = revision_result {
                    original.status = "cancelled";
                    original.is_revised = true;
                    proposals.push(Proposal::new(action, account, amount, false, versions[account]));
                }
            }
            Step::Edit { account } => {
                versions[account] += 1;
                let update =
                    sqlx::query("UPDATE accounts SET version = version + 1 WHERE id = $1").bind(account as i64 + 1);
                update.execute(&app.pool).await.unwrap();
            }
            Step::Wait { minutes } => {
                app.clock.advance(Duration::from_secs(60 * minutes));
                for proposal in proposals.iter_mut().filter(|proposal| proposal.status == "pending") {
                    proposal.age_minutes += minutes;
                    proposal.status = if proposal.age_minutes >= TTL_MINUTES { "expired" } else { "pending" };
                }
            }
        }
        assert_eq!(app.get_balances().await, balances);
    }
    for proposal in &proposals {
        assert_eq!(app.get_status(&proposal.action).await, proposal.status);
    }
    let resolved_count = proposals.iter().filter(|proposal| proposal.status != "pending").count();
    assert_eq!(app.database.count_rows("ai_outbox WHERE subscriber IN ('', 'counter')").await, resolved_count);
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_gate_agrees_with_the_reference_model(steps in prop::collection::vec(generate_step(), 10..40)) {
        tokio::runtime::Runtime::new().unwrap().block_on(run_steps(steps));
    }
}
