//! Blocks the system catalogs and settings that can contain credentials.

use super::{Rejection, lexer::Token};

const CREDENTIAL_CATALOGS: [&str; 19] = [
    "pg_authid",
    "pg_shadow",
    "pg_user_mapping",
    "pg_user_mappings",
    "user_mapping_options",
    "_pg_user_mappings",
    "pg_foreign_server",
    "foreign_server_options",
    "_pg_foreign_servers",
    "pg_subscription",
    "pg_hba_file_rules",
    "pg_ident_file_mappings",
    "pg_file_settings",
    "pg_db_role_setting",
    "rolconfig",
    "useconfig",
    "pg_toast",
    "pg_statistic",
    "pg_statistic_ext_data",
];
/// Contains sample values of every column that the role can read.
const STATISTICS_VIEWS: [&str; 1] = ["pg_stats"];
const SETTINGS_VIEWS: [&str; 2] = ["pg_settings", "pg_show_all_settings"];
const SECRET_SETTING_KEYWORDS: [&str; 7] = ["conninfo", "command", "secret", "password", "passphrase", "token", "key"];
/// These contain the text of statements, such as `CREATE ROLE … PASSWORD`.
const ACTIVITY_VIEWS: [&str; 4] =
    ["pg_stat_activity", "pg_stat_statements", "pg_stat_get_activity", "pg_stat_get_backend_activity"];
/// These contain per-role settings.
const ROLE_VIEWS: [&str; 2] = ["pg_roles", "pg_user"];
/// Name prefixes of the views that hide details of other roles' sessions.
const SESSION_VIEW_PREFIXES: [&str; 6] = [
    "pg_stat_activity",
    "pg_stat_get_activity",
    "pg_stat_statements",
    "pg_stat_replication",
    "pg_stat_ssl",
    "pg_stat_progress_",
];

/// The read privileges of the role that runs the statement.
#[derive(Clone, Copy, Default)]
pub(in crate::postgres) struct RolePrivileges {
    pub(in crate::postgres) reads_passwords: bool,
    pub(in crate::postgres) reads_all_settings: bool,
    pub(in crate::postgres) reads_all_activity: bool,
    /// Whether some role has a custom setting, which every role can read.
    pub(in crate::postgres) reads_role_secrets: bool,
}

impl RolePrivileges {
    /// Whether reading `identifier` with these privileges can reveal credentials.
    fn exposes_credentials(self, identifier: &str) -> bool {
        CREDENTIAL_CATALOGS.contains(&identifier)
            || identifier.starts_with("pg_toast_")
            || (self.reads_passwords && STATISTICS_VIEWS.contains(&identifier))
            || (self.reads_all_settings && SETTINGS_VIEWS.contains(&identifier))
            || (self.reads_all_activity && ACTIVITY_VIEWS.contains(&identifier))
            || (self.reads_role_secrets && ROLE_VIEWS.contains(&identifier))
    }
}

pub(super) fn check_identifiers(identifiers: &[String], privileges: RolePrivileges) -> Result<(), Rejection> {
    let Some(name) = identifiers.iter().find(|identifier| privileges.exposes_credentials(identifier)) else {
        return Ok(());
    };
    Err(format!(
        "`{name}` can hold credentials, and cannot be read here. For a setting use current_setting, and for sessions \
         and slow queries the metrics."
    )
    .into())
}

/// Returns a note for each kind of referenced view that omits data without reporting it.
pub(super) fn list_visibility_notes(identifiers: &[String]) -> Vec<&'static str> {
    let has_prefix = |prefix: &str| identifiers.iter().any(|identifier| identifier.starts_with(prefix));
    let mut notes = Vec::new();
    if SESSION_VIEW_PREFIXES.into_iter().any(has_prefix) {
        notes.push("Details of other roles' sessions and statements may be hidden here. The metrics have more.");
    }
    if has_prefix("information_schema") {
        notes.push(
            "information_schema hides the constraints, grants and view definitions of what this role does not own. \
             Describe the table, or use pg_constraint.",
        );
    }
    notes
}

/// Requires the argument of each `current_setting` call to be a string literal that names no secret setting.
pub(super) fn check_settings(tokens: &[Token]) -> Result<(), Rejection> {
    for (index, token) in tokens.iter().enumerate() {
        if token.as_identifier() != Some("current_setting") {
            continue;
        }
        let [Token::Symbol('('), Token::StringLiteral(Some(name)), Token::Symbol(')' | ','), ..] = &tokens[index + 1..]
        else {
            return Err("Give current_setting the setting's name as a plain string.".into());
        };
        if is_secret_setting(name) {
            return Err("That setting can hold credentials, and cannot be read here.".into());
        }
    }
    Ok(())
}

/// Applications store secrets in custom settings, whose names contain a dot, and replication stores its password in a
/// built-in setting.
fn is_secret_setting(name: &str) -> bool {
    let lowercase_name = name.to_ascii_lowercase();
    let has_secret_keyword = SECRET_SETTING_KEYWORDS.iter().any(|keyword| lowercase_name.contains(keyword));
    (name.contains('.') || has_secret_keyword) && name != "password_encryption"
}
