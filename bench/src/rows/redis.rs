//! Strict order on Redis, beside bare commands on one multiplexed connection.

use std::sync::Arc;
use std::time::{Duration, Instant};

use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, Client, IntoConnectionInfo, cmd};
use sequence_core::Context;
use sequence_tests::{Distance, Redis};

use crate::load::{Bench, Work};
use crate::open::{self, Generate, module_of, modules};
use crate::report::{Check, Report, Target, duration};

const LINK: Option<Duration> = Some(Duration::from_millis(1));
const PEER: &str = "multiplexed INCR";

pub fn run(bench: &Bench, report: &mut Report) {
    for (name, tasks, count, link, least) in [
        ("Redis generate, 1 task", 1, 1, None, 0.55),
        ("Redis generate, 64 tasks", 64, 1, None, 1.2),
        ("Redis generate, 512 tasks", 512, 1, None, 3.0),
        ("Redis generate, 512 tasks over 1,000 modules", 512, 1000, None, 0.6),
        ("Redis generate, 1 task, 1 ms link", 1, 1, LINK, 0.95),
        ("Redis generate, 64 tasks, 1 ms link", 64, 1, LINK, 0.95),
    ] {
        if !bench.begins(name) {
            continue;
        }
        let Sides { server, ours, peer, _link } = Sides::new(bench, count, link);
        bench.warm_up(tasks, &ours);
        let rates = bench.in_turns([&|| bench.rate(tasks, &ours), &|| bench.rate(tasks, &peer)]);
        report.compare(name, PEER, rates, Target::Rate(least));
        if link.is_none() {
            let cpu = |rate: &dyn Fn() -> f64| {
                let (before, started) = (cpu_seconds(&server), Instant::now());
                let numbers = rate() * started.elapsed().as_secs_f64();
                duration((cpu_seconds(&server) - before) / numbers)
            };
            let found = format!("{}; INCR {}", cpu(&|| bench.rate(tasks, &ours)), cpu(&|| bench.rate(tasks, &peer)));
            let name = format!("{name}: Redis's CPU time for each number");
            report.checks.push(Check { name, found, target: String::new(), met: None });
        }
    }

    let name = "Redis generate, 8 callers who pause, 1 ms link";
    if bench.begins(name) {
        let sides = Sides::new(bench, 1, LINK);
        let speeds = bench
            .in_turns([&|| 1.0 / bench.paused_latency(8, &sides.ours), &|| 1.0 / bench.paused_latency(8, &sides.peer)]);
        report.compare(name, PEER, speeds, Target::Time(1.1));
    }
}

/// A server, and both sides connected to it.
struct Sides {
    ours: Generate,
    peer: Incr,
    server: Redis,
    _link: Option<Distance>,
}

impl Sides {
    fn new(bench: &Bench, count: usize, link: Option<Duration>) -> Self {
        let (server, mut link) = (Redis::start(), link.map(Distance::new));
        let port = link.as_mut().map_or(server.port(), |link| link.to(server.port()));
        let url = format!("redis://127.0.0.1:{port}");
        let ours = Generate(bench.runtime.block_on(open::redis_at(&url, &Context::new())), modules(count));
        Self { ours, peer: Incr::over(bench.runtime.block_on(connect_to(&url)), count), server, _link: link }
    }
}

fn cpu_seconds(server: &Redis) -> f64 {
    ["used_cpu_sys", "used_cpu_user"].iter().map(|field| server.info(field).unwrap().parse::<f64>().unwrap()).sum()
}

/// The driver at its fastest: `TCP_NODELAY` on, and no timer for each command.
pub async fn connect_to(url: &str) -> MultiplexedConnection {
    let info = url.into_connection_info().unwrap().set_tcp_settings(TcpSettings::default().set_nodelay(true));
    let config = AsyncConnectionConfig::new().set_response_timeout(None);
    Client::open(info).unwrap().get_multiplexed_async_connection_with_config(&config).await.unwrap()
}

/// `INCR`, going round its keys.
#[derive(Clone)]
pub struct Incr(MultiplexedConnection, Arc<[String]>);

impl Incr {
    pub fn over(connection: MultiplexedConnection, keys: usize) -> Self {
        Self(connection, modules(keys))
    }
}

impl Work for Incr {
    async fn call(&mut self, turn: usize) -> impl Sized {
        cmd("INCR").arg(module_of(&self.1, turn)).query_async::<i64>(&mut self.0).await.unwrap()
    }
}
