//! What may be shown of a value.

use super::key::squash;

const MASK: &str = "***";

/// `text`, the value of `key`, with every secret in it masked.
pub(super) fn shown(key: &str, text: &str, is_secret: bool) -> String {
    let name = squash(key.rsplit('.').next().unwrap_or(key));
    // An address is worth seeing even when its type is `Secret`.
    let is_address = name.ends_with("url") && has_scheme(text.trim());
    // Not every config type marks its passwords.
    let sounds_secret = ["password", "secret", "token"].iter().any(|word| name.ends_with(word));
    if sounds_secret || (is_secret && !is_address) { MASK.to_owned() } else { without_passwords(text, is_secret) }
}

fn has_scheme(text: &str) -> bool {
    text.split_once("://")
        .is_some_and(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphabetic() || "+:".contains(c)))
}

/// Works on text, not on a parsed URL: a password that makes the URL invalid must not show either.
fn without_passwords(text: &str, is_secret: bool) -> String {
    let start = text.find("://").map_or(0, |at| at + 3);
    let lower = text.to_ascii_lowercase();
    let parameter = ["password=", "password =", "pass="].iter().filter_map(|name| Some(lower.find(name)? + name.len()));
    let query = text.find('?').filter(|_| is_secret).map(|at| at + 1);
    let (head, tail) = text.split_at(parameter.chain(query).min().unwrap_or(text.len()));
    if tail.contains('@') || head.len() < start {
        return MASK.to_owned();
    }
    let tail = if tail.is_empty() { "" } else { MASK };
    let Some((login, host)) = head[start..].rsplit_once('@') else {
        return if is_secret && !has_only_ports(&head[start..]) { MASK.to_owned() } else { format!("{head}{tail}") };
    };
    let scheme = &head[..start];
    match login.split_once(':') {
        // With no scheme, braces mean a template, as in `{seq:4}@shop`.
        _ if start == 0 && (!login.contains(':') || login.contains("{seq")) => format!("{head}{tail}"),
        Some((user, _)) => format!("{scheme}{user}:{MASK}@{host}{tail}"),
        None => format!("{scheme}{MASK}@{host}{tail}"),
    }
}

/// Whether each colon of an address leads a port, and not a password whose `@` is missing.
fn has_only_ports(address: &str) -> bool {
    let hosts = address.split(['/', '?']).next().unwrap_or_default().split(',');
    let mut ports = hosts.filter_map(|host| host.rsplit(']').next()?.split_once(':'));
    ports.all(|(_, port)| port.parse::<u16>().is_ok())
}

/// A key quoted for a message. In YAML's `{password:text}` the value has run into the key.
pub(super) fn quoted_key(key: &str) -> String {
    match key.find([':', '=', '"', '\'']) {
        Some(at) => quoted(&format!("{}…", &key[..=at])),
        None => quoted(key),
    }
}

/// `text` quoted for a message, and cut short if it is long.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((at, _)) => format!("{:?}…", &text[..at]),
        None => format!("{text:?}"),
    }
}
