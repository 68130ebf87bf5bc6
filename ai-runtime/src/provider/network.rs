//! The HTTP clients that all providers share.

use std::{
    error::Error,
    io, iter,
    net::{IpAddr, SocketAddr},
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::future::BoxFuture;
use reqwest::{
    Certificate, Client, Proxy, Url,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};
use tokio::time::timeout;

use super::{AddressPolicy, ProviderError, ProviderErrorKind, address_policy::check_host_literal};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_READ_TIMEOUT: Duration = Duration::from_secs(120);
/// reqwest adds the read timeout to the current time, which panics on overflow.
const MAX_READ_TIMEOUT: Duration = Duration::from_hours(24 * 365);

type DnsLookup = Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

#[derive(Default)]
pub(crate) struct NetworkOptions {
    pub(crate) proxy: Option<String>,
    /// A PEM bundle.
    pub(crate) root_certificates: Option<Vec<u8>>,
    pub(crate) dns_lookup: Option<DnsLookup>,
    pub(crate) read_timeout: Option<Duration>,
}

/// Each client is built on first use, because that reads the system's certificates.
pub(crate) struct Network {
    read_timeout: Duration,
    proxy: Option<Proxy>,
    root_certificates: Vec<Certificate>,
    dns_lookup: DnsLookup,
    unrestricted_client: OnceLock<Result<Client, ProviderError>>,
    public_only_client: OnceLock<Result<Client, ProviderError>>,
}

impl Network {
    /// Appends a message to `errors` for each invalid option.
    pub(crate) fn new(options: NetworkOptions, errors: &mut Vec<String>) -> Self {
        let proxy = options.proxy.as_deref().and_then(parse_proxy);
        if options.proxy.is_some() && proxy.is_none() {
            errors.push("the proxy (AI_PROXY_URL) must be like `http://proxy.example:3128`".to_owned());
        }
        let mut root_certificates = Vec::new();
        if let Some(pem_bundle) = &options.root_certificates {
            root_certificates = Certificate::from_pem_bundle(pem_bundle).unwrap_or_default();
            if root_certificates.is_empty() {
                errors.push("the root certificates (AI_CA_FILE) contain no certificate in PEM format".to_owned());
            }
        }
        Self {
            read_timeout: options.read_timeout.unwrap_or(DEFAULT_READ_TIMEOUT).min(MAX_READ_TIMEOUT),
            proxy,
            root_certificates,
            dns_lookup: options.dns_lookup.unwrap_or_else(|| Arc::new(|host| Box::pin(resolve_with_system(host)))),
            unrestricted_client: OnceLock::new(),
            public_only_client: OnceLock::new(),
        }
    }

    pub(super) fn read_timeout(&self) -> Duration {
        self.read_timeout
    }

    /// A client for requests to `url` that enforces `policy`.
    pub(super) async fn get_client(&self, url: &Url, policy: AddressPolicy) -> Result<&Client, ProviderError> {
        if policy == AddressPolicy::Any {
            return self.get_or_build_client(AddressPolicy::Any);
        }
        if self.proxy.is_some() {
            // The proxy resolves the name itself, so the only possible check is a separate lookup beforehand.
            self.check_public_url(url).await?;
            return self.get_or_build_client(AddressPolicy::Any);
        }
        // This client's resolver checks the addresses that it connects to, but an IP literal bypasses the resolver.
        check_host_literal(url)?;
        self.get_or_build_client(AddressPolicy::PublicOnly)
    }

    /// Checks that `url` currently resolves only to public addresses.
    pub(super) async fn check_public_url(&self, url: &Url) -> Result<(), ProviderError> {
        check_host_literal(url)?;
        let Some(domain) = url.domain() else { return Ok(()) };
        let resolver = Resolver { dns_lookup: self.dns_lookup.clone(), policy: AddressPolicy::PublicOnly };
        match timeout(CONNECT_TIMEOUT, resolver.resolve_addresses(domain.to_owned())).await {
            Ok(addresses) => addresses.map(drop),
            Err(_) => Err(build_unreachable_error("the DNS lookup timed out")),
        }
    }

    fn get_or_build_client(&self, policy: AddressPolicy) -> Result<&Client, ProviderError> {
        let client = match policy {
            AddressPolicy::Any => &self.unrestricted_client,
            AddressPolicy::PublicOnly => &self.public_only_client,
        };
        client.get_or_init(|| self.build_client(policy)).as_ref().map_err(Clone::clone)
    }

    fn build_client(&self, policy: AddressPolicy) -> Result<Client, ProviderError> {
        let mut builder = Client::builder()
            .user_agent(concat!("ai-runtime/", env!("CARGO_PKG_VERSION")))
            // A redirect would send the API key and the conversation to a URL that nobody configured.
            .redirect(redirect::Policy::none())
            // HTTP/2 would multiplex all chats on one connection, which vendors limit to about 100 streams.
            .http1_only()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(self.read_timeout)
            .tls_certs_merge(self.root_certificates.clone())
            .dns_resolver(Resolver { dns_lookup: self.dns_lookup.clone(), policy });
        if policy == AddressPolicy::PublicOnly {
            builder = builder.no_proxy();
        } else if let Some(proxy) = &self.proxy {
            builder = builder.proxy(proxy.clone());
        }
        builder.build().map_err(|error| {
            ProviderError::new(format!("The HTTP client cannot be built: {}", describe_root_cause(error)))
        })
    }
}

fn parse_proxy(url: &str) -> Option<Proxy> {
    let url = url.trim();
    if url.starts_with("http") { Proxy::all(url).ok() } else { None }
}

#[derive(Clone)]
struct Resolver {
    dns_lookup: DnsLookup,
    policy: AddressPolicy,
}

impl Resolver {
    async fn resolve_addresses(self, domain: String) -> Result<Vec<IpAddr>, ProviderError> {
        let addresses = (self.dns_lookup)(domain).await.map_err(|error| build_unreachable_error(&error.to_string()))?;
        self.policy.check_addresses(&addresses)?;
        Ok(addresses)
    }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let lookup = self.clone().resolve_addresses(name.as_str().to_owned());
        Box::pin(async {
            let socket_addresses = lookup.await?.into_iter().map(|address| SocketAddr::new(address, 0));
            Ok(Box::new(socket_addresses) as Addrs)
        })
    }
}

