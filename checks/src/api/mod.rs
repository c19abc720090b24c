//! Compares two versions of a public API, as rustdoc's JSON describes them.
//!
//! Any change to a signature counts, even one that would break nobody. rustdoc does not tell whether the future of an
//! `async fn` is `Send`, or what a macro expands to, so those are left to the tests and the examples.

mod crate_docs;
mod surface;

use std::io;
use std::path::Path;

use serde_json::Value;

pub use self::crate_docs::read_crate;
pub use self::surface::Surface;

/// Reads every published package in `folder`, which holds Cargo's `metadata.json` and a `<crate>.json` for each library.
pub fn read_workspace(folder: &Path) -> io::Result<Surface> {
    let mut surface = Surface::default();
    let metadata = read_json(&folder.join("metadata.json"))?;
    for package in metadata["packages"].as_array().into_iter().flatten().filter(|package| package["publish"].is_null())
    {
        let mut targets = package["targets"].as_array().into_iter().flatten();
        if let Some(name) = targets.find(|target| target["kind"][0] == "lib").and_then(|lib| lib["name"].as_str()) {
            read_crate(&read_json(&folder.join(format!("{name}.json")))?, &mut surface);
        }
        let name = package["name"].as_str().unwrap_or_default();
        for feature in package["features"].as_object().into_iter().flat_map(|features| features.keys()) {
            surface.offer(format!("feature {feature} of {name}"), "");
        }
        for feature in package["features"]["default"].as_array().into_iter().flatten() {
            surface.offer(format!("default feature {feature} of {name}"), "");
        }
    }
    Ok(surface)
}

fn read_json(path: &Path) -> io::Result<Value> {
    let bytes = std::fs::read(path).map_err(|cause| io::Error::other(format!("{}: {cause}", path.display())))?;
    Ok(serde_json::from_slice(&bytes)?)
}
