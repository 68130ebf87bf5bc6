//! A host in a child process, and an HTTP client for it.

use std::{
    process::{ExitStatus, Stdio},
    sync::LazyLock,
};

use ai_runtime::testing::Response;
use axum::{body::Body, http::Method};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

/// A host in a child process, which is killed on drop.
pub struct Server {
    /// The base URL.
    pub url: String,
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Server {
    /// Starts a program whose first line of output ends with its URL. Returns `None` if it exits instead.
    pub async fn start(command: &mut Command) -> Option<Self> {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take()?).lines();
        let first_line = output.next_line().await.ok()??;
        Some(Self { url: first_line.rsplit(' ').next()?.to_owned(), process, output })
    }

    /// Returns the next line of its stdout.
    pub async fn next_line(&mut self) -> String {
        self.output.next_line().await.unwrap().expect("the process has exited")
    }

    /// Waits until it prints `line`.
    pub async fn wait_for_line(&mut self, line: &str) {
        while self.next_line().await != line {}
    }

    /// Sends SIGTERM, as a service manager would, and waits for the exit.
    pub async fn terminate(mut self) -> ExitStatus {
        Command::new("sh").args(["-c", &format!("kill {}", self.id())]).status().await.unwrap();
        self.process.wait().await.unwrap()
    }

    /// Returns the process id.
    pub fn id(&self) -> u32 {
        self.process.id().unwrap()
    }

    /// Sends SIGKILL and waits for the exit.
    pub async fn kill(mut self) {
        self.process.kill().await.unwrap();
    }

    /// Sends a request as `user` to the server at `url`, and returns the response unread.
    pub async fn open(
        url: &str,
        user: &str,
        method: Method,
        path: &str,
        body: &Value,
    ) -> reqwest::Result<axum::response::Response> {
        // No connection pooling: a connection belongs to the runtime that opened it, and each test has its own runtime.
        static CLIENT: LazyLock<reqwest::Client> =
            LazyLock::new(|| reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap());
        let request =
            CLIENT.request(method, format!("{url}{path}")).bearer_auth(user).header("content-type", "application/json");
        Ok(axum::http::Response::from(request.body(body.to_string()).send().await?).map(Body::new))
    }

    /// Sends a request as `user`, and reads the response.
    pub async fn send(&self, user: &str, method: Method, path: &str, body: Value) -> Response {
        Response::read(Self::open(&self.url, user, method, path, &body).await.unwrap()).await
    }

    /// Gets a path as `user`.
    pub async fn get(&self, user: &str, path: &str) -> Response {
        self.send(user, Method::GET, path, Value::Null).await
    }

    /// Posts to a path as `user`.
    pub async fn post(&self, user: &str, path: &str, body: Value) -> Response {
        self.send(user, Method::POST, path, body).await
    }
}
