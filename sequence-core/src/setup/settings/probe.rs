//! What can be asked of a config type when only its registration is at hand.

use serde::de::DeserializeOwned;

use super::de;
use super::shape::{self, Shape, Step};
use super::tree::Node;
use crate::Result;

/// Stands for a config type in a registration.
pub(crate) type Probe = fn() -> ConfigType;

#[derive(Clone, Copy)]
pub(crate) struct ConfigType {
    /// What the type expects at a path.
    pub(super) shape: fn(&[Step]) -> Shape,
    /// Whether the type takes these values, and if not, why.
    pub(super) accepts: fn(&Node<'_>) -> Result<()>,
}

pub(crate) fn probe<T: DeserializeOwned>() -> ConfigType {
    ConfigType { shape: shape::at::<T>, accepts: |values| de::read::<T>(values, "").map(drop) }
}
