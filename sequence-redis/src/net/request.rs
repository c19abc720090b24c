use redis::{Arg, Cmd, ToRedisArgs};

/// A command, or a script call that can be sent again with its text.
#[derive(Clone)]
pub(crate) struct Request {
    pub(super) command: Cmd,
    pub(super) script: Option<&'static str>,
}

/// Ends a script that serves any number of keys, each by itself. Its calls can be [merged](super::bundle).
const FOR_EACH_KEY: &str = include_str!("../lua/each.lua");

impl Request {
    pub(crate) fn new(name: &str) -> Request {
        Request { command: redis::cmd(name), script: None }
    }

    pub(crate) fn script(command: Cmd, text: &'static str) -> Request {
        Request { command, script: Some(text) }
    }

    #[must_use]
    pub(crate) fn arg(mut self, arg: impl ToRedisArgs) -> Request {
        self.command.arg(arg);
        self
    }

    /// The same in a form that needs no script cache.
    pub(super) fn spelled_out(&self) -> Request {
        let Some(text) = self.script else { return self.clone() };
        let head = Request { command: redis::cmd("EVAL"), script: self.script }.arg(text);
        self.words().skip(2).fold(head, Request::arg)
    }

    pub(super) fn is_for_each_key(&self) -> bool {
        self.script.is_some_and(|text| text.ends_with(FOR_EACH_KEY))
    }

    /// The command's name and its arguments.
    pub(super) fn words(&self) -> impl Iterator<Item = &[u8]> {
        self.command.args_iter().filter_map(|arg| if let Arg::Simple(bytes) = arg { Some(bytes) } else { None })
    }
}
