//! Fills [`Settings`] from a part of the user's own config, as nested maps and lists.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::values::Settings;

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut found = Vec::new();
        Collect { key: "sequence".to_owned(), found: &mut found }.deserialize(from)?;
        Ok(found.into_iter().fold(Settings::new(), |settings, (key, text)| settings.set(&key, text)))
    }
}

/// Adds each value under `key` to `found`, as text under its whole key.
struct Collect<'a> {
    key: String,
    found: &'a mut Vec<(String, String)>,
}

impl<'de> DeserializeSeed<'de> for Collect<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! as_text {
    ($($visit:ident $type:ty,)*) => {$(
        fn $visit<E: Error>(self, value: $type) -> Result<(), E> {
            self.found.push((self.key, value.to_string()));
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Collect<'_> {
    type Value = ();

    as_text! {
        visit_str &str, visit_bool bool, visit_i64 i64, visit_u64 u64, visit_i128 i128, visit_u128 u128, visit_f64 f64,
    }

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("settings: text, numbers, lists or sections")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.visit_str("")
    }

    fn visit_none<E: Error>(self) -> Result<(), E> {
        self.visit_str("")
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let mut index = 0;
        while items.next_element_seed(Collect { key: format!("{}[{index}]", self.key), found: self.found })?.is_some() {
            index += 1;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let before = self.found.len();
        while let Some(name) = fields.next_key::<String>()? {
            fields.next_value_seed(Collect { key: format!("{}.{name}", self.key), found: self.found })?;
        }
        // An empty section still names its module.
        if self.found.len() == before { self.visit_str("") } else { Ok(()) }
    }
}
