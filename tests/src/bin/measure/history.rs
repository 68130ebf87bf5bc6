//! The cost of a turn and of the conversation list as they grow. The two sizes are measured alternately.

use std::time::Instant;

use tests::{Database, Postgres};

use crate::{adapters::format_reply, compute_median, host::Host};

/// A multiple of the context window's cycle: the window moves every 12 turns.
const MEASURED_TURNS: usize = 120;

pub(crate) async fn run() {
    let server = Postgres::start("");
    for backend in ["SQLite", "Postgres"] {
        let start_host = async || {
            let database =
                if backend == "SQLite" { Database::sqlite().await } else { Database::postgres(&server).await };
            (
                Host::start("compatible", format_reply("compatible", 20), &[("AI_DATABASE_URL", &database.url)]).await,
                database,
            )
        };
        let hosts = [start_host().await, start_host().await];
        println!("\n| {backend} | Few | Many | Ratio |\n|---|---:|---:|---:|");
        measure_turns(&hosts).await;
        measure_list(&hosts).await;
    }
}

fn print_row(label: &str, values: [f64; 2]) {
    let [small, large] = values;
    println!("| {label} | {small:.2} | {large:.2} | {:.2} |", large / small);
}

async fn measure_turns(hosts: &[(Host, Database); 2]) {
    let message = "Ten kilobytes. ".repeat(667);
    for ((host, _), turn_count) in hosts.iter().zip([300, 3000]) {
        for _ in 0..turn_count {
            host.send_message("chat", &message, &[]).await;
        }
    }
    let mut times = [Vec::new(), Vec::new()];
    let mut cpu_ms = [0.0; 2];
    let mut max_request_kb = [0.0f64; 2];
    for _ in 0..MEASURED_TURNS {
        for (index, (host, _)) in hosts.iter().enumerate() {
            let initial_cpu_ms = host.read_cpu_ms();
            let start_time = Instant::now();
            host.send_message("chat", &message, &[]).await;
            times[index].push(start_time.elapsed().as_secs_f64() * 1000.0);
            cpu_ms[index] += (host.read_cpu_ms() - initial_cpu_ms) / MEASURED_TURNS as f64;
            max_request_kb[index] = max_request_kb[index].max(host.request.lock().unwrap().len() as f64 / 1000.0);
        }
    }
    print_row("Largest request after 300 and 3,000 turns, KB", max_request_kb);
    print_row("A turn, median ms", times.map(compute_median));
    print_row("A turn, the host's CPU ms", cpu_ms);
}

async fn measure_list(hosts: &[(Host, Database); 2]) {
    for ((_, database), conversation_count) in hosts.iter().zip([100, 100_000]) {
        let seed = format!(
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {conversation_count})
             INSERT INTO ai_conversations (tenant, user_id, id, agent_id, title, created_at, updated_at, lease_until)
             SELECT 'acme', 'user', 'old' || n, CASE WHEN n <= 60 THEN 'rare' ELSE 'usual' END, 'A title', n, n, 0 FROM numbers"
        );
        database.execute(&seed).await;
    }
    let cases = [
        ("Listing 100 and 100,000", ""),
        ("The same, for a rare agent", "agent=rare"),
        ("The same, the last page", "cursor=51_"),
    ];
    for (label, query) in cases {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..300 {
            for ((host, _), times) in hosts.iter().zip(&mut times) {
                let start_time = Instant::now();
                let page = host.server.get("user", &format!("/conversations?{query}")).await.body;
                times.push(start_time.elapsed().as_secs_f64() * 1000.0);
                assert_eq!(page["items"].as_array().unwrap().len(), 50);
            }
        }
        print_row(&format!("{label}, median ms"), times.map(compute_median));
    }
}
