//! A user's own backend, in a crate of its own. The program never names anything in it.

use std::sync::atomic::{AtomicI64, Ordering};

use sequence_core::{Backend, Context, Open, Result, async_trait, register_backend};

#[derive(serde::Deserialize)]
struct TallyConfig {
    start: i64,
}

struct Tally(AtomicI64);

#[async_trait]
impl Open for Tally {
    type Config = TallyConfig;

    async fn open(config: TallyConfig, _: &Context) -> Result<Self> {
        Ok(Self(AtomicI64::new(config.start)))
    }
}

#[async_trait]
impl Backend for Tally {
    async fn generate(&self, module: &str, prefix: &str) -> Result<String> {
        Ok(format!("{prefix}/{module}/{}", self.0.fetch_add(1, Ordering::Relaxed)))
    }
}

register_backend!("tally", Tally);
