//! The defaults, as text to show. A config type can be read from text but not written as it, so this names each field
//! and takes its value from the type's own default.

use std::fmt::Debug;

use sequence_core::{Context, Origin, Rules, Setting, UnknownModules};

use crate::spring::address::DEFAULT_URL;

/// Keys after `sequence.`. Those that are left out have no default, or one that depends on other settings.
type Defaults = Vec<(&'static str, String)>;

/// A number, a flag, a duration, or an enum's variant of one word.
fn text(value: impl Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn of_core() -> Defaults {
    let (context, rules) = (Context::new(), Rules::built_in());
    let of_rules = [
        ("defaults.format", rules.format),
        ("defaults.reset", rules.reset.map(text)),
        ("defaults.fiscal_year_start", rules.fiscal_year_start.map(text)),
        ("defaults.overflow", rules.overflow.map(text)),
        ("defaults.prefetch", rules.prefetch.map(text)),
        ("defaults.alphabet", rules.alphabet),
        ("defaults.scramble", rules.scramble.map(text)),
        ("defaults.fiscal_year_start_day", rules.fiscal_year_start_day.map(text)),
        ("defaults.day_starts_at", rules.day_starts_at),
        ("defaults.year_offset", rules.year_offset.map(text)),
        ("defaults.gapless", rules.gapless.map(text)),
        ("defaults.step", rules.step.map(text)),
    ];
    let mut defaults = vec![
        ("impl", "default".to_owned()),
        ("namespace", context.namespace().to_owned()),
        ("timeout", text(context.timeout())),
        ("unknown_modules", text(UnknownModules::default())),
        ("on_restore", text(sequence_core::OnRestore::default())),
        ("distinct_modules", text(false)),
    ];
    defaults.extend(of_rules.into_iter().filter_map(|(key, value)| Some((key, value?))));
    defaults
}

#[cfg(feature = "redis")]
fn of_redis() -> Defaults {
    let config = sequence_redis::RedisConfig::default();
    vec![
        ("redis.tls", text(config.tls)),
        ("redis.min_replicas", text(config.min_replicas)),
        ("redis.keys", text(config.keys)),
        ("redis.adopt_java", text(config.adopt_java)),
    ]
}

#[cfg(feature = "postgres")]
fn of_postgres() -> Defaults {
    let config = sequence_sql::PostgresConfig::default();
    vec![("postgres.pool_size", text(config.pool_size)), ("postgres.schema", config.schema)]
}

#[cfg(feature = "mysql")]
fn of_mysql() -> Defaults {
    vec![("mysql.pool_size", text(sequence_sql::MysqlConfig::default().pool_size))]
}

#[cfg(feature = "snowflake")]
fn of_snowflake() -> Defaults {
    let config = sequence_snowflake::SnowflakeConfig::default();
    let mut defaults = vec![
        ("snowflake.worker_id", config.worker_id.map_or_else(|| "0".to_owned(), text)),
        ("snowflake.datacenter_id", text(config.datacenter_id.unwrap_or(0))),
        ("snowflake.lease", text(config.lease)),
        ("snowflake.max_clock_rollback", text(config.max_clock_rollback)),
        ("snowflake.spread", text(config.spread)),
    ];
    if config.layout == sequence_snowflake::Layout::STARTER {
        defaults.push(("snowflake.layout", "starter".to_owned()));
    }
    defaults
}

pub(crate) fn fill(settings: &mut [Setting]) {
    let defaults = [
        of_core(),
        #[cfg(feature = "redis")]
        of_redis(),
        #[cfg(feature = "postgres")]
        of_postgres(),
        #[cfg(feature = "mysql")]
        of_mysql(),
        #[cfg(feature = "snowflake")]
        of_snowflake(),
    ]
    .concat();
    let has = |key: &str, test: fn(&str) -> bool| {
        settings.iter().any(|setting| setting.key == key && setting.value.as_deref().is_some_and(test))
    };
    let has_nodes = has("sequence.redis.sentinel.nodes", |_| true) || has("sequence.redis.cluster.nodes", |_| true);
    let has_tls = has("sequence.redis.url", |url| url.starts_with("rediss:"));
    let is_leased = has("sequence.snowflake.worker_id", |id| id.trim().parse::<u32>().is_err());
    for setting in settings.iter_mut().filter(|setting| setting.value.is_none()) {
        let default = match setting.key.strip_prefix("sequence.").unwrap_or_default() {
            "redis.url" => (!has_nodes).then_some(DEFAULT_URL),
            "redis.tls" if has_tls => Some("true"),
            "snowflake.datacenter_id" if is_leased => None,
            key if key.split('.').skip(usize::from(key != "enabled")).eq(["enabled"]) => Some("true"),
            key => defaults.iter().find(|(name, _)| *name == key).map(|(_, value)| value.as_str()),
        };
        if let Some(default) = default {
            (setting.value, setting.origin) = (Some(default.to_owned()), Origin::Default);
        }
    }
}
