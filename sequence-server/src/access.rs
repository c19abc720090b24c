//! Who may call.
//!
//! With a token, whoever has it. Without, whoever can reach the port, except a web page. A page of another origin
//! can't send JSON or read an answer, since nothing here allows CORS. One whose own name was made to resolve to this
//! machine can do both, but its browser puts that name in `Host`.

use std::fmt;
use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, HOST};
use axum::http::uri::Authority;
use axum::http::{StatusCode, Version};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sequence_core::{Error, ErrorKind, Result};
use subtle::ConstantTimeEq;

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
            _ if !token.iter().all(u8::is_ascii_graphic) => "has a space, a second line or a character outside ASCII",
            length => {
                if length < SHORTEST_GOOD_TOKEN {
                    tracing::warn!("the token is short enough to guess; make one with `openssl rand -hex 32`");
                }
                return Ok(Self(token.into()));
            }
        };
        Err(Error::new(ErrorKind::Config, format!("the token {fault}; make one with `openssl rand -hex 32`")))
    }

    fn is_in(&self, authorization: &str) -> bool {
        let is_token = |given: &[u8]| bool::from(given.ct_eq(&self.0));
        match authorization.split_once(' ').map(|(scheme, rest)| (scheme, rest.trim_start())) {
            Some((scheme, given)) if scheme.eq_ignore_ascii_case("bearer") => is_token(given.as_bytes()),
            Some((scheme, encoded)) if scheme.eq_ignore_ascii_case("basic") => {
                let user_and_password = STANDARD.decode(encoded).unwrap_or_default();
                user_and_password.splitn(2, |byte| *byte == b':').nth(1).is_some_and(is_token)
            }
            _ => false,
        }
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

#[derive(Debug, Default)]
pub(crate) struct Access {
    pub(crate) token: Option<Token>,
    /// The names allowed in `Host` besides loopback's.
    pub(crate) hosts: Vec<String>,
    /// Whether requests come off our own connections. An application may hand a router requests that it made up.
    pub(crate) is_listening: bool,
}

impl Access {
    pub(crate) fn check_token(&self, request: &Request) -> Result<(), Problem> {
        let Some(token) = &self.token else { return Ok(()) };
        let detail = match request.headers().get(AUTHORIZATION) {
            Some(given) if given.to_str().is_ok_and(|given| token.is_in(given)) => return Ok(()),
            Some(_) => "the token is wrong; send the server's as `Authorization: Bearer`, or as the password of Basic",
            None => "this server needs a token; send it as `Authorization: Bearer`, or as the password of Basic",
        };
        Err(Problem::new(StatusCode::UNAUTHORIZED, "Unauthorized", detail))
    }

    pub(crate) fn check_host(&self, request: &Request) -> Result<(), Problem> {
        let hosts = request.headers().get_all(HOST).iter().count();
        if self.is_listening && request.version() == Version::HTTP_11 && hosts != 1 {
            return Err(Problem::bad_input("HTTP/1.1 needs exactly one Host header; send this server's name in it"));
        }
        // HTTP/2 has the name in the URI. A request with neither comes from no browser.
        let in_uri = request.uri().authority().map(|authority| authority.as_str().as_bytes());
        let in_header = request.headers().get(HOST).map(|host| host.as_bytes());
        if self.token.is_some() || in_uri.into_iter().chain(in_header).all(|authority| self.is_own(authority)) {
            return Ok(());
        }
        let detail = "with no token, this server answers only to localhost and loopback addresses in Host; \
                      call it by one of those, or give it a token";
        Err(Problem::new(StatusCode::FORBIDDEN, "Forbidden", detail))
    }

    fn is_own(&self, authority: &[u8]) -> bool {
        let Ok(authority) = Authority::try_from(authority) else { return false };
        let host = authority.host();
        host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
            || host.eq_ignore_ascii_case("localhost")
            || self.hosts.iter().any(|own| host.eq_ignore_ascii_case(own))
    }
}
