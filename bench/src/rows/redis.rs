//! Strict order on Redis, beside bare commands on one multiplexed connection.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, Client, IntoConnectionInfo, cmd};
use sequence_core::Context;
use sequence_tests::Redis;

use crate::Bench;
use crate::load::Work;
use crate::open::{self, Generate, module_of, modules};
use crate::report::{Report, Target};

pub fn run(bench: &Bench, report: &mut Report) {
    for (name, tasks, count, least) in [
        ("Redis generate, 1 task", 1, 1, 0.85),
        ("Redis generate, 64 tasks", 64, 1, 1.5),
        ("Redis generate, 512 tasks", 512, 1, 5.0),
        ("Redis generate, 512 tasks over 1,000 modules", 512, 1000, 1.0),
    ] {
        if !bench.begins(name) {
            continue;
        }
        let server = Redis::start();
        let ours = Generate(bench.runtime.block_on(open::redis(&server, &Context::new())), modules(count));
        let ours = || bench.rate(tasks, &ours);
        let connection = bench.runtime.block_on(connect(&server));
        let (peer, rates) = if count == 1 {
            let peer = Incr(connection);
            ("multiplexed INCR", bench.in_turns([&ours, &|| bench.rate(tasks, &peer)]))
        } else {
            let peer = ThreeCommands::new(connection, count);
            ("the Java starter's 3 commands", bench.in_turns([&ours, &|| bench.rate(tasks, &peer)]))
        };
        report.compare(name, peer, rates, Target::Rate(least));
    }
}

/// The driver at its fastest: `TCP_NODELAY` on, and no timer for each command.
pub async fn connect(server: &Redis) -> MultiplexedConnection {
    let info = server.url().into_connection_info().unwrap().set_tcp_settings(TcpSettings::default().set_nodelay(true));
    let config = AsyncConnectionConfig::new().set_response_timeout(None);
    Client::open(info).unwrap().get_multiplexed_async_connection_with_config(&config).await.unwrap()
}

#[derive(Clone)]
pub struct Incr(pub MultiplexedConnection);

impl Work for Incr {
    async fn call(&mut self, _: usize) -> impl Sized {
        cmd("INCR").arg("peer").query_async::<i64>(&mut self.0).await.unwrap()
    }
}

/// Looks at the key, adds one and sets its expiry, each after the answer to the one before.
#[derive(Clone)]
struct ThreeCommands {
    connection: MultiplexedConnection,
    keys: Arc<[String]>,
    expiry: u64,
}

impl ThreeCommands {
    fn new(connection: MultiplexedConnection, count: usize) -> Self {
        let tomorrow = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64 + 86_400_000;
        // Not the starter's own keys, which sequence would adopt.
        let keys = modules(count).iter().map(|module| format!("peer:{module}")).collect();
        Self { connection, keys, expiry: tomorrow }
    }
}

impl Work for ThreeCommands {
    async fn call(&mut self, turn: usize) -> impl Sized {
        let (key, connection) = (module_of(&self.keys, turn), &mut self.connection);
        cmd("GET").arg(key).exec_async(connection).await.unwrap();
        let number: i64 = cmd("INCR").arg(key).query_async(connection).await.unwrap();
        cmd("PEXPIREAT").arg(key).arg(self.expiry).exec_async(connection).await.unwrap();
        number
    }
}
