//! A backend in a crate of its own, which `sequence.impl = mySequence` chooses.
//!
//! It counts in memory, so its serials are unique only while one handle lives.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use sequence_core::{Backend, Context, Error, ErrorKind, Open, Result, async_trait, register_backend};

/// Read from `sequence.mySequence.*`.
#[derive(Debug, serde::Deserialize)]
pub struct MyConfig {
    pub start: i64,
}

#[derive(Debug)]
pub struct MySequence {
    next: AtomicI64,
}

#[async_trait]
impl Open for MySequence {
    type Config = MyConfig;

    async fn open(config: MyConfig, _context: &Context) -> Result<Self> {
        if config.start < 0 {
            return Err(Error::new(ErrorKind::Config, "sequence.mySequence.start is negative; give 0 or more"));
        }
        Ok(MySequence { next: AtomicI64::new(config.start) })
    }
}

#[async_trait]
impl Backend for MySequence {
    async fn generate(&self, module: &str, prefix: &str) -> Result<String> {
        let mut number = self.next.load(Relaxed);
        // A plain `fetch_add` would wrap around at the end.
        while let Some(next) = number.checked_add(1) {
            match self.next.compare_exchange(number, next, Relaxed, Relaxed) {
                Ok(_) => return Ok(format!("{prefix}-{module}-{number}")),
                Err(current) => number = current,
            }
        }
        Err(Error::new(ErrorKind::Exhausted, "mySequence has no number left"))
    }
}

register_backend!("mySequence", MySequence);
