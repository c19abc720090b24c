//! Which backend a command opens, where the settings leave that open.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use sequence_config::Loader;
use sequence_core::{Context, Origin, Setting};

use crate::args::Sources;
use crate::failure::Failure;
use crate::output::note;

const IMPL: &str = "sequence.impl";
const SQLITE_PATH: &str = "sequence.sqlite.path";
const STORE: &str = "sequence.snowflake.store";
const WORKER_ID: &str = "sequence.snowflake.worker_id";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Draw,
    Peek,
    List,
    Raise,
    Import,
    Define,
    /// Fences, resumes or deletes.
    Maintain,
    /// Reads the journal, or voids.
    Account,
    /// Only a store that is named, or is there already.
    Parse,
    Examine,
    Init,
    /// Opens nothing, and shows what `Draw` would open.
    Show,
}

/// What reads a serial back, with no server and no lease.
pub(crate) enum Parser {
    /// Every store prints the formats of these settings.
    Formats(Box<Context>),
    Backend(Choice),
}

pub(crate) struct Choice {
    pub(crate) loader: Loader,
    /// What the user set.
    given: Vec<Setting>,
    filled_in: Vec<&'static str>,
    /// For the journal's entries.
    pub(crate) actor: Option<String>,
    pub(crate) reason: Option<String>,
}

impl Choice {
    pub(crate) fn new(sources: &Sources, purpose: Purpose) -> Result<Self, Failure> {
        let loader = loader(sources)?;
        let has_file = !sources.config.is_empty();
        let mut choice = Self::with(loader.effective()?, loader);
        let mut backend = match choice.value(IMPL) {
            Some(name) => name,
            None => {
                let (name, is_guess) = choice.infer(has_file)?;
                if is_guess && matches!(purpose, Purpose::Raise | Purpose::Import | Purpose::Maintain) {
                    let command = match purpose {
                        Purpose::Raise => "raise",
                        Purpose::Import => "import",
                        _ => "this command",
                    };
                    return Err(Failure::Usage(format!(
                        "{command} never guesses its store; name it with --config FILE, with --set sequence.redis.url=URL \
                         or the like, or with --set sequence.impl=sqlite for this command's own file"
                    )));
                }
                if is_guess && name == "redis" && purpose == Purpose::Parse {
                    return Err(no_store());
                }
                if is_guess && name == "redis" {
                    note("note: the settings name no server, so this is the default Redis, on 127.0.0.1:6379");
                }
                choice = choice.fill(IMPL, name);
                name.to_owned()
            }
        };
        if backend == "snowflake" {
            if matches!(purpose, Purpose::Peek | Purpose::Define) {
                let what = if purpose == Purpose::Peek { "counter to peek at" } else { "formats to define" };
                return Err(Failure::Usage(format!("Snowflake has no {what}; choose a store with sequence.impl")));
            }
            choice = choice.for_snowflake(purpose, has_file);
            let store = choice.loader.effective()?.into_iter().find(|setting| setting.key == STORE);
            backend = store.and_then(|store| store.value).map_or(backend, |name| name.trim().to_lowercase());
            // Listing or importing leases takes none, and so works while the application holds the worker id.
            if matches!(purpose, Purpose::List | Purpose::Import | Purpose::Maintain) {
                choice = choice.fill(IMPL, &backend);
            }
        }
        if backend == "sqlite" && choice.value(SQLITE_PATH).is_none() && !choice.filled_in(SQLITE_PATH) {
            let path = own_file(!matches!(purpose, Purpose::Show | Purpose::Parse))?;
            if purpose != Purpose::Parse {
                note(format_args!("note: using the SQLite file {path}; see --config and --set for another store"));
            }
            choice = choice.fill(SQLITE_PATH, &path);
        }
        if backend == "sqlite" && purpose == Purpose::Parse {
            let path = choice.loader.effective()?.into_iter().find(|setting| setting.key == SQLITE_PATH);
            path.and_then(|path| path.value).filter(|path| Path::new(path).exists()).ok_or_else(no_store)?;
        }
        Ok(choice)
    }

