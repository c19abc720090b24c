use redis::Value;

/// The text of an `INFO` reply; empty where the server denies the command.
#[derive(Debug, Default)]
pub(crate) struct Info(String);

impl Info {
    pub(crate) fn read(reply: Value) -> Info {
        Info(super::decode(reply).unwrap_or_default())
    }

    pub(crate) fn get(&self, field: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))
    }

    pub(crate) fn online_replicas(&self) -> usize {
        self.0.lines().filter(|line| line.starts_with("slave") && line.contains("state=online")).count()
    }
}
