use std::fmt;
use std::path::PathBuf;

use crate::property::Property;

/// One call on the loader.
#[derive(Clone)]
pub(crate) enum Source {
    File(PathBuf),
    Variables(Vec<Property>),
    Code(Property),
}

/// Shows no value, since any may be a secret.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => f.debug_tuple("File").field(path).finish(),
            Self::Variables(_) => f.write_str("Variables"),
            Self::Code(property) => f.debug_tuple("Code").field(&property.key).finish(),
        }
    }
}
