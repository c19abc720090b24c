//! Writes names, numbers and commands so that a person reads what is really there.

use maud::{Markup, html};

/// Unicode counts these as letters or signs, though they show nothing.
const BLANKS: [char; 5] = ['\u{115f}', '\u{1160}', '\u{2800}', '\u{3164}', '\u{ffa0}'];

/// Users' text. A character that shows nothing, or turns the text round, is written as `\u{202e}`.
pub(super) fn visible(text: &str) -> Markup {
    html! { bdi { @for (c, is_hidden) in characters(text) { @if is_hidden { mark { (c.escape_unicode()) } } @else { (c) } } } }
}

/// Each character, and whether a reader would miss it.
fn characters(text: &str) -> impl Iterator<Item = (char, bool)> {
    text.char_indices().map(|(at, c)| {
        let is_hidden = match c {
            ' ' => at == 0 || at + 1 == text.len(),
            _ if c.is_ascii() => c.is_control(),
            _ if at == 0 => c.escape_debug().len() > 1,
            // After a letter, Rust leaves an accent as it is, and still escapes what does not print.
            _ => format!("a{c}").escape_debug().count() > 2,
        };
        (c, is_hidden || BLANKS.contains(&c))
    })
}

/// A name as one word of a shell command.
pub(super) fn quoted(name: &str) -> String {
    if name.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:".contains(c)) {
        return name.to_owned();
    }
    let inside = |(c, is_hidden)| match c {
        '\'' => r"'\''".to_owned(),
        _ if is_hidden && c != ' ' => format!(r"'$'\U{:08x}''", c as u32),
        _ => c.to_string(),
    };
    format!("'{}'", String::from_iter(characters(name).map(inside)))
}

/// Messages put commands between backticks.
pub(super) fn with_code(text: &str) -> Markup {
    html! { @for (place, part) in text.split('`').enumerate() { @if place % 2 == 1 { code { (part) } } @else { (part) } } }
}

/// With commas between the thousands.
pub(super) fn grouped(number: i64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
