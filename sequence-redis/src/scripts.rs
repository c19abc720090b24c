//! The Lua scripts, each put together from its files.

use std::sync::LazyLock;

use redis::{Cmd, ToRedisArgs};

use crate::net::Request;

pub(crate) struct Script {
    text: &'static str,
    hash: String,
}

impl Script {
    /// A call by hash, which falls back on the text. The caller adds the arguments.
    pub(crate) fn on(&'static self, keys: impl ToRedisArgs) -> Request {
        let mut command = Cmd::with_capacity(16, 256);
        command.arg("EVALSHA").arg(&self.hash).arg(keys.num_of_args()).arg(keys);
        Request::script(command, self.text)
    }

    /// Puts it in a server's cache, which spares its first call a round trip.
    pub(crate) fn load(&self) -> Request {
        Request::new("SCRIPT").arg("LOAD").arg(self.text)
    }
}

macro_rules! scripts {
    ($($name:ident = $($file:literal)+;)+) => {$(
        pub(crate) static $name: LazyLock<Script> = LazyLock::new(|| {
            let text = concat!($(include_str!(concat!("lua/", $file, ".lua"))),+);
            Script { text, hash: redis::Script::new(text).get_hash().to_owned() }
        });
    )+};
}

scripts! {
    QUICK_TAKE = "primary" "quick_take";
    TAKE = "primary" "decimal" "take" "each";
    LIFT = "primary" "decimal" "lift";
    CLOSE = "primary" "decimal" "close";
    PEEK = "primary" "decimal" "peek";
    SWAP = "swap" "each";
    BIND = "bind";
    RELEASE = "primary" "decimal" "release";
    JAVA_TAKE = "primary" "decimal" "java_take";
}
