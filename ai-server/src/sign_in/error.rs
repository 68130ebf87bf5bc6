use std::{error::Error, fmt};

/// A sign-in configuration that is insecure or invalid.
#[derive(Debug, Clone)]
pub struct SetupError(pub(super) String);

impl fmt::Display for SetupError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Error for SetupError {}

/// The reason why a token was rejected. Its `Display` text is sent to the client.
#[derive(Debug)]
#[cfg_attr(not(feature = "jwt"), expect(dead_code, reason = "only JWT verification reports a specific cause"))]
pub(super) enum TokenError {
    Invalid,
    Expired,
    NotYetValid,
    WrongAudience,
    WrongIssuer,
    MissingClaim(String),
    DisallowedAlgorithm(String),
    UnknownKey,
    KeysUnavailable,
}

impl fmt::Display for TokenError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid => formatter.write_str("The token is not valid"),
            Self::Expired => formatter.write_str("The token has expired"),
            Self::NotYetValid => formatter.write_str("The token is not valid yet"),
            Self::WrongAudience => formatter.write_str("The token is for another audience"),
            Self::WrongIssuer => formatter.write_str("The token is from another issuer"),
            Self::MissingClaim(name) => write!(formatter, "The token lacks the claim `{name}`"),
            Self::DisallowedAlgorithm(name) => {
                write!(formatter, "The token is signed by {name}, which is not accepted")
            }
            Self::UnknownKey => formatter.write_str("The token is signed by an unknown key"),
            Self::KeysUnavailable => formatter.write_str("The keys that tokens are checked by cannot be fetched"),
        }
    }
}

impl Error for TokenError {}
