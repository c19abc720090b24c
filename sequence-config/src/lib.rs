//! Opens a sequence backend from .properties, YAML, TOML and the environment.
