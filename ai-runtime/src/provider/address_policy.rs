//! Keeps tenants' base URLs out of the host's private network.

use std::net::{IpAddr, Ipv4Addr};

use reqwest::Url;
use url::Host;

use super::{ProviderError, ProviderErrorKind};

/// The addresses that a base URL may resolve to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum AddressPolicy {
    Any,
    PublicOnly,
}

impl AddressPolicy {
    pub(super) fn check_addresses(self, addresses: &[IpAddr]) -> Result<(), ProviderError> {
        let is_allowed = self == Self::Any || addresses.iter().copied().all(is_public_address);
        is_allowed.ok_or_else(build_private_address_error)
    }
}

/// Rejects a private IP address or a `localhost` name in `url`, without a DNS lookup.
pub(super) fn check_host_literal(url: &Url) -> Result<(), ProviderError> {
    let is_public = match url.host() {
        Some(Host::Ipv4(address)) => is_public_address(address.into()),
        Some(Host::Ipv6(address)) => is_public_address(address.into()),
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() != Some("localhost"),
        None => false,
    };
    is_public.ok_or_else(build_private_address_error)
}

fn is_public_address(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..128, ..]
                | [169, 254, ..]
                | [172, 16..32, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18 | 19, ..]
                // Azure's platform services, reachable from every Azure VM.
                | [168, 63, 129, 16]
        ),
        IpAddr::V6(address) => match address.segments() {
            // NAT64, 6to4 and Teredo addresses embed an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public_address(Ipv4Addr::from_bits(address.to_bits() as u32).into()),
            [0x2002, ..] | [0x2001, 0, ..] => false,
            [first_segment, ..] => (0x2000..0x4000).contains(&first_segment),
        },
    }
}

fn build_private_address_error() -> ProviderError {
    let message = "`baseUrl` leads to a private or loopback address, which the host has not allowed";
    ProviderError::with_kind(ProviderErrorKind::PrivateAddress, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_classified_in_every_notation() {
        let is_allowed = |host: &str| check_host_literal(&Url::parse(&format!("http://{host}/v1")).unwrap()).is_ok();
        let private_hosts = "127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 \
                       169.254.1.1 100.64.0.1 198.18.0.1 255.255.255.255 LOCALHOST localhost. a.localhost [::1] [::] \
                       [::ffff:10.0.0.1] [::10.0.0.1] [fd00::1] [fe80::1] [64:ff9b::10.0.0.1] [2002:a00:1::]";
        assert_eq!(private_hosts.split_whitespace().filter(|host| is_allowed(host)).collect::<Vec<_>>(), [""; 0]);
        let public_hosts = "203.0.113.7 172.32.0.1 100.128.0.1 [2001:db8::1] [64:ff9b::203.0.113.7] localhost.example";
        assert_eq!(public_hosts.split_whitespace().filter(|host| !is_allowed(host)).collect::<Vec<_>>(), [""; 0]);
    }
}
