//! The defaults, as text to show. A config type can be read from text, but not written as it.

use sequence_core::{Origin, Setting};

/// Settings that are left out have no default, or one that depends on others.
const DEFAULTS: &[(&str, &str)] = &[
    ("impl", "default"),
    ("namespace", "sequence"),
    ("timeout", "5s"),
    ("defaults.format", "{prefix}_{date:%Y%m%d}{seq:8}"),
    ("defaults.reset", "daily"),
    ("defaults.fiscal_year_start", "1"),
    ("defaults.overflow", "widen"),
    ("defaults.prefetch", "false"),
    ("redis.url", "redis://127.0.0.1:6379"),
    ("redis.tls", "false"),
    ("redis.min_replicas", "0"),
    ("redis.keys", "native"),
    ("redis.adopt_java", "true"),
    ("postgres.schema", "public"),
    ("postgres.pool_size", "8"),
    ("snowflake.worker_id", "0"),
    ("snowflake.datacenter_id", "0"),
    ("snowflake.lease", "10s"),
    ("snowflake.max_clock_rollback", "10s"),
    ("snowflake.layout", "starter"),
    ("snowflake.spread", "false"),
];

pub(crate) fn fill(settings: &mut [Setting]) {
    let has = |key: &str, test: fn(&str) -> bool| {
        settings.iter().any(|setting| setting.key == key && setting.value.as_deref().is_some_and(test))
    };
    let has_nodes = has("sequence.redis.sentinel.nodes", |_| true) || has("sequence.redis.cluster.nodes", |_| true);
    let has_tls = has("sequence.redis.url", |url| url.starts_with("rediss:"));
    let is_auto = has("sequence.snowflake.worker_id", |id| id.trim().eq_ignore_ascii_case("auto"));
    for setting in settings.iter_mut().filter(|setting| setting.value.is_none()) {
        let default = match setting.key.strip_prefix("sequence.").unwrap_or_default() {
            "redis.url" if has_nodes => None,
            "redis.tls" if has_tls => Some("true"),
            "snowflake.datacenter_id" if is_auto => None,
            key if key.split('.').skip(usize::from(key != "enabled")).eq(["enabled"]) => Some("true"),
            key => DEFAULTS.iter().find(|(name, _)| *name == key).map(|(_, value)| *value),
        };
        if let Some(default) = default {
            (setting.value, setting.origin) = (Some(default.to_owned()), Origin::Default);
        }
    }
}
