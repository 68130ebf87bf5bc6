//! Builds the runtime, the inspector and the router from the command-line options.

use std::{env, fs::OpenOptions, io::Write, path::Path, time::Duration};

use ai_runtime::{Agent, Ai, Caller};
use ai_server::{
    Jwt, SignIn,
    postgres::{self, Inspector, assistant},
};
use axum::Router;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};

use crate::{
    Result,
    database_url::parse_connect_options,
    options::{JwtOptions, Options, get_non_blank},
};

const MAX_CONNECTIONS: u32 = 8;

pub(crate) struct App {
    pub(crate) ai: Ai,
    pub(crate) inspector: Inspector,
    pub(crate) jwt: Option<Jwt>,
}

impl App {
    pub(crate) async fn new(options: &Options) -> Result<Self> {
        let connect_options = parse_connect_options(get_non_blank(&options.database_url))?;
        let jwt = build_jwt(&options.jwt)?;
        let statement_timeout = Duration::from_secs(options.statement_timeout);
        let mut builder = postgres::add_assistant(Ai::builder())
            .data_dir(&options.data_dir)
            .secret_key_file(options.data_dir.join("secret.key"))
            .tool_timeout(2 * statement_timeout + Duration::from_secs(10));
        // Without JWT the only user is the operator, whose model server may run on this machine.
        if jwt.is_none() && env::var_os("AI_ALLOW_PRIVATE_BASE_URLS").is_none_or(|value| value.is_empty()) {
            builder = builder.allow_private_base_urls(true);
        }
        let ai = builder.build().await?;
        let inspector = build_inspector(options, connect_options, statement_timeout)?;
        Ok(Self { ai, inspector, jwt })
    }

    pub(crate) fn build_router(&self, sign_in: SignIn, pages: Router) -> Router {
        let ai = &self.ai;
        let admin_router = ai.admin_router().route("/chat", ai.chat_route(assistant::ID));
        let api_router =
            self.inspector.clone().router().nest("/api/ai", ai.router()).nest("/api/admin/ai", admin_router);
        ai.with_host(api_router.merge(pages).layer(sign_in))
    }
}

pub(crate) fn create_operator_caller() -> Caller {
    Caller::new(Jwt::DEFAULT_TENANT, "operator").grant(["*"])
}

pub(crate) fn generate_token() -> Result<String> {
    let mut random_bytes = [0; 24];
    aws_lc_rs::rand::fill(&mut random_bytes)?;
    Ok(random_bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

fn build_inspector(
    options: &Options,
    connect_options: PgConnectOptions,
    statement_timeout: Duration,
) -> Result<Inspector> {
    let pool = PgPoolOptions::new()
        .max_connections(MAX_CONNECTIONS)
        .acquire_timeout(statement_timeout)
        .connect_lazy_with(connect_options);
    let mut inspector = Inspector::new(pool).statement_timeout(statement_timeout);
    inspector = add_audit_log(inspector, &options.data_dir.join("audit.jsonl"))?;
    if let Some(log_file) = &options.log_file {
        inspector = inspector.log_file(log_file);
    }
    for name in options.allow_functions.iter().map(|name| name.trim()).filter(|name| !name.is_empty()) {
        if !name.contains('.') {
            return Err(format!("--allow-functions takes names with their schema, like `public.{name}`").into());
        }
        inspector = inspector.allow_function(name);
    }
    Ok(inspector)
}

fn build_jwt(options: &JwtOptions) -> Result<Option<Jwt>> {
    let mut jwt = match (get_non_blank(&options.jwt_secret), get_non_blank(&options.jwks_url)) {
        (None, None) => return Ok(None),
        (Some(secret), None) => Jwt::secret(secret, &options.jwt_audience)?,
        (None, Some(url)) => Jwt::jwks(url, &options.jwt_audience)?,
        (Some(_), Some(_)) => return Err("give a JWT secret or a JWKS URL, and not both".into()),
    };
    if let Some(issuer) = get_non_blank(&options.jwt_issuer) {
        jwt = jwt.issuer(issuer);
    }
    if let Some(claim) = get_non_blank(&options.jwt_tenant_claim) {
        jwt = jwt.tenant_claim(claim);
    }
    if !options.jwt_algorithms.is_empty() {
        jwt = jwt.algorithms(options.jwt_algorithms.iter().copied());
    }
    Ok(Some(jwt.user_claim(&options.jwt_user_claim).features_claim(&options.jwt_features_claim)))
}

/// Appends one JSON object per line to `path`. The file is reopened for each entry, so it can be rotated by renaming it.
fn add_audit_log(inspector: Inspector, path: &Path) -> Result<Inspector> {
    let mut open_options = OpenOptions::new();
    open_options.append(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut open_options, 0o600);
    open_options.open(path).map_err(|error| format!("{} cannot be written: {error}", path.display()))?;
    let path = path.to_owned();
    Ok(inspector.audit(move |entry| {
        let line = serde_json::to_string(entry)? + "\n";
        open_options.open(&path)?.write_all(line.as_bytes())
    }))
}
