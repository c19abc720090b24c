use sequence_core::{Clock, Context, ErrorKind, Origin, Registry, Result, Sequence, Settings};

/// Gathers settings, and opens the backend that they choose. Later sources win, key by key.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Loader {
    settings: Settings,
    clock: Option<Clock>,
    registry: Option<Registry>,
}

impl Loader {
    /// A loader with no sources.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the process's environment.
    pub fn env(mut self) -> Self {
        for (name, value) in std::env::vars_os() {
            if let (Some(name), Some(value)) = (name.to_str().filter(|n| n.starts_with("SEQUENCE_")), value.to_str()) {
                self.settings = self.settings.set_from(name, value, Origin::Variable(name.to_owned()));
            }
        }
        self
    }

    /// Adds one setting.
    pub fn set(mut self, key: impl AsRef<str>, value: impl ToString) -> Self {
        self.settings = self.settings.set(key.as_ref(), value.to_string());
        self
    }

    /// Sets the clock, for tests.
    pub fn clock(mut self, clock: Clock) -> Self {
        self.clock = Some(clock);
        self
    }

    /// Chooses among these backends, instead of all that are linked.
    pub fn registry(mut self, registry: Registry) -> Self {
        self.registry = Some(registry);
        self
    }

    /// Opens the backend that `sequence.impl` names.
    pub async fn open(&self) -> Result<Sequence> {
        let registry = self.registry.clone().map_or_else(Registry::linked, Ok)?;
        let context = Context::from_settings(self.settings.clone(), registry)?;
        context.with_clock(self.clock.clone().unwrap_or_else(Clock::system)).open().await
    }

    /// Like [`open`](Self::open), but `None` if `sequence.enabled` is false.
    pub async fn open_if_enabled(&self) -> Result<Option<Sequence>> {
        match self.open().await {
            Err(error) if error.kind() == ErrorKind::Disabled => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// Opens the backend and makes it the process-wide handle, unless one is set already.
    pub async fn install(&self) -> Result<Option<Sequence>> {
        if let Some(installed) = sequence_core::global() {
            return Ok(Some(installed));
        }
        let Some(sequence) = self.open_if_enabled().await? else { return Ok(None) };
        if sequence_core::set_global(sequence.clone()).is_err() {
            sequence.shutdown().await?;
        }
        Ok(sequence_core::global())
    }
}
