//! Tenants' API keys at rest: ChaCha20-Poly1305 under a key that HKDF-SHA256 derives from `AI_SECRET_KEY`.
//!
//! A sealed key is the Base64 of its nonce, ciphertext and tag. The tenant, the provider and the base URL are its
//! associated data, so it cannot be decrypted for any other, even if the row is edited.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use aws_lc_rs::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce},
    hkdf::{HKDF_SHA256, Salt},
    rand,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use crate::{
    config::{Environment, SecretOptions},
    error::{Error, Result},
    store::{TenantSettings, create_private_directory},
};

const MIN_SECRET_BYTES: usize = 16;
const SECRET_VARIABLE: &str = "AI_SECRET_KEY";
const PREVIOUS_SECRET_VARIABLE: &str = "AI_PREVIOUS_SECRET_KEY";

pub(crate) struct Vault {
    current_key: LessSafeKey,
    previous_key: Option<LessSafeKey>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SecretError {
    #[error("{0} must be at least {MIN_SECRET_BYTES} characters: `openssl rand -base64 32` makes one")]
    TooShort(&'static str),
    #[error("no key can be derived from {0}")]
    Derivation(&'static str),
    #[error("{PREVIOUS_SECRET_VARIABLE} requires {SECRET_VARIABLE}")]
    MissingCurrent,
    #[error("the secret key in `{}` cannot be read or created: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
}

impl Vault {
    /// `None` if no secret is configured.
    pub(crate) fn from_options(
        options: SecretOptions,
        environment: &mut Environment,
    ) -> Result<Option<Self>, SecretError> {
        let previous = options.previous.or_else(|| environment.read_text(PREVIOUS_SECRET_VARIABLE).map(Into::into));
        let current = options.current.or_else(|| environment.read_text(SECRET_VARIABLE).map(Into::into));
        let current = match (current, options.file) {
            (Some(secret), _) => secret,
            (None, Some(path)) => read_or_create_secret(&path).map_err(|source| SecretError::File { path, source })?,
            (None, None) if previous.is_some() => return Err(SecretError::MissingCurrent),
            (None, None) => return Ok(None),
        };
        let previous_key = previous.map(|secret| derive_key(PREVIOUS_SECRET_VARIABLE, &secret)).transpose()?;
        Ok(Some(Self { current_key: derive_key(SECRET_VARIABLE, &current)?, previous_key }))
    }

    pub(crate) fn seal_key(
        &self,
        api_key: &SecretString,
        tenant_id: &str,
        settings: &TenantSettings,
    ) -> Result<String> {
        let mut nonce_bytes = [0; NONCE_LEN];
        rand::fill(&mut nonce_bytes).map_err(Error::internal)?;
        let nonce = Nonce::assume_unique_for_key(nonce_bytes);
        let associated_data = build_associated_data(tenant_id, settings);
        let mut buffer = api_key.expose_secret().as_bytes().to_vec();
        self.current_key.seal_in_place_append_tag(nonce, associated_data, &mut buffer).map_err(Error::internal)?;
        Ok(BASE64_STANDARD.encode([&nonce_bytes[..], &buffer].concat()))
    }

    pub(super) fn open_key(&self, tenant_id: &str, settings: &TenantSettings) -> Option<SecretString> {
        decrypt_api_key(&self.current_key, tenant_id, settings)
            .or_else(|| decrypt_api_key(self.previous_key.as_ref()?, tenant_id, settings))
    }

    pub(super) fn is_rotating(&self) -> bool {
        self.previous_key.is_some()
    }

    /// Seals the API key under the current secret, if it is under the previous one.
    pub(super) fn reseal_key(&self, tenant_id: &str, settings: &TenantSettings) -> Option<String> {
        if decrypt_api_key(&self.current_key, tenant_id, settings).is_some() {
            return None;
        }
        let api_key = decrypt_api_key(self.previous_key.as_ref()?, tenant_id, settings)?;
        self.seal_key(&api_key, tenant_id, settings).ok()
    }
}

fn derive_key(variable: &'static str, secret: &SecretString) -> Result<LessSafeKey, SecretError> {
    let secret = secret.expose_secret().trim();
    if secret.len() < MIN_SECRET_BYTES {
        return Err(SecretError::TooShort(variable));
    }
    let pseudorandom_key = Salt::new(HKDF_SHA256, b"ai-runtime").extract(secret.as_bytes());
    let key_material = pseudorandom_key.expand(&[b"tenant API keys"], &CHACHA20_POLY1305);
    Ok(LessSafeKey::new(key_material.map_err(|_| SecretError::Derivation(variable))?.into()))
}

fn decrypt_api_key(key: &LessSafeKey, tenant_id: &str, settings: &TenantSettings) -> Option<SecretString> {
    let mut sealed_bytes = BASE64_STANDARD.decode(settings.sealed_key.as_ref()?).ok()?;
    let (nonce_bytes, ciphertext) = sealed_bytes.split_first_chunk_mut()?;
    let nonce = Nonce::assume_unique_for_key(*nonce_bytes);
    let plaintext = key.open_in_place(nonce, build_associated_data(tenant_id, settings), ciphertext).ok()?;
    Some(str::from_utf8(plaintext).ok()?.into())
}

fn build_associated_data(tenant_id: &str, settings: &TenantSettings) -> Aad<String> {
    Aad::from(json!([tenant_id, settings.provider, settings.base_url]).to_string())
}

/// Processes that start concurrently all get the same secret.
fn read_or_create_secret(path: &Path) -> io::Result<SecretString> {
    if !path.exists() {
        let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        create_private_directory(directory)?;
        let mut random_bytes = [0; 32];
        rand::fill(&mut random_bytes).map_err(io::Error::other)?;
        // Only its owner can read a temporary file.
        let mut temporary_file = tempfile::NamedTempFile::new_in(directory)?;
        temporary_file.write_all(BASE64_STANDARD.encode(random_bytes).as_bytes())?;
        temporary_file.as_file().sync_all()?;
        if let Err(failure) = temporary_file.persist_noclobber(path)
            && !path.exists()
        {
            return Err(failure.error);
        }
    }
    Ok(fs::read_to_string(path)?.into())
}
