//! The modules that a caller may see and use.

use axum::extract::Request;

/// One name, or a start of names that ends in `/`. Empty for every module.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope(pub(crate) String);

impl Scope {
    /// That of the request's token, which `routes` has put there.
    pub(crate) fn of(request: &Request) -> Self {
        request.extensions().get::<Self>().cloned().unwrap_or_default()
    }

    pub(crate) fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn holds(&self, name: &str) -> bool {
        self.is_all() || if self.0.ends_with('/') { name.starts_with(&self.0) } else { name == self.0 }
    }
}
