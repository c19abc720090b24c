use redis::Value;

/// The text of an `INFO` reply; empty where the server denies the command.
#[derive(Debug, Default)]
pub(crate) struct Info(String);

impl Info {
    pub(crate) fn read(reply: Value) -> Info {
        Info(super::reply::decode(reply).unwrap_or_default())
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = &str> {
        self.0.lines()
    }

    pub(crate) fn get(&self, field: &str) -> Option<&str> {
        self.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))
    }

    pub(crate) fn online_replicas(&self) -> usize {
        self.lines().filter(|line| line.starts_with("slave") && line.contains("state=online")).count()
    }

    /// The addresses of the online replicas whose number `name`, such as `offset` or `lag`, passes `test`.
    pub(crate) fn replicas_with(&self, name: &str, test: impl Fn(u64) -> bool) -> Vec<String> {
        let address = |line: &str| {
            let fields = line.strip_prefix("slave")?.split_once(':')?.1;
            let field = |name: &str| fields.split(',').find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
            let passes = field("state")? == "online" && test(field(name)?.parse().ok()?);
            passes.then_some(format!("{}:{}", field("ip")?, field("port")?))
        };
        self.lines().filter_map(address).collect()
    }
}
