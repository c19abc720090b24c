//! How near a text comes to a format that can't have printed it.

use super::Template;
use super::cut::cut;

impl Template {
    /// Whether `serial` has the format's shape, and how many bytes of the format's own text it has. Greater is nearer.
    pub(crate) fn nearness(&self, module: &str, serial: &str) -> (bool, usize) {
        let texts = self.layout.pieces.iter().filter_map(|piece| piece.text(module));
        (cut(&self.layout, module, serial).is_ok(), texts.filter(|text| serial.contains(text)).map(str::len).sum())
    }
}