async fn resolve_with_system(host: String) -> io::Result<Vec<IpAddr>> {
    let socket_addresses = tokio::net::lookup_host((host, 0)).await?;
    Ok(socket_addresses.map(|address| address.ip()).collect())
}

fn build_unreachable_error(reason: &str) -> ProviderError {
    ProviderError::with_kind(ProviderErrorKind::Unreachable, format!("The provider cannot be reached: {reason}"))
}

/// Converts the error of a request that received no response. Unwraps the resolver's error, if that is a source.
pub(super) fn convert_send_error(error: reqwest::Error, read_timeout: Duration) -> ProviderError {
    if is_read_timeout(&error) {
        return ProviderError::from_read_timeout(read_timeout);
    }
    let resolver_error = iterate_sources(&error).find_map(|source| source.downcast_ref::<ProviderError>()).cloned();
    resolver_error.unwrap_or_else(|| build_unreachable_error(&describe_root_cause(error)))
}

/// Excludes the connect timeout and the operating system's `ETIMEDOUT`, which are retried as connection failures.
pub(super) fn is_read_timeout(error: &reqwest::Error) -> bool {
    error.is_timeout() && !error.is_connect() && !iterate_sources(error).any(|source| source.is::<io::Error>())
}

/// The message of the innermost source. It omits the URL, which can contain credentials.
pub(super) fn describe_root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    iterate_sources(&error).last().map_or_else(|| error.to_string(), ToString::to_string)
}

fn iterate_sources(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    iter::successors(error.source(), |&source| source.source())
}
