//! [`Server`]: the choices that a user has.

use std::fmt;
use std::sync::Arc;

use axum::Router;
use sequence_core::report::Finding;
use sequence_core::{Error, ErrorKind, Result, Sequence};
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::access::Token;
use crate::app::App;
use crate::tokens::Known;
use crate::{net, routes};

/// The routes, to `nest` or `merge` in an axum application. The same as `Server::new(sequence).into_router()`.
///
/// They ask for no token, and answer only to `localhost` and loopback addresses in `Host`. That keeps web pages
/// out, but no other client: off loopback, use [`Server::with_token`] or the application's own authentication.
pub fn router(sequence: Sequence) -> Router {
    Server::new(sequence).into_router()
}

/// The routes on one [`Sequence`], and who may call them.
#[must_use]
pub struct Server(App);

impl Server {
    /// A server with no token.
    ///
    /// Its callers choose the names of modules and keys, so this calls [`Sequence::distrust_names`], which
    /// also holds for the application's own clones of the handle.
    pub fn new(sequence: Sequence) -> Self {
        sequence.distrust_names();
        Self(App::new(sequence))
    }

    /// Demands a token on every route but the two probes: this one, or one that `sequence token add` has stored.
    /// This one may draw, read and see the metrics. `Host` is then not checked.
    pub fn with_token(self, token: Token) -> Self {
        self.with_tokens(watch::channel(vec![token]).1)
    }

    /// As [`with_token`](Self::with_token), with several that can be replaced while the server runs.
    pub fn with_tokens(mut self, tokens: watch::Receiver<Vec<Token>>) -> Self {
        self.0.access.tokens = Some(tokens);
        self
    }

    /// Demands a token, even if the server has none of its own. `Host` is then not checked.
    pub fn require_token(mut self) -> Self {
        self.0.access.requires_token = true;
        self
    }

    /// Looks for stored tokens in another handle's store, for a backend that is no store.
    #[doc(hidden)]
    pub fn with_tokens_in(mut self, store: Sequence) -> Self {
        self.0.known = Known::new(store);
        self
    }

    /// Also answers to this name in `Host`, on any port. For an application that authenticates callers itself.
    pub fn with_host(mut self, name: impl Into<String>) -> Self {
        self.0.access.hosts.push(name.into());
        self
    }

    /// Sets what the page calls the backend, such as `redis`.
    pub fn with_backend_name(mut self, name: impl Into<String>) -> Self {
        self.0.backend_name = Some(name.into());
        self
    }

    /// Adds Prometheus text to `/metrics`, such as that of the application's recorder.
    pub fn with_metrics(mut self, render: impl Fn() -> String + Send + Sync + 'static) -> Self {
        self.0.more_metrics = Some(Box::new(render));
        self
    }

    /// Adds findings to the page, for what this handle's `doctor` can't see. Each hides a passed check of its name.
    pub fn with_findings(mut self, findings: impl IntoIterator<Item = Finding>) -> Self {
        self.0.more_findings.extend(findings);
        self
    }

    /// The routes, with no fallback. Limits on headers and connections are left to whoever serves them.
    pub fn into_router(self) -> Router {
        routes::all(Arc::new(self.0))
    }

    /// Serves HTTP/1 until `stop` resolves, and then finishes the calls in flight. The sequence stays open.
    ///
    /// # Errors
    ///
    /// [`Config`](ErrorKind::Config), before any connection is accepted, if `listener` is off loopback and
    /// there is no token.
    pub async fn serve(mut self, listener: TcpListener, stop: impl Future<Output = ()>) -> Result<()> {
        let is_loopback = listener.local_addr().is_ok_and(|address| address.ip().to_canonical().is_loopback());
        if !is_loopback && !self.0.access.needs_token() {
            let message = "anyone who can reach this address could draw numbers; give a token, or listen on loopback";
            return Err(Error::new(ErrorKind::Config, message));
        }
        self.0.access.is_listening = true;
        net::serve(listener, self.into_router().fallback(routes::not_found), net::Limits::STATED, stop).await;
        Ok(())
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("token", &self.0.access.needs_token().then_some(format_args!("***")))
            .field("hosts", &self.0.access.hosts)
            .finish_non_exhaustive()
    }
}
