//! Validation of `DATABASE_URL`. No error quotes the URL, because it can contain a password.

use reqwest::Url;
use sqlx::postgres::PgConnectOptions;

use crate::Result;

const EXPECTED_FORMAT: &str = "like postgres://user:password@host:5432/name or postgres:///name?host=/socket/directory&user=user, \
     with any of `@ / ? # %` in the password percent-encoded";
/// First the parameters that sqlx reads, then those that other tools add and that are safe to ignore.
const KNOWN_PARAMETERS: &str = "application_name dbname host hostaddr options password port sslcert sslkey sslmode sslrootcert user \
                                channel_binding connect_timeout connection_limit pgbouncer pool_timeout schema";

pub(crate) fn parse_connect_options(database_url: Option<&str>) -> Result<PgConnectOptions> {
    let database_url = database_url.ok_or_else(|| format!("set DATABASE_URL or --database-url, {EXPECTED_FORMAT}"))?;
    let url = Url::parse(database_url)
        .ok()
        .filter(is_well_formed)
        .ok_or_else(|| format!("DATABASE_URL must be {EXPECTED_FORMAT}"))?;
    // sqlx would ignore a misspelled `sslmode` and connect without TLS.
    for (name, _) in url.query_pairs() {
        if !KNOWN_PARAMETERS.split_whitespace().any(|known_name| known_name == name) {
            return Err(format!("DATABASE_URL has the parameter `{name}`, which is not known").into());
        }
    }
    let options: PgConnectOptions =
        database_url.parse().map_err(|error| format!("DATABASE_URL cannot be used: {error}"))?;
    Ok(if options.get_application_name().is_some() { options } else { options.application_name("ai-server") })
}

/// An unescaped `/`, `?` or `#` in the password moves the rest of it into the path, the query or the fragment. It would
/// then be parsed as the database name, for example, and appear in error messages.
fn is_well_formed(url: &Url) -> bool {
    matches!(url.scheme(), "postgres" | "postgresql")
        && !url.path().contains('@')
        && !url.query_pairs().any(|(name, _)| name.contains('@'))
        && url.fragment().is_none()
}
