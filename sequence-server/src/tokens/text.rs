//! The text of a stored token: `seq_`, and in Base64 its path, a secret and a seal.
//!
//! The *path* says where its record is. It has one step for the token's own name, after those of its ancestors.
//! The *seal* is made with a key that the store keeps, so a server refuses a made-up token without asking the store.
//! Whoever reads the store can forge a seal, but not the secret, of which the store has only a hash.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use sequence_core::{Error, ErrorKind, Result};
use sha2::{Digest, Sha256};

use crate::limits::DEEPEST_TOKEN;

const START: &str = "seq_";
// The lengths of the parts, in bytes.
pub(super) const STEP: usize = 8;
const SECRET: usize = 24;
const SEAL: usize = 16;

pub(crate) struct TokenText(Vec<u8>);

impl TokenText {
    pub(super) fn new(path: &[u8], key: &str) -> Result<Self> {
        let sealed = [path, &random::<SECRET>()?].concat();
        Ok(Self([&sealed, &mac(key, &sealed).finalize().into_bytes()[..SEAL]].concat()))
    }

    /// Whether `text` is meant to be a stored token, even a wrong one.
    pub(crate) fn is_meant(text: &[u8]) -> bool {
        text.starts_with(START.as_bytes())
    }

    /// `None` if it does not have the shape of a stored token.
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(text.strip_prefix(START.as_bytes())?).ok()?;
        let path = bytes.len().checked_sub(SECRET + SEAL)?;
        (path % STEP == 0 && (1..=DEEPEST_TOKEN).contains(&(path / STEP))).then_some(Self(bytes))
    }

    pub(super) fn reveal(&self) -> String {
        START.to_owned() + &URL_SAFE_NO_PAD.encode(&self.0)
    }

    pub(super) fn path(&self) -> &[u8] {
        &self.0[..self.0.len() - SECRET - SEAL]
    }

    pub(super) fn hash(&self) -> [u8; 32] {
        Sha256::digest(&self.0).into()
    }

    pub(super) fn is_sealed_with(&self, key: &str) -> bool {
        let (sealed, seal) = self.0.split_at(self.0.len() - SEAL);
        mac(key, sealed).verify_truncated_left(seal).is_ok()
    }
}

/// The path of the token `name` below `parent`. It tells its holder no name.
pub(super) fn path_below(parent: &[u8], name: &str, key: &str) -> Vec<u8> {
    let step = mac(key, &[b"name", parent, name.as_bytes()].concat()).finalize().into_bytes();
    [parent, &step[..STEP]].concat()
}

pub(super) fn random<const BYTES: usize>() -> Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::new(ErrorKind::Unexpected, format!("the system gives no random bytes: {cause}")))?;
    Ok(bytes)
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn mac(key: &str, message: &[u8]) -> Hmac<Sha256> {
    Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length").chain_update(message)
}
