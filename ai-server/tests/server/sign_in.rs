use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use ai_runtime::{Caller, Timestamp, testing::Client};
use ai_server::{Algorithm, Jwt, SignIn};
use axum::{Json, Router, http::HeaderName, routing::get};
use jsonwebtoken::{EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};

use crate::support::{assert_contains, serve};

pub(crate) const JWT_SECRET: &str = "0123456789abcdef0123456789abcdef";

/// Returns a description of the caller that the header authenticates, or the error message.
async fn authenticate(sign_in: &SignIn, header: &str, value: &str) -> String {
    let describe_caller =
        async |caller: Caller| format!("{}/{} {}", caller.tenant(), caller.user(), caller.has("db.query"));
    let app = Router::new().route("/", get(describe_caller)).layer(sign_in.clone());
    let body = Client::for_app(app, "").header(header, value).get("/").await.body;
    body.as_str().or(body["error"].as_str()).unwrap().to_owned()
}

fn build_claims(overrides: Value) -> Value {
    let mut claims =
        json!({ "sub": "u1", "aud": "assistant", "exp": Timestamp::now().as_second() + 600, "features": ["db.*"] });
    claims.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    claims
}

pub(crate) fn sign_token(algorithm: Algorithm, secret: &str, overrides: Value) -> String {
    let key = EncodingKey::from_secret(secret.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::new(algorithm), &build_claims(overrides), &key).unwrap()
}

#[tokio::test]
async fn a_token_or_an_api_key_signs_in_from_a_header_or_a_cookie() {
    let sign_in = SignIn::new()
        .token("fixed", Caller::new("acme", "one").grant(["*"]))
        .token("", Caller::new("acme", "blank"))
        .api_keys(async |key| (key == "looked-up").then(|| Caller::new("acme", "two")))
        .header(HeaderName::from_static("x-api-key"))
        .cookie("session");
    for (header, value, expected) in [
        ("authorization", "bearer  fixed", "acme/one true"),
        ("x-api-key", "looked-up", "acme/two false"),
        ("cookie", "theme=dark; session=fixed", "acme/one true"),
        ("cookie", "session=", "The token is not valid"),
        ("authorization", "Bearer fixe", "The token is not valid"),
    ] {
        assert_eq!(authenticate(&sign_in, header, value).await, expected, "{value}");
    }
    assert!(!authenticate(&sign_in, "cookie", "other=fixed").await.contains("acme"));
    assert!(!format!("{sign_in:?}").contains("fixed"));
}

#[tokio::test]
async fn a_jwt_requires_an_allowed_algorithm_an_expiry_and_the_audience() {
    let sign_in = SignIn::new().jwt(Jwt::secret(JWT_SECRET, "assistant").unwrap());
    let sign_hs256 = |overrides| sign_token(Algorithm::HS256, JWT_SECRET, overrides);
    let unsigned_token = format!("eyJhbGciOiJub25lIn0.{}.", sign_hs256(json!({})).split('.').nth(1).unwrap());
    for (token, expected) in [
        (sign_hs256(json!({})), "default/u1 true"),
        (sign_hs256(json!({ "sub": 7, "features": null, "aud": ["other", "assistant"] })), "default/7 false"),
        (sign_hs256(json!({ "exp": 1000 })), "has expired"),
        (sign_hs256(json!({ "exp": null })), "lacks the claim `exp`"),
        (sign_hs256(json!({ "nbf": 99_999_999_999u64 })), "not valid yet"),
        (sign_hs256(json!({ "aud": "other" })), "another audience"),
        (sign_hs256(json!({ "aud": null })), "lacks the claim `aud`"),
        (sign_hs256(json!({ "aud": 5 })), "The token"),
        (sign_hs256(json!({ "sub": "" })), "lacks the claim `sub`"),
        (sign_token(Algorithm::HS512, JWT_SECRET, json!({})), "HS512, which is not accepted"),
        (sign_token(Algorithm::HS256, &JWT_SECRET.replace('0', "1"), json!({})), "not valid"),
        (unsigned_token, "not valid"),
    ] {
        assert_contains(authenticate(&sign_in, "authorization", &format!("Bearer {token}")).await, expected);
    }

    let jwt =
        Jwt::secret(JWT_SECRET, "assistant").unwrap().issuer("us").tenant_claim("/org/id").features_claim("scope");
    let custom_claims_sign_in = SignIn::new().jwt(jwt).cookie("session");
    for (overrides, expected) in [
        (json!({ "iss": "us", "org": { "id": "acme" }, "scope": "openid db.query" }), "acme/u1 true"),
        (json!({ "iss": "us" }), "lacks the claim `/org/id`"),
        (json!({ "iss": "them" }), "another issuer"),
    ] {
        assert_contains(
            authenticate(&custom_claims_sign_in, "cookie", &format!("session={}", sign_hs256(overrides))).await,
            expected,
        );
    }
    assert!(Jwt::secret("short", "assistant").is_err() && Jwt::jwks("http://id.test/keys", "assistant").is_err());
}

struct Issuer {
    key: Jwk,
    fetch_count: usize,
}

#[tokio::test]
async fn jwks_is_cached_and_refetched_after_key_rotation() {
    let generate_key_and_token = |id: &str| {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let key = EncodingKey::from_ec_der(&key.serialize_der());
        let mut public_key = Jwk::from_encoding_key(&key, Algorithm::ES256).unwrap();
        public_key.common.key_id = Some(id.to_owned());
        let header = Header { kid: Some(id.to_owned()), ..Header::new(Algorithm::ES256) };
        (public_key, jsonwebtoken::encode(&header, &build_claims(json!({})), &key).unwrap())
    };
    let (old_key, old_token) = generate_key_and_token("old");
    let (new_key, new_token) = generate_key_and_token("new");
    let (_, forged_token) = generate_key_and_token("old");
    let issuer = Arc::new(Mutex::new(Issuer { key: old_key, fetch_count: 0 }));
    let handler_issuer = issuer.clone();
    let get_jwks = async move || {
        let mut issuer = handler_issuer.lock().unwrap();
        issuer.fetch_count += 1;
        Json(json!({ "keys": [{ "kty": "unheard-of" }, issuer.key] }))
    };
    let sign_in = SignIn::new().jwt(Jwt::jwks(&serve(Router::new().fallback(get_jwks)).await, "assistant").unwrap());
    assert!(
        sign_in.check(&old_token).await.is_ok()
            && sign_in.check(&old_token).await.is_ok()
            && sign_in.check(&forged_token).await.is_err()
    );
    assert_contains(
        sign_in.check(&sign_token(Algorithm::HS256, JWT_SECRET, json!({}))).await.unwrap_err(),
        "not accepted",
    );
    assert_eq!(issuer.lock().unwrap().fetch_count, 1);

    issuer.lock().unwrap().key = new_key;
    tokio::time::sleep(Duration::from_millis(2100)).await;
    assert!(sign_in.check(&new_token).await.is_ok());
    assert_contains(sign_in.check(&old_token).await.unwrap_err(), "unknown key");
}
