//! Bytes to text with `\n` line ends.

use super::Fault;

/// Bytes that are not UTF-8 become U+FFFD. GBK and Latin-1 can't be told apart, so they are
/// forgiven in comments and in others' keys, and refused only in a value that is used.
pub(super) fn decode(bytes: &[u8]) -> Result<String, Fault> {
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    // Files joined with `cat` have a byte-order mark at each seam, and DOS ends one with Ctrl-Z.
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    match text.split_once('\0') {
        Some((before, _)) => {
            Err(Fault::new(before.matches('\n').count() + 1, "it holds a NUL byte; save the file as UTF-8 text"))
        }
        None => Ok(text.to_owned()),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let (pairs, rest) = bytes.as_chunks();
    // Half a unit is a file cut short; a lone surrogate decodes to U+FFFD.
    let units = pairs.iter().map(|pair| unit(*pair)).chain(rest.iter().map(|_| 0xd800));
    char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}
