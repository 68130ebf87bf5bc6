//! The command line. The doc comments on these types are the `--help` text.

use std::{net::IpAddr, path::PathBuf};

use ai_server::Algorithm;
use clap::{Args, Parser, Subcommand};

/// An assistant that inspects a Postgres database and answers questions about it, and cannot change it.
#[derive(Parser)]
#[command(
    version,
    after_help = "The model is set by AI_PROVIDER and AI_API_KEY, by AI_BASE_URL and AI_MODEL, or in the settings."
)]
pub(crate) struct Options {
    /// The database to inspect, like postgres://user:password@host/name?sslmode=verify-full
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, global = true, value_name = "URL")]
    pub(crate) database_url: Option<String>,

    /// The address to listen on
    #[arg(long, env = "AI_SERVER_HOST", default_value = "127.0.0.1")]
    pub(crate) host: IpAddr,

    /// The port to listen on
    #[arg(long, env = "PORT", default_value_t = 3000)]
    pub(crate) port: u16,

    /// The operator's token. Without it or a JWT key, one is generated and printed
    #[arg(long, env = "AI_SERVER_TOKEN", hide_env_values = true)]
    pub(crate) token: Option<String>,

    /// The directory for conversations, settings and the audit log
    #[arg(long, env = "AI_DATA_DIR", default_value = "./ai-data", global = true, value_name = "DIRECTORY")]
    pub(crate) data_dir: PathBuf,

    /// The file that Postgres writes its log to
    #[arg(long, env = "AI_SERVER_LOG_FILE", global = true, value_name = "FILE")]
    pub(crate) log_file: Option<PathBuf>,

    /// The timeout of one statement
    #[arg(long, env = "AI_SERVER_STATEMENT_TIMEOUT", default_value_t = 10, global = true, value_name = "SECONDS")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    pub(crate) statement_timeout: u64,

    /// Functions of your own that statements may call, with commas between them
    #[arg(long, env = "AI_SERVER_ALLOW_FUNCTIONS", value_delimiter = ',', global = true, value_name = "SCHEMA.NAME")]
    pub(crate) allow_functions: Vec<String>,

    #[command(flatten)]
    pub(crate) jwt: JwtOptions,

    #[command(subcommand)]
    pub(crate) command: Option<Command>,
}

#[derive(Args)]
#[command(next_help_heading = "Sign-in by JWT")]
pub(crate) struct JwtOptions {
    /// The secret that tokens are signed with
    #[arg(long, env = "AI_SERVER_JWT_SECRET", hide_env_values = true, value_name = "SECRET")]
    pub(crate) jwt_secret: Option<String>,

    /// The URL of the issuer's public keys, instead of a secret
    #[arg(long, env = "AI_SERVER_JWKS_URL", value_name = "URL")]
    pub(crate) jwks_url: Option<String>,

    /// The audience that a token must name
    #[arg(long, env = "AI_SERVER_JWT_AUDIENCE", default_value = "ai-server", value_name = "AUDIENCE")]
    pub(crate) jwt_audience: String,

    /// The issuer that a token must name
    #[arg(long, env = "AI_SERVER_JWT_ISSUER", value_name = "ISSUER")]
    pub(crate) jwt_issuer: Option<String>,

    /// The algorithms to accept [default: HS256 with a secret, else RS256,ES256]
    #[arg(long, env = "AI_SERVER_JWT_ALGORITHMS", value_delimiter = ',', value_name = "NAMES")]
    pub(crate) jwt_algorithms: Vec<Algorithm>,

    /// The claim that contains the tenant
    #[arg(long, env = "AI_SERVER_JWT_TENANT_CLAIM", value_name = "CLAIM")]
    pub(crate) jwt_tenant_claim: Option<String>,

    /// The claim that contains the user
    #[arg(long, env = "AI_SERVER_JWT_USER_CLAIM", default_value = "sub", value_name = "CLAIM")]
    pub(crate) jwt_user_claim: String,

    /// The claim that contains the permissions
    #[arg(long, env = "AI_SERVER_JWT_FEATURES_CLAIM", default_value = "features", value_name = "CLAIM")]
    pub(crate) jwt_features_claim: String,

    /// The cookie that may contain a token
    #[arg(long, env = "AI_SERVER_COOKIE", default_value = "ai_server_token", value_name = "NAME")]
    pub(crate) cookie: String,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Answer one question in the terminal
    Ask(AskOptions),
}

#[derive(Args)]
pub(crate) struct AskOptions {
    /// The question
    #[arg(required = true)]
    pub(crate) question: Vec<String>,

    /// Print one JSON object when the answer is complete
    #[arg(long)]
    pub(crate) json: bool,
}

/// Returns the trimmed value of `option`. A blank environment variable counts as unset.
pub(crate) fn get_non_blank(option: &Option<String>) -> Option<&str> {
    option.as_deref().map(str::trim).filter(|text| !text.is_empty())
}
