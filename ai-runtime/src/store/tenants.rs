//! The settings, agent overrides and prompt versions that a tenant's administrators have saved.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Store,
    driver::{Connection, Row},
    statement::{Statement, encode_json},
    writer::Write,
};
use crate::{definition::MutationPolicy, error::Result, types::Owner};

// Its JSON is a stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct TenantSettings {
    pub(crate) enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) provider: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) base_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_steps: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) auto_approve_writes: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) allowed_models: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) daily_token_budget: Option<u64>,
    #[serde(skip)]
    pub(crate) sealed_key: Option<String>,
}

/// The text to add to a prompt, keyed by section name.
pub(crate) type PromptSections = BTreeMap<String, String>;

pub(crate) struct AgentOverride {
    pub(crate) mutation_policy: Option<MutationPolicy>,
    pub(crate) prompt_version: i64,
    pub(crate) sections: PromptSections,
}

#[derive(Default)]
pub(crate) struct TenantConfig {
    pub(crate) settings: Option<TenantSettings>,
    /// Keyed by agent id.
    pub(crate) overrides: HashMap<String, AgentOverride>,
}

pub(crate) struct PromptVersionRow {
    pub(crate) version: i64,
    pub(crate) sections: PromptSections,
    pub(crate) created_at: Timestamp,
    pub(crate) created_by: String,
}

pub(crate) enum TenantUpdate {
    Settings(TenantSettings),
    MutationPolicy { agent_id: String, policy: Option<MutationPolicy> },
    Prompt { agent_id: String, sections: PromptSections },
}

impl Store {
    pub(crate) async fn get_tenant_config(&self, tenant: &str) -> Result<TenantConfig> {
        // One round trip for both tables. The settings are the row without an `agent_id`.
        let query = Statement::new(
            "SELECT agent_id, prompt_sections AS body, mutation_policy AS detail, prompt_version
             FROM ai_overrides WHERE tenant = $1
             UNION ALL SELECT NULL, settings, sealed_key, 0 FROM ai_tenant_settings WHERE tenant = $1",
        );
        let mut config = TenantConfig::default();
        for row in self.read_rows(query.bind_text(tenant)).await? {
            match row.get_optional_text("agent_id")? {
                Some(agent_id) => {
                    config.overrides.insert(agent_id, decode_agent_override(&row)?);
                }
                None => {
                    let sealed_key = row.get_optional_text("detail")?;
                    config.settings = Some(TenantSettings { sealed_key, ..row.get_json("body")? });
                }
            }
        }
        Ok(config)
    }

    /// Updates the tenant of `author`.
    pub(crate) async fn update_tenant(&self, author: &Owner, now: Timestamp, update: TenantUpdate) -> Result<()> {
        self.commit_write(UpdateTenant { author: author.clone(), now, update }).await
    }

    /// Newest first.
    pub(crate) async fn list_prompt_versions(
        &self,
        tenant: &str,
        agent_id: &str,
        before_version: i64,
        limit: u32,
    ) -> Result<Vec<PromptVersionRow>> {
        let query = Statement::new(
            "SELECT * FROM ai_prompt_versions WHERE tenant = $1 AND agent_id = $2 AND version < $3
             ORDER BY version DESC LIMIT $4",
        )
        .bind_text(tenant)
        .bind_text(agent_id)
        .bind_int(before_version)
        .bind_int(i64::from(limit));
        self.read_all(query, decode_prompt_version).await
    }

    /// Calls `reseal_key` with each tenant that has a sealed key, and stores the new key if it returns one.
    pub(crate) async fn reseal_keys(&self, reseal_key: impl Fn(&str, &TenantSettings) -> Option<String>) -> Result<()> {
        let query = Statement::new("SELECT * FROM ai_tenant_settings WHERE sealed_key IS NOT NULL");
        for row in self.read_rows(query).await? {
            let tenant = row.get_text("tenant")?;
            let old_key = row.get_text("sealed_key")?;
            let Ok(settings) = row.get_json("settings") else { continue };
            let settings = TenantSettings { sealed_key: Some(old_key.clone()), ..settings };
            if let Some(new_key) = reseal_key(&tenant, &settings) {
                self.commit_write(ReplaceSealedKey { tenant, old_key, new_key }).await?;
            }
        }
        Ok(())
    }
}

struct UpdateTenant {
    author: Owner,
    now: Timestamp,
    update: TenantUpdate,
}

