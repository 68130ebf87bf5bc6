//! A cache of an issuer's JSON Web Key Set.

use std::{
    error::Error,
    net::IpAddr,
    sync::{Arc, PoisonError, RwLock},
    time::Duration,
};

use http_body_util::{BodyExt, Limited};
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header,
    jwk::{Jwk, PublicKeyUse},
};
use reqwest::{Client, Url, redirect::Policy};
use serde::Deserialize;
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};

use super::error::{SetupError, TokenError};

const CACHE_TTL: Duration = Duration::from_mins(10);
/// Maximum age of cached keys that are still used while the issuer is unreachable.
const STALE_CACHE_TTL: Duration = Duration::from_hours(24);
/// Rate limit: any client can trigger a fetch by sending a token with an unknown `kid`.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(2);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_RESPONSE_BYTES: usize = 1024 * 1024;

#[derive(Deserialize)]
struct JwksResponse {
    keys: Vec<Value>,
}

struct VerificationKey {
    id: Option<String>,
    decoding_key: DecodingKey,
}

impl VerificationKey {
    /// Returns `None` for a key of an unknown type, a key that is not for signatures, and a symmetric key, which is no
    /// secret once it is published.
    fn from_json(json: Value) -> Option<Self> {
        let jwk = Jwk::deserialize(json).ok()?;
        if !matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature)) {
            return None;
        }
        let decoding_key = DecodingKey::from_jwk(&jwk).ok()?;
        (decoding_key.family() != AlgorithmFamily::Hmac).then_some(Self { id: jwk.common.key_id, decoding_key })
    }

    fn matches_header(&self, header: &Header) -> bool {
        (header.kid.is_none() || self.id == header.kid) && self.decoding_key.family().algorithms().contains(&header.alg)
    }
}

struct CachedKeys {
    fetched_at: Instant,
    keys: Vec<VerificationKey>,
}

pub(super) struct JwksCache {
    url: Url,
    client: Client,
    cached_keys: RwLock<Option<Arc<CachedKeys>>>,
    /// The time of the last fetch, successful or not. The lock is held during a fetch, so only one runs at a time.
    last_fetch_at: Mutex<Option<Instant>>,
}

impl JwksCache {
    pub(super) fn new(url: &str) -> Result<Self, SetupError> {
        let url = Url::parse(url.trim()).ok().filter(is_secure_url).ok_or_else(|| {
            SetupError("a JWKS URL must start with `https://`, unless its host is a loopback address".to_owned())
        })?;
        let client = Client::builder()
            .redirect(Policy::none())
            .timeout(FETCH_TIMEOUT)
            .build()
            .map_err(|error| SetupError(format!("the HTTP client for the JWKS URL cannot be built: {error}")))?;
        Ok(Self { url, client, cached_keys: RwLock::default(), last_fetch_at: Mutex::default() })
    }

    /// Returns the keys that can have signed a token with `header`, and refreshes the cache first if it has none.
    pub(super) async fn find_keys(&self, header: &Header) -> Result<Vec<DecodingKey>, TokenError> {
        if let Some(keys) = self.find_cached_keys(header, CACHE_TTL)
            && !keys.is_empty()
        {
            return Ok(keys);
        }
        self.refresh_keys().await;
        self.find_cached_keys(header, STALE_CACHE_TTL).ok_or(TokenError::KeysUnavailable)
    }

    /// Returns `None` if the cache is empty or older than `max_age`.
    fn find_cached_keys(&self, header: &Header, max_age: Duration) -> Option<Vec<DecodingKey>> {
        let cached_keys = self.cached_keys.read().unwrap_or_else(PoisonError::into_inner).clone()?;
        if cached_keys.fetched_at.elapsed() >= max_age {
            return None;
        }
        let matching_keys = cached_keys.keys.iter().filter(|key| key.matches_header(header));
        Some(matching_keys.map(|key| key.decoding_key.clone()).collect())
    }

    async fn refresh_keys(&self) {
        let mut last_fetch_at = self.last_fetch_at.lock().await;
        if last_fetch_at.is_some_and(|instant| instant.elapsed() < MIN_FETCH_INTERVAL) {
            return;
        }
        // Also set before the fetch, so that a cancelled fetch counts against the rate limit.
        *last_fetch_at = Some(Instant::now());
        match self.fetch_keys().await {
            Ok(keys) => *self.cached_keys.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(keys)),
            Err(error) => tracing::error!(error, "the JWKS cannot be fetched"),
        }
        *last_fetch_at = Some(Instant::now());
    }

    async fn fetch_keys(&self) -> Result<CachedKeys, Box<dyn Error + Send + Sync>> {
        let response = self.client.get(self.url.clone()).send().await?.error_for_status()?;
        let body = Limited::new(reqwest::Body::from(response), MAX_RESPONSE_BYTES).collect().await?.to_bytes();
        let jwks: JwksResponse = serde_json::from_slice(&body)?;
        let keys = jwks.keys.into_iter().filter_map(VerificationKey::from_json).collect();
        Ok(CachedKeys { fetched_at: Instant::now(), keys })
    }
}

fn is_secure_url(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && url.host_str().is_some_and(is_loopback_host))
}

fn is_loopback_host(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
