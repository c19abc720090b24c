//! Turns text into the types that a config asks for.

use std::fmt;

use serde::de::value::{SeqDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, Visitor};

use super::key::squash;
use super::origin::Origin;
use super::shape::{self, Shape};
use super::tree::{Leaf, Node};
use super::{duration, mask};
use crate::{Error, ErrorKind};

pub(super) fn read<T: DeserializeOwned>(node: &Node<'_>, key: &str) -> crate::Result<T> {
    let value = Value::new(node, key.to_owned());
    value.give(std::marker::PhantomData).map_err(|fault| Error::new(ErrorKind::Config, fault.to_string()))
}

#[derive(Debug)]
enum Fault {
    /// The cause alone; the nearest value adds its key and origin.
    Cause(String),
    Missing(&'static str),
    Placed(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cause(text) | Self::Placed(text) => f.write_str(text),
            Self::Missing(field) => write!(f, "{field} is not set"),
        }
    }
}

impl std::error::Error for Fault {}

/// Serde's own messages quote the value, which may be a secret.
impl de::Error for Fault {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::Cause(cause.to_string())
    }

    fn invalid_type(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::Cause(format!("expected {expected}"))
    }

    fn invalid_value(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::Cause(format!("expected {expected}"))
    }

    fn unknown_variant(_: &str, variants: &'static [&'static str]) -> Self {
        Self::Cause(format!("expected one of {}", variants.join(", ")))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Missing(field)
    }
}

#[derive(Clone)]
struct Value<'a> {
    key: String,
    held: Held<'a>,
}

#[derive(Clone, Copy)]
enum Held<'a> {
    /// Held by value, since an item of a comma-separated list has no node.
    Leaf(Leaf<'a>),
    Branch(&'a Node<'a>),
}

impl<'a> Value<'a> {
    fn new(node: &'a Node<'a>, key: String) -> Self {
        Self { key, held: if let Node::Leaf(leaf) = node { Held::Leaf(*leaf) } else { Held::Branch(node) } }
    }

    fn give<'de, S: DeserializeSeed<'de>>(&self, seed: S) -> Result<S::Value, Fault> {
        let key = self.key.escape_debug();
        seed.deserialize(self).map_err(|fault| match (fault, self.held) {
            (Fault::Placed(text), _) => Fault::Placed(text),
            (Fault::Missing(field), _) => {
                Fault::Placed(format!("{key}.{field} is not set, and has no default; set it"))
            }
            (Fault::Cause(cause), Held::Leaf(Leaf { text, origin, shape })) => {
                let shown = mask::shown(&self.key, text, shape == Shape::Secret);
                let cause = if shown == text || text.is_empty() { cause } else { cause.replace(text, &shown) };
                Fault::Placed(format!("{key} is {} ({origin}): {cause}", mask::quoted(&shown)))
            }
            (Fault::Cause(cause), Held::Branch(node)) => Fault::Placed(match first_origin(node) {
                Some(origin) => format!("{key} ({origin}): {cause}"),
                None => format!("{key}: {cause}"),
            }),
        })
    }

    fn text(&self) -> Result<&'a str, Fault> {
        match self.held {
            Held::Leaf(leaf) => Ok(leaf.text),
            Held::Branch(_) => Err(Fault::custom("expected one value, not a list or a section")),
        }
    }

    fn parse<T: std::str::FromStr>(&self, expected: impl fmt::Display) -> Result<T, Fault> {
        self.text()?.trim().parse().map_err(|_| Fault::Cause(format!("expected {expected}")))
    }
}

fn first_origin<'a>(node: &Node<'a>) -> Option<&'a Origin> {
    match node {
        Node::Leaf(Leaf { origin, .. }) | Node::List(_, origin) => Some(origin),
        Node::Table(table) => table.values().find_map(|(_, node)| first_origin(node)),
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            // The type's range is seldom the setting's, so name it only when it is the cause.
            self.parse::<i128>("a whole number")?;
            visitor.$visit(self.parse(format_args!("a whole number within {} to {}", <$type>::MIN, <$type>::MAX))?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &Value<'_> {
    type Error = Fault;

    integers! {
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128, deserialize_u8 visit_u8 u8,
        deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32, deserialize_u64 visit_u64 u64,
        deserialize_u128 visit_u128 u128,
    }

    serde::forward_to_deserialize_any! { char str string bytes byte_buf identifier map }

    /// Text stays text: only the type can say that `007` is a number.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.held {
            Held::Branch(Node::Table(table)) => {
                let set = table.values().filter(|(_, node)| !node.is_unset());
                let items = set.map(|(name, node)| (name.as_str(), Value::new(node, format!("{}.{name}", self.key))));
                visitor.visit_map(Fields { items, value: None })
            }
            Held::Branch(_) => self.deserialize_seq(visitor),
            Held::Leaf(leaf) => visitor.visit_str(leaf.text),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.text()?.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => visitor.visit_bool(true),
            "false" | "no" | "off" | "0" => visitor.visit_bool(false),
            _ => Err(Fault::custom("expected true or false")),
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_f32(self.parse("a number")?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_f64(self.parse("a number")?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.held {
            Held::Branch(node) if node.is_unset() => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let items: Vec<_> = match self.held {
            Held::Leaf(leaf) => (leaf.text.split(',').map(str::trim).filter(|text| !text.is_empty()))
                .map(|text| Value { key: self.key.clone(), held: Held::Leaf(Leaf { text, ..leaf }) })
                .collect(),
            Held::Branch(Node::List(items, _)) => (items.iter().filter(|(_, node)| !node.is_unset()))
                .map(|(index, node)| Value::new(node, format!("{}[{index}]", self.key)))
                .collect(),
            Held::Branch(_) => return Err(Fault::custom("expected a list")),
        };
        let mut items = Items(items.into_iter());
        let list = visitor.visit_seq(&mut items)?;
        if items.0.len() > 0 { Err(Fault::custom("the list has too many items")) } else { Ok(list) }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, name: &str, fields: &[&str], visitor: V) -> Result<V::Value, Fault> {
        if !shape::is_duration(name, fields) {
            return self.deserialize_any(visitor);
        }
        let duration = duration::parse::<Fault>(self.text()?)?;
        visitor.visit_seq(SeqDeserializer::new([duration.as_secs(), duration.subsec_nanos().into()].into_iter()))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let text = self.text()?.trim();
        let variant = variants.iter().find(|variant| squash(variant) == squash(text));
        visitor.visit_enum(StrDeserializer::new(variant.unwrap_or(&text)))
    }
}

struct Fields<'a, I> {
    items: I,
    value: Option<Value<'a>>,
}

impl<'de, 'a, I: Iterator<Item = (&'a str, Value<'a>)>> de::MapAccess<'de> for Fields<'a, I> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Fault> {
        let Some((text, value)) = self.items.next() else { return Ok(None) };
        self.value = Some(value);
        let name = Held::Leaf(Leaf { text, origin: &Origin::Code, shape: Shape::Text });
        seed.deserialize(&Value { key: String::new(), held: name }).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Fault> {
        self.value.take().ok_or_else(|| Fault::custom("a value was read before its key"))?.give(seed)
    }
}

struct Items<'a>(std::vec::IntoIter<Value<'a>>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Fault;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Fault> {
        self.0.next().map(|value| value.give(seed)).transpose()
    }
}
