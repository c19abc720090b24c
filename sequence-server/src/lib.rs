//! Serial numbers over HTTP: the routes of `sequence serve`, for a server of their own or an axum application.
//!
//! | Route | |
//! |---|---|
//! | `POST /v1/serials`, `/v1/values`, `/v1/voids` | Draw, or void |
//! | `GET /v1/peek`, `/v1/parse`, `/v1/status`, `/v1/history`, `/v1/explain` | Read; no `GET` draws |
//! | `/v1/modules`, `/v1/tokens` | Definitions, and stored tokens |
//! | `GET /healthz`, `/readyz` | Probes, which need no token |
//! | `GET /metrics`, `/openapi.json`, `/` | Prometheus text, the API's description, and a page for whoever is on call |
//!
//! [`router`] gives them with no token. [`Server`] adds one, and can [listen](Server::serve) by itself.
//!
//! ```
//! use sequence_core::{Context, Sequence, testing::MemoryStore};
//! use sequence_server::{Server, Token};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> sequence_core::Result<()> {
//! let sequence = Sequence::from_store(MemoryStore::new(), &Context::new()).await?;
//! let numbers = Server::new(sequence).with_token(Token::new("read-this-from-a-secret-store")?);
//! let app: axum::Router = axum::Router::new().nest("/numbers", numbers.into_router());
//! assert!(app.has_routes());
//! # Ok(())
//! # }
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod access;
mod api;
mod app;
mod latest;
mod limits;
mod net;
mod page;
mod problem;
mod routes;
mod scope;
mod server;
mod telemetry;
mod tokens;
mod trouble;

pub use crate::access::Token;
pub use crate::server::{Server, router};

/// For the command. Any release may change it.
#[doc(hidden)]
pub mod __private {
    pub use crate::tokens::{Grant, Holder, Right};
}

/// Locks a mutex whose data stays whole even if a holder panicked.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
