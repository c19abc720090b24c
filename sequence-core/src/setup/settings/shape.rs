//! Asks a `Deserialize` type what it expects at a path, with no value at hand.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

/// One step down into a config type.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    Field(&'static str),
    /// A map's key.
    Name(String),
    Index(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    Struct(&'static [&'static str]),
    Map,
    List,
    /// A `String` in no `Option`, for which empty text is a value.
    Text,
    Secret,
    Scalar,
    /// The type takes whatever it is given.
    Any,
}

pub(super) fn at<T: DeserializeOwned>(path: &[Step]) -> Shape {
    T::deserialize(Walk { path, optional: false }).map_or_else(|Found(shape)| shape, |_| Shape::Any)
}

/// Serde has no name for `std::time::Duration` but this.
pub(super) fn is_duration(name: &str, fields: &[&str]) -> bool {
    name == "Duration" && fields == ["secs", "nanos"]
}

/// The answer leaves as an error, which stops the type from asking for more.
#[derive(Debug)]
struct Found(Shape);

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}

impl std::error::Error for Found {}

impl de::Error for Found {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self(Shape::Any)
    }
}

#[derive(Clone, Copy)]
struct Walk<'a> {
    path: &'a [Step],
    optional: bool,
}

impl Walk<'_> {
    fn down(self) -> Self {
        Self { path: &self.path[1..], optional: false }
    }
}

macro_rules! scalars {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Found> {
            Err(Found(Shape::Scalar))
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Walk<'_> {
    type Error = Found;

    scalars! {
        deserialize_bool deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128 deserialize_f32
        deserialize_f64 deserialize_char deserialize_str deserialize_bytes deserialize_byte_buf
        deserialize_identifier
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Found> {
        Err(Found(Shape::Any))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Found> {
        Err(Found(Shape::Any))
    }

    fn deserialize_string<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Found> {
        Err(Found(if self.optional { Shape::Scalar } else { Shape::Text }))
    }

    fn deserialize_unit<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Found> {
        Err(Found(Shape::Struct(&[])))
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Found> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], _: V) -> Result<V::Value, Found> {
        Err(Found(Shape::Scalar))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        visitor.visit_some(Self { optional: true, ..self })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Found> {
        if name == "Secret" { Err(Found(Shape::Secret)) } else { visitor.visit_newtype_struct(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        if self.path.is_empty() { Err(Found(Shape::List)) } else { visitor.visit_seq(self) }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Found> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, _: usize, visitor: V) -> Result<V::Value, Found> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        if self.path.is_empty() { Err(Found(Shape::Map)) } else { visitor.visit_map(self) }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Found> {
        match self.path {
            _ if is_duration(name, fields) => Err(Found(Shape::Scalar)),
            [] => Err(Found(Shape::Struct(fields))),
            _ => visitor.visit_map(self),
        }
    }
}

impl<'de> de::MapAccess<'de> for Walk<'_> {
    type Error = Found;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Found> {
        let key = match &self.path[0] {
            Step::Field(field) => field,
            Step::Name(name) => name.as_str(),
            Step::Index(_) => "",
        };
        seed.deserialize(StrDeserializer::new(key)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Found> {
        // A type that swallows errors would otherwise ask for this key for ever.
        seed.deserialize(self.down()).and(Err(Found(Shape::Any)))
    }
}

impl<'de> de::SeqAccess<'de> for Walk<'_> {
    type Error = Found;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Found> {
        de::MapAccess::next_value_seed(self, seed).map(Some)
    }
}
