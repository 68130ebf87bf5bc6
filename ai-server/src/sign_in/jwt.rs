use std::{fmt, sync::Arc};

use ai_runtime::Caller;
pub use jsonwebtoken::Algorithm;
use jsonwebtoken::{DecodingKey, Validation, errors::ErrorKind};
use serde_json::Value;

use super::{
    error::{SetupError, TokenError},
    jwks::JwksCache,
};

const MIN_SECRET_BYTES: usize = 32;
/// Allowance for clock skew.
const LEEWAY_SECONDS: u64 = 5;

/// How JSON Web Tokens are verified, and which of their claims identify the [`Caller`].
///
/// A token must be signed by one of the listed algorithms, have an expiry, and name the audience.
///
/// ```
/// use ai_server::{Jwt, SignIn};
///
/// let jwt = Jwt::jwks("https://id.example.com/.well-known/jwks.json", "assistant")?
///     .issuer("https://id.example.com/")
///     .tenant_claim("org_id")
///     .features_claim("/realm_access/roles");
/// let sign_in = SignIn::new().jwt(jwt).cookie("session");
/// # Ok::<_, ai_server::SetupError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Jwt {
    key_source: KeySource,
    algorithms: Vec<Algorithm>,
    audience: String,
    issuer: Option<String>,
    tenant_claim: Option<String>,
    user_claim: String,
    permissions_claim: String,
}

#[derive(Clone)]
enum KeySource {
    Secret(DecodingKey),
    Jwks(Arc<JwksCache>),
}

impl Jwt {
    /// The tenant of every caller, unless a [claim](Self::tenant_claim) names one.
    pub const DEFAULT_TENANT: &str = "default";

    /// Tokens that are signed with a shared secret of at least 32 bytes, by HS256.
    pub fn secret(secret: impl AsRef<[u8]>, audience: impl Into<String>) -> Result<Self, SetupError> {
        let secret = secret.as_ref();
        let length_error = || SetupError(format!("a JWT secret must be at least {MIN_SECRET_BYTES} bytes"));
        if secret.len() < MIN_SECRET_BYTES {
            return Err(length_error());
        }
        let key = DecodingKey::from_secret(secret).map_err(|_| length_error())?;
        Ok(Self::new(KeySource::Secret(key), vec![Algorithm::HS256], audience.into()))
    }

    /// Tokens that are signed with one of the public keys at `url`, by RS256 or ES256.
    ///
    /// The keys are fetched when first needed, again after ten minutes, and sooner for a token with an unknown `kid`.
    pub fn jwks(url: &str, audience: impl Into<String>) -> Result<Self, SetupError> {
        let key_source = KeySource::Jwks(Arc::new(JwksCache::new(url)?));
        Ok(Self::new(key_source, vec![Algorithm::RS256, Algorithm::ES256], audience.into()))
    }

    fn new(key_source: KeySource, algorithms: Vec<Algorithm>, audience: String) -> Self {
        Self {
            key_source,
            algorithms,
            audience,
            issuer: None,
            tenant_claim: None,
            user_claim: "sub".to_owned(),
            permissions_claim: "features".to_owned(),
        }
    }

    /// The only algorithms that are accepted.
    pub fn algorithms(self, algorithms: impl IntoIterator<Item = Algorithm>) -> Self {
        Self { algorithms: algorithms.into_iter().collect(), ..self }
    }

    /// The issuer that a token must name.
    pub fn issuer(self, issuer: impl Into<String>) -> Self {
        Self { issuer: Some(issuer.into()), ..self }
    }

    /// The claim that contains the tenant, which every token must then have. A claim is given by its name, or by a JSON
    /// pointer such as `/org/id`.
    pub fn tenant_claim(self, claim: impl Into<String>) -> Self {
        Self { tenant_claim: Some(claim.into()), ..self }
    }

    /// The claim that contains the user (`sub`).
    pub fn user_claim(self, claim: impl Into<String>) -> Self {
        Self { user_claim: claim.into(), ..self }
    }