    pub(crate) fn by(self, actor: Option<String>, reason: Option<String>) -> Self {
        Self { actor, reason, ..self }
    }

    /// Whether the command, not the user, set `key`.
    pub(crate) fn filled_in(&self, key: &str) -> bool {
        self.filled_in.contains(&key)
    }

    pub(crate) fn shares_java_keys(&self) -> bool {
        self.value("sequence.redis.keys").is_some_and(|keys| keys == "java")
    }

    fn with(mut given: Vec<Setting>, loader: Loader) -> Self {
        given.retain(|setting| setting.origin != Origin::Default && setting.value.is_some());
        Self { loader, given, filled_in: Vec::new(), actor: None, reason: None }
    }

    fn fill(mut self, key: &'static str, value: &str) -> Self {
        self.loader = self.loader.set(key, value);
        self.filled_in.push(key);
        self
    }

    /// In lower case, since it is only compared with names.
    fn value(&self, key: &str) -> Option<String> {
        Some(self.given.iter().find(|setting| setting.key == key)?.value.as_ref()?.trim().to_lowercase())
    }

    fn sets_any(&self, prefix: &str) -> bool {
        self.given.iter().any(|setting| setting.key.starts_with(prefix) && !setting.key.ends_with(".enabled"))
    }

    /// The backend meant by settings with no `sequence.impl`, and whether they leave its place to a guess.
    /// A file that the library can open means the same here.
    fn infer(&self, has_file: bool) -> Result<(&'static str, bool), Failure> {
        let has_redis = self.sets_any("sequence.redis.");
        let is_for_leases = self.value(STORE).is_some() || !has_redis;
        if !has_file && self.sets_any("sequence.snowflake.") && is_for_leases {
            return Ok(("snowflake", false));
        }
        if has_redis {
            let addresses = ["sequence.redis.url", "sequence.redis.sentinel.nodes", "sequence.redis.cluster.nodes"];
            return Ok(("redis", !addresses.iter().any(|key| self.sets_any(key))));
        }
        let databases = [("postgres", "sequence.postgres."), ("mysql", "sequence.mysql."), ("sqlite", SQLITE_PATH)];
        let mut named = databases.into_iter().filter(|(_, prefix)| self.sets_any(prefix)).map(|(name, _)| name);
        match (named.next(), named.next()) {
            (Some(one), Some(other)) => {
                Err(Failure::Usage(format!("the settings name both {one} and {other}; choose one with sequence.impl")))
            }
            (Some(name), None) => Ok((name, false)),
            (None, _) => Ok((if has_file { "redis" } else { "sqlite" }, true)),
        }
    }

    /// Keeps the command off the worker ids of the application, and of other commands.
    fn for_snowflake(self, purpose: Purpose, has_file: bool) -> Self {
        let worker = self.value(WORKER_ID);
        let fixed = worker.as_ref().and_then(|id| id.parse::<u32>().ok());
        match (self.value(STORE), purpose) {
            (_, Purpose::Init) => self,
            // The application may hold its fixed id this minute, and has 0 if it sets none.
            (Some(_), Purpose::Examine) if fixed.is_some() => self.fill(WORKER_ID, "highest"),
            (Some(_), _) if worker.is_none() => self.fill(WORKER_ID, "highest"),
            (Some(_), _) => self,
            // What is examined is the application's set-up, not this command's.
            (None, Purpose::Examine) if has_file => self,
            // The pin is of a store that the settings fail to name, which the library reports.
            (None, _) if self.value("sequence.store_id").is_some() => self,
            (None, _) if worker.as_deref().is_none_or(|id| id == "auto") => {
                self.fill(STORE, "sqlite").fill(WORKER_ID, "highest")
            }
            (None, Purpose::Draw | Purpose::Show) if fixed.is_some() => self.claim_on_this_host(purpose),
            (None, _) if fixed.is_some() => self,
            (None, _) => self.fill(STORE, "sqlite"),
        }
    }

