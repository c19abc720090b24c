//! The page's state, which is all in its query string. Links are relative, so the page works under any path.

use maud::{Markup, html};
use serde::Deserialize;

use super::text::visible;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PageQuery {
    /// The search.
    pub(super) prefix: String,
    /// The first name of the list.
    pub(super) from: String,
    /// The module whose own page this is.
    pub(super) name: String,
    /// With `period` and `cursor`: which page of which counter's history.
    pub(super) kind: String,
    pub(super) period: Option<String>,
    pub(super) cursor: Option<String>,
    /// With `module`: what to explain.
    pub(super) serial: String,
    pub(super) module: String,
    /// Whether the script asks, which needs only the parts that it keeps up to date.
    pub(super) live: bool,
}

pub(super) fn link(parameters: &[(&str, &str)], section: &str) -> String {
    format!("?{}#{section}", serde_urlencoded::to_string(parameters).unwrap_or_default())
}

/// A name that leads to its own page.
pub(super) fn module_link(name: &str) -> Markup {
    html! { a href=(link(&[("name", name)], "module")) { (visible(name)) } }
}