impl UpdateTenant {
    async fn upsert_settings(&self, connection: &mut Connection, settings: &TenantSettings) -> sqlx::Result<()> {
        Statement::new(
            "INSERT INTO ai_tenant_settings (tenant, updated_by, updated_at, settings, sealed_key)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (tenant) DO UPDATE SET updated_by = $2, updated_at = $3, settings = $4, sealed_key = $5",
        )
        .bind_owner(&self.author)
        .bind_time(self.now)
        .bind_text(&encode_json(settings)?)
        .bind_optional_text(settings.sealed_key.as_deref())
        .execute(connection)
        .await?;
        Ok(())
    }

    async fn upsert_mutation_policy(
        &self,
        connection: &mut Connection,
        agent_id: &str,
        policy: Option<MutationPolicy>,
    ) -> sqlx::Result<()> {
        let policy_json = policy.as_ref().map(encode_json).transpose()?;
        Statement::new(
            "INSERT INTO ai_overrides (tenant, agent_id, mutation_policy) VALUES ($1, $2, $3)
             ON CONFLICT (tenant, agent_id) DO UPDATE SET mutation_policy = $3",
        )
        .bind_text(&self.author.tenant)
        .bind_text(agent_id)
        .bind_optional_text(policy_json.as_deref())
        .execute(connection)
        .await?;
        Ok(())
    }

    /// Makes `sections` the current prompt override, and appends it to the version history.
    async fn insert_prompt_version(
        &self,
        connection: &mut Connection,
        agent_id: &str,
        sections: &PromptSections,
    ) -> sqlx::Result<()> {
        Statement::new(
            "INSERT INTO ai_overrides (tenant, agent_id, prompt_version, prompt_sections)
             VALUES ($1, $2, 1, $3) ON CONFLICT (tenant, agent_id)
             DO UPDATE SET prompt_version = ai_overrides.prompt_version + 1, prompt_sections = $3",
        )
        .bind_text(&self.author.tenant)
        .bind_text(agent_id)
        .bind_text(&encode_json(sections)?)
        .execute(connection)
        .await?;
        Statement::new(
            "INSERT INTO ai_prompt_versions (tenant, agent_id, version, sections, created_by, created_at)
             SELECT tenant, agent_id, prompt_version, prompt_sections, $2, $3 FROM ai_overrides
             WHERE tenant = $1 AND agent_id = $4",
        )
        .bind_owner(&self.author)
        .bind_time(self.now)
        .bind_text(agent_id)
        .execute(connection)
        .await?;
        Ok(())
    }
}

impl Write for UpdateTenant {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        match &self.update {
            TenantUpdate::Settings(settings) => self.upsert_settings(connection, settings).await,
            TenantUpdate::MutationPolicy { agent_id, policy } => {
                self.upsert_mutation_policy(connection, agent_id, *policy).await
            }
            TenantUpdate::Prompt { agent_id, sections } => {
                self.insert_prompt_version(connection, agent_id, sections).await
            }
        }
    }
}

/// A compare-and-set, so that a key that was saved concurrently is not overwritten.
struct ReplaceSealedKey {
    tenant: String,
    old_key: String,
    new_key: String,
}

impl Write for ReplaceSealedKey {
    type Output = ();

    async fn apply(&self, connection: &mut Connection) -> sqlx::Result<()> {
        Statement::new("UPDATE ai_tenant_settings SET sealed_key = $3 WHERE tenant = $1 AND sealed_key = $2")
            .bind_text(&self.tenant)
            .bind_text(&self.old_key)
            .bind_text(&self.new_key)
            .execute(connection)
            .await?;
        Ok(())
    }
}

fn decode_agent_override(row: &Row) -> sqlx::Result<AgentOverride> {
    Ok(AgentOverride {
        // A malformed policy allows no mutation, and can still be replaced.
        mutation_policy: row.get_json("detail").unwrap_or(Some(MutationPolicy::ReadOnly)),
        prompt_version: row.get_int("prompt_version")?,
        sections: row.get_json::<Option<PromptSections>>("body")?.unwrap_or_default(),
    })
}

fn decode_prompt_version(row: &Row) -> sqlx::Result<PromptVersionRow> {
    Ok(PromptVersionRow {
        version: row.get_int("version")?,
        sections: row.get_json("sections")?,
        created_at: row.get_time("created_at")?,
        created_by: row.get_text("created_by")?,
    })
}