    /// Makes commands with one fixed worker id take turns, through the command's own file.
    fn claim_on_this_host(self, purpose: Purpose) -> Self {
        // The file and the namespace below would move the journal too, so they meet in its database.
        if let Some(journal) = self.value("sequence.journal") {
            return self.fill(STORE, &journal);
        }
        let (id, path) = (self.value(WORKER_ID).unwrap_or_default(), own_file(purpose != Purpose::Show));
        let others = if path.is_ok() { "the application, or a command elsewhere," } else { "any other process" };
        note(format_args!(
            "warning: {others} may be using worker id {id}, and ids would then repeat; \
             set sequence.snowflake.store for all of them"
        ));
        let Ok(path) = path else { return self };
        // Ids don't hold the namespace, so all must meet in one. A namespace takes only one layout.
        let layout = ["layout", "epoch", "timestamp_bits", "datacenter_bits", "worker_bits", "sequence_bits"]
            .map(|key| self.value(&format!("sequence.snowflake.{key}")).filter(|value| value != "starter"));
        let namespace = format!("fixed/{}", layout.map(Option::unwrap_or_default).join("/"));
        let choice = self.fill(STORE, "sqlite").fill(SQLITE_PATH, &path).fill("sequence.sqlite.enabled", "true");
        choice.fill("sequence.namespace", namespace.trim_end_matches('/'))
    }
}

impl Parser {
    pub(crate) fn new(sources: &Sources) -> Result<Self, Failure> {
        let loader = loader(sources)?;
        // Naming a server that is never opened keeps Spring's keys from being judged.
        let unjudged = loader.clone().set("sequence.redis.url", "unused").set("sequence.redis.database", "");
        let settings = loader.effective().or_else(|error| unjudged.effective().map_err(|_| error))?;
        let choice = Choice::with(settings, loader);
        let is_snowflake = match choice.value(IMPL) {
            Some(name) => name == "snowflake",
            None => matches!(choice.infer(!sources.config.is_empty()), Ok(("snowflake", _))),
        };
        if !is_snowflake {
            return Ok(Self::Formats(Box::new(unjudged.context()?)));
        }
        let choice = choice.fill(IMPL, "snowflake").fill(WORKER_ID, "0").fill("sequence.snowflake.datacenter_id", "0");
        let unset = [STORE, "sequence.snowflake.worker_range", "sequence.store_id"];
        Ok(Self::Backend(unset.into_iter().fold(choice, |choice, key| choice.fill(key, ""))))
    }
}

fn no_store() -> Failure {
    Failure::Usage("the settings name no store".to_owned())
}

fn loader(sources: &Sources) -> Result<Loader, Failure> {
    let loader = sources.config.iter().fold(Loader::new(), Loader::file).env();
    sources.set.iter().try_fold(loader, |loader, setting| {
        // What is no key is not quoted: it may be a URL with its password.
        let is_key = |(key, _): &(&str, &str)| !key.contains("://");
        let (key, value) = setting.split_once('=').filter(is_key).ok_or_else(|| {
            Failure::Usage("--set takes KEY=VALUE, such as --set sequence.redis.url=redis://cache:6379".to_owned())
        })?;
        Ok(loader.set(key, value))
    })
}

/// The SQLite file in the user's data folder.
fn own_file(make_folder: bool) -> Result<String, Failure> {
    let way_out = "name a file with --set sequence.sqlite.path=FILE";
    let folders = etcetera::choose_base_strategy()
        .map_err(|cause| Failure::Usage(format!("can't find your data folder: {cause}; {way_out}")))?;
    let folder: PathBuf = folders.data_dir().join("sequence");
    if make_folder {
        std::fs::create_dir_all(&folder)
            .map_err(|cause| Failure::Failed(format!("can't create {}: {cause}; {way_out}", folder.display())))?;
    }
    let path = folder.join("sequence.db").into_os_string().into_string();
    path.map_err(|_| Failure::Usage(format!("the name of your data folder is not UTF-8; {way_out}")))
}