    /// The claim that contains the permissions, as an array or a space-separated string (`features`).
    pub fn features_claim(self, claim: impl Into<String>) -> Self {
        Self { permissions_claim: claim.into(), ..self }
    }

    pub(super) async fn verify_token(&self, token: &str) -> Result<Caller, TokenError> {
        let header = jsonwebtoken::decode_header(token).map_err(classify_error)?;
        if !self.algorithms.contains(&header.alg) {
            return Err(TokenError::DisallowedAlgorithm(format!("{:?}", header.alg)));
        }
        let validation = self.build_validation(header.alg);
        let keys = match &self.key_source {
            KeySource::Secret(key) => vec![key.clone()],
            KeySource::Jwks(cache) => cache.find_keys(&header).await?,
        };
        // A token without `kid` is tried against every key. A success is preferred, and then a failure after the
        // signature check, which is more informative than a signature mismatch.
        let best_result = keys
            .iter()
            .map(|key| jsonwebtoken::decode::<Value>(token, key, &validation))
            .min_by_key(|result| result.as_ref().err().map(|error| *error.kind() == ErrorKind::InvalidSignature))
            .ok_or(TokenError::UnknownKey)?;
        self.build_caller(&best_result.map_err(classify_error)?.claims)
    }

    fn build_validation(&self, algorithm: Algorithm) -> Validation {
        let mut validation = Validation::new(algorithm);
        validation.leeway = LEEWAY_SECONDS;
        validation.validate_nbf = true;
        validation.set_audience(&[&self.audience]);
        let mut required_claims = vec!["exp", "aud"];
        if let Some(issuer) = &self.issuer {
            validation.set_issuer(&[issuer]);
            required_claims.push("iss");
        }
        validation.set_required_spec_claims(&required_claims);
        validation
    }

    fn build_caller(&self, claims: &Value) -> Result<Caller, TokenError> {
        let tenant = match &self.tenant_claim {
            Some(claim_name) => get_id_claim(claims, claim_name)?,
            None => Self::DEFAULT_TENANT.to_owned(),
        };
        let user = get_id_claim(claims, &self.user_claim)?;
        let permissions: Vec<_> = match get_claim(claims, &self.permissions_claim) {
            Some(Value::String(text)) => text.split_whitespace().collect(),
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
            _ => Vec::new(),
        };
        Ok(Caller::new(tenant, user).grant(permissions))
    }
}

/// Whether `token` has the form of a JWT. It verifies nothing.
pub(super) fn is_jwt(token: &str) -> bool {
    token.starts_with("ey") && token.matches('.').count() == 2
}

/// `name` is a top-level key, or a JSON pointer if it starts with `/`.
fn get_claim<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    if name.starts_with('/') { claims.pointer(name) } else { claims.get(name) }
}

fn get_id_claim(claims: &Value, name: &str) -> Result<String, TokenError> {
    match get_claim(claims, name) {
        Some(Value::String(id)) if !id.is_empty() && !id.contains(char::is_control) => Ok(id.clone()),
        Some(Value::Number(id)) => Ok(id.to_string()),
        _ => Err(TokenError::MissingClaim(name.to_owned())),
    }
}

fn classify_error(error: jsonwebtoken::errors::Error) -> TokenError {
    match error.kind() {
        ErrorKind::ExpiredSignature => TokenError::Expired,
        ErrorKind::ImmatureSignature => TokenError::NotYetValid,
        ErrorKind::InvalidAudience => TokenError::WrongAudience,
        ErrorKind::InvalidIssuer => TokenError::WrongIssuer,
        ErrorKind::MissingRequiredClaim(name) => TokenError::MissingClaim(name.clone()),
        _ => TokenError::Invalid,
    }
}

impl fmt::Debug for Jwt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Jwt")
            .field("algorithms", &self.algorithms)
            .field("audience", &self.audience)
            .finish_non_exhaustive()
    }
}
