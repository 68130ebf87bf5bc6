//! The web components: `<ai-launcher>`, `<ai-chat>`, `<ai-approvals>` and `<ai-settings>`.
//!
//! ```
//! use ai_runtime::{Ai, axum::Router};
//!
//! /// A page then needs `<script type="module" src="/ai/ai.js"></script>` and `<ai-launcher></ai-launcher>`.
//! fn mount(app: Router, ai: &Ai) -> Router {
//!     app.nest("/api/ai", ai.router()).nest("/ai", ai_server::ui::router())
//! }
//! ```

use axum::{
    Router,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
    routing::get,
};

/// A strict Content Security Policy that the components comply with, for a page that has none yet.
pub const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// The only script without a content hash in its name, and so the only one that must be revalidated.
const ENTRY_SCRIPT: &str = "ai.js";
const SCRIPTS: &[Script] = include!(concat!(env!("OUT_DIR"), "/scripts.rs"));

struct Script {
    name: &'static str,
    uncompressed: &'static [u8],
    gzip: &'static [u8],
}

/// Serves `ai.js`, and the scripts that it loads on demand. They contain no data, so the routes need no authentication.
pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    SCRIPTS.iter().fold(Router::new(), |router, script| {
        router.route(&format!("/{}", script.name), get(async |headers: HeaderMap| script.build_response(&headers)))
    })
}

impl Script {
    fn build_response(&self, request_headers: &HeaderMap) -> Response {
        let headers = [
            (header::CONTENT_TYPE, "text/javascript; charset=utf-8"),
            (header::CACHE_CONTROL, if self.name == ENTRY_SCRIPT { "no-cache" } else { "max-age=31536000, immutable" }),
            (header::VARY, "accept-encoding"),
        ];
        let accept_encoding =
            request_headers.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if accept_encoding.split(',').any(|encoding| encoding.trim() == "gzip") {
            (headers, [(header::CONTENT_ENCODING, "gzip")], self.gzip).into_response()
        } else {
            (headers, self.uncompressed).into_response()
        }
    }
}
