//! Who may call.
//!
//! With a token, whoever has it. Without, whoever can reach the port, except a web page. A page of another origin
//! can't send JSON or read an answer, since nothing here allows CORS. One whose own name was made to resolve to this
//! machine can do both, but its browser puts that name in `Host`.

use std::borrow::Cow;
use std::fmt;
use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header::HOST;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Version};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sequence_core::{Error, ErrorKind, Result};
use subtle::ConstantTimeEq;
use tokio::sync::watch;

use crate::limits::{LONGEST_TOKEN, SHORTEST_GOOD_TOKEN};
use crate::problem::Problem;

/// The secret that callers send as `Authorization: Bearer`, or as the password of Basic. It prints as `***`.
#[derive(Clone)]
pub struct Token(Box<[u8]>);

impl Token {
    /// A token from `text`, without the white space round it. One that is short enough to guess logs a warning.
    ///
    /// # Errors
    ///
    /// [`Config`](ErrorKind::Config) unless it is 1 to 1,024 ASCII letters, digits and signs.
    pub fn new(text: &str) -> Result<Self> {
        let token = text.trim().as_bytes();
        let fault = match token.len() {
            0 => "is empty",
            length if length > LONGEST_TOKEN => "is longer than 1,024 bytes",
            _ if !token.iter().all(u8::is_ascii_graphic) => "has a space, a line break or a character outside ASCII",
            length => {
                if length < SHORTEST_GOOD_TOKEN {
                    tracing::warn!("the token is short enough to guess; make one with `openssl rand -hex 32`");
                }
                return Ok(Self(token.into()));
            }
        };
        Err(Error::new(ErrorKind::Config, format!("the token {fault}; make one with `openssl rand -hex 32`")))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

#[derive(Debug, Default)]
pub(crate) struct Access {
    /// The server's own, as opposed to those that the store keeps.
    pub(crate) tokens: Option<watch::Receiver<Vec<Token>>>,
    pub(crate) requires_token: bool,
    /// The names allowed in `Host` besides loopback's.
    pub(crate) hosts: Vec<String>,
    /// Whether requests come off our own connections. An application may hand a router requests that it made up.
    pub(crate) is_listening: bool,
}

pub(crate) fn token_in(authorization: &HeaderValue) -> Option<Cow<'_, [u8]>> {
    let (scheme, rest) = authorization.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("basic") {
        let user_and_password = STANDARD.decode(rest.trim_start()).ok()?;
        return Some(user_and_password.splitn(2, |byte| *byte == b':').nth(1)?.to_vec().into());
    }
    scheme.eq_ignore_ascii_case("bearer").then(|| rest.trim_start().as_bytes().into())
}

impl Access {
    pub(crate) fn needs_token(&self) -> bool {
        self.tokens.is_some() || self.requires_token
    }

    pub(crate) fn is_own_token(&self, given: &[u8]) -> bool {
        let is_among = |tokens: &[Token]| tokens.iter().any(|token| bool::from(given.ct_eq(&token.0)));
        self.tokens.as_ref().is_some_and(|tokens| is_among(&tokens.borrow()))
    }

    pub(crate) fn check_host(&self, request: &Request) -> Result<(), Problem> {
        let hosts = request.headers().get_all(HOST).iter().count();
        if self.is_listening && request.version() == Version::HTTP_11 && hosts != 1 {
            return Err(Problem::bad_input("HTTP/1.1 needs exactly one Host header; send this server's name in it"));
        }
        // HTTP/2 has the name in the URI. A request with neither comes from no browser.
        let in_uri = request.uri().authority().map(|authority| authority.as_str().as_bytes());
        let in_header = request.headers().get(HOST).map(|host| host.as_bytes());
        if self.needs_token() || in_uri.into_iter().chain(in_header).all(|authority| self.is_own(authority)) {
            return Ok(());
        }
        let detail = "with no token, this server answers only to localhost and loopback addresses in Host; \
                      call it by one of those, or give it a token";
        Err(Problem::forbidden(detail))
    }

    fn is_own(&self, authority: &[u8]) -> bool {
        let Ok(authority) = Authority::try_from(authority) else { return false };
        let host = authority.host();
        host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
            || host.eq_ignore_ascii_case("localhost")
            || self.hosts.iter().any(|own| host.eq_ignore_ascii_case(own))
    }
}
