//! One Redis process.

use std::fs;
use std::io::Write;
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use redis::{Connection, FromRedisValue, RedisResult, Value};
use rustix::process::Signal;
use tempfile::TempDir;

use crate::process::{self, Process, Stop};
use crate::{Certificates, PATIENCE, Port, wait_until};

/// The harness has an ACL user of its own, so a test may restrict `default` as it likes.
const ADMIN: &str = "harness";

const CONFIG: &str = "redis.conf";

/// The settings of a [`Redis`]. Without any, it keeps nothing on disk.
#[derive(Clone, Debug, Default)]
pub struct RedisBuilder {
    lines: Vec<String>,
    tls: bool,
    sentinel: bool,
    /// The name of a library in `preload/`.
    preload: Option<&'static str>,
}

impl RedisBuilder {
    /// Adds a line of `redis.conf`, such as `appendonly yes` or `user app on >secret ~* +@all -info`.
    pub fn config(mut self, line: impl Into<String>) -> Self {
        self.lines.push(line.into());
        self
    }

    /// Also listens on a TLS port, which replicas, Sentinels and Cluster nodes then use.
    pub fn tls(mut self, certificates: &Certificates) -> Self {
        self.tls = true;
        self.config(format!("tls-ca-cert-file {:?}", certificates.ca_file()))
            .config(format!("tls-cert-file {:?}", certificates.cert_file()))
            .config(format!("tls-key-file {:?}", certificates.key_file()))
            .config("tls-auth-clients no")
            .config("tls-replication yes")
            .config("tls-cluster yes")
    }

    /// Gives it the disk of `preload/disk.rs`, which a test can stall, and which tells what has been synced. Linux only.
    pub fn test_disk(self) -> Self {
        Self { preload: Some("disk"), ..self }
    }

    /// Gives it the clock of `preload/clock.rs`, which [`Redis::set_clock`] sets. Linux only.
    pub fn test_clock(self) -> Self {
        Self { preload: Some("clock"), ..self }
    }

    /// The settings of a Sentinel that can watch servers with these settings.
    pub(super) fn for_sentinel(&self) -> Self {
        let lines = self.lines.iter().filter(|line| line.starts_with("tls-")).cloned().collect();
        Self { lines, tls: self.tls, sentinel: true, preload: None }
    }

    /// Lets a Sentinel into the servers of `master`, whatever became of their `default` user.
    pub(super) fn sentinel_credentials(self, master: &str) -> Self {
        self.config(format!("sentinel auth-user {master} {ADMIN}"))
            .config(format!("sentinel auth-pass {master} {ADMIN}"))
    }

    /// Starts the server, and waits until it answers.
    pub fn start(&self) -> Redis {
        let mut failure = String::new();
        // A program that knows nothing of our port locks may take the port first.
        for _ in 0..3 {
            let mut redis = Redis {
                process: None,
                dir: process::server_dir("redis"),
                port: Port::reserve(),
                tls_port: self.tls.then(Port::reserve),
                builder: self.clone(),
            };
            fs::write(redis.dir().join(CONFIG), redis.config_file()).unwrap();
            match redis.launch() {
                Ok(()) => return redis,
                Err(log) => failure = log,
            }
        }
        panic!("Redis did not start:\n{failure}");
    }
}

/// A running `redis-server` or `valkey-server`.
#[derive(Debug)]
pub struct Redis {
    process: Option<Process>,
    dir: TempDir,
    port: Port,
    tls_port: Option<Port>,
    builder: RedisBuilder,
}

impl Redis {
    /// Starts a server that keeps nothing on disk.
    pub fn start() -> Self {
        Self::builder().start()
    }

    /// Starts a server with these lines of `redis.conf`.
    pub fn with(lines: &[&str]) -> Self {
        lines.iter().fold(Self::builder(), |builder, line| builder.config(*line)).start()
    }

    /// Settings to start a server from.
    pub fn builder() -> RedisBuilder {
        RedisBuilder::default()
    }

    /// Starts a replica with the same settings, and waits until it is in step.
    pub fn replica(&self) -> Self {
        self.replica_via(self.peer_port())
    }

    /// Like [`replica`](Self::replica), linked through a [`Proxy`](crate::Proxy) on `port`.
    pub fn replica_via(&self, port: u16) -> Self {
        let replica = self.builder.start();
        replica.run(&["REPLICAOF", "127.0.0.1", &port.to_string()]);
        self.wait_for_replica(&replica);
        replica
    }

    /// Waits until `replica` is online and has all that this server has now.
    pub fn wait_for_replica(&self, replica: &Self) {
        let online = format!("port={},state=online", replica.peer_port());
        wait_until("the replica to come online", || {
            replica.info("master_link_status").as_deref() == Some("up")
                && self.query::<String>(&["INFO", "replication"]).contains(&online)
        });
        // After a full sync, the primary holds the stream back until the replica's first acknowledgement.
        self.run(&["PUBLISH", ADMIN, "in step?"]);
        let offset = |redis: &Self| redis.info("master_repl_offset").unwrap().parse::<u64>().unwrap();
        let goal = offset(self);
        wait_until("the replica to catch up", || offset(replica) >= goal);
    }

    /// Makes a replica fall behind: it loses its link, and cannot log in again until [`relink`](Self::relink).
    pub fn unlink(&self) {
        self.run(&["CONFIG", "SET", "masterauth", "wrong"]);
        self.run(&["CLIENT", "KILL", "TYPE", "master"]);
    }

    /// Lets a replica log in to its primary again.
    pub fn relink(&self) {
        self.run(&["CONFIG", "SET", "masterauth", ADMIN]);
    }

    /// Makes it a replica of `primary`, and waits until it is in step.
    pub fn follow(&self, primary: &Self) {
        self.run(&["REPLICAOF", "127.0.0.1", &primary.peer_port().to_string()]);
        primary.wait_for_replica(self);
    }

    /// Runs it out of memory until `policy` has evicted `key`, then gives the memory back.
    pub fn evict(&self, policy: &str, key: &str) {
        self.run(&["CONFIG", "SET", "maxmemory-policy", policy]);
        self.run(&["CONFIG", "SET", "maxmemory", "1"]);
        // A write is refused only once there is nothing left to evict.
        wait_until("the eviction", || {
            self.try_query::<()>(&["SET", ADMIN, "", "PX", "1"]).is_err() && !self.query::<bool>(&["EXISTS", key])
        });
        self.run(&["CONFIG", "SET", "maxmemory", "0"]);
    }

    /// Turns a replica into a primary.
    pub fn promote(&self) {
        self.run(&["REPLICAOF", "NO", "ONE"]);
    }

    /// Its port without TLS.
    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// Its TLS port.
    pub fn tls_port(&self) -> u16 {
        self.tls_port.as_ref().expect("this server has no TLS").number()
    }

    /// The port other servers know it by: the TLS port if it has one.
    pub fn peer_port(&self) -> u16 {
        self.tls_port.as_ref().unwrap_or(&self.port).number()
    }

    /// `127.0.0.1:<peer port>`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.peer_port())
    }

    /// `redis://127.0.0.1:<port>`.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port())
    }

    /// `rediss://127.0.0.1:<TLS port>`.
    pub fn tls_url(&self) -> String {
        format!("rediss://127.0.0.1:{}", self.tls_port())
    }

    /// Its Unix socket.
    pub fn socket(&self) -> PathBuf {
        self.dir().join("redis.sock")
    }

    /// Where it keeps its snapshot and append-only file.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// What it has logged.
    pub fn log(&self) -> String {
        process::log(self.dir())
    }

    /// A new connection with every permission.
    pub fn connect(&self) -> RedisResult<Connection> {
        let client = redis::Client::open(format!("redis://{ADMIN}:{ADMIN}@127.0.0.1:{}", self.port()))?;
        let connection = client.get_connection_with_timeout(PATIENCE)?;
        connection.set_read_timeout(Some(PATIENCE))?;
        Ok(connection)
    }

    /// Runs a command that may fail.
    pub fn try_query<T: FromRedisValue>(&self, command: &[&str]) -> RedisResult<T> {
        redis::Cmd::new().arg(command).query(&mut self.connect()?)
    }

    /// Runs a command that must succeed, and gives its reply.
    #[track_caller]
    pub fn query<T: FromRedisValue>(&self, command: &[&str]) -> T {
        match self.try_query(command) {
            Ok(reply) => reply,
            Err(error) => panic!("{command:?} failed: {error}"),
        }
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn run(&self, command: &[&str]) {
        self.query::<()>(command);
    }

    /// One field of `INFO`.
    pub fn info(&self, field: &str) -> Option<String> {
        let info: String = self.query(&["INFO", "everything"]);
        info.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).map(str::to_owned)
    }

    /// Whether this version knows the command.
    pub fn has_command(&self, name: &str) -> bool {
        self.query::<Vec<Value>>(&["COMMAND", "INFO", name]) != [Value::Nil]
    }

    /// Sends recorded bytes as the `default` user, and gives the first reply.
    pub fn replay(&self, request: &[u8]) -> RedisResult<Value> {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port()))?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all(request)?;
        redis::Parser::new().parse_value(stream)
    }

    /// Whether it has been started and not stopped since.
    pub fn is_running(&self) -> bool {
        self.process.is_some()
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Stops it as a service manager would, so that it saves what its settings ask for.
    pub fn stop(&mut self) {
        self.process.take().expect("the server is not running").end(Signal::TERM);
    }

    /// Starts it again on the same port and directory, after a `kill -9` if it still runs.
    pub fn restart(&mut self) {
        self.kill();
        // A forked child of the old server may hold the port a moment longer.
        let outcome = (0..10).try_fold(String::new(), |_, _| self.launch().err());
        if let Some(log) = outcome {
            panic!("Redis did not restart:\n{log}");
        }
    }

    /// Stops its [test clock](RedisBuilder::test_clock) at this second of Unix time. Keys expire by that clock.
    #[cfg(unix)]
    pub fn set_clock(&self, second: i64) {
        std::os::unix::fs::symlink(second.to_string(), self.dir().join("clock.new")).unwrap();
        fs::rename(self.dir().join("clock.new"), self.dir().join("clock")).unwrap();
    }

    /// Freezes it with `SIGSTOP`: connections open, and nothing answers.
    pub fn pause(&mut self) {
        self.process.as_mut().expect("the server is not running").signal(Signal::STOP);
    }

    /// Continues after [`pause`](Self::pause).
    pub fn resume(&mut self) {
        self.process.as_mut().expect("the server is not running").signal(Signal::CONT);
    }

    fn config_file(&self) -> String {
        let mut lines = vec![
            "bind 127.0.0.1".to_owned(),
            format!("port {}", self.port()),
            format!("user {ADMIN} on >{ADMIN} ~* &* +@all"),
        ];
        lines.extend(self.tls_port.iter().map(|port| format!("tls-port {}", port.number())));
        if !self.builder.sentinel {
            lines.extend([
                format!("unixsocket {:?}", self.socket()),
                format!("masteruser {ADMIN}"),
                format!("masterauth {ADMIN}"),
                "save \"\"".to_owned(),
                "repl-diskless-sync-delay 0".to_owned(),
            ]);
        }
        lines.extend(self.builder.lines.iter().cloned());
        lines.join("\n") + "\n"
    }

    fn launch(&mut self) -> Result<(), String> {
        let mut command = Command::new(program());
        command.arg(self.dir().join(CONFIG)).args(self.builder.sentinel.then_some("--sentinel"));
        command.envs(self.builder.preload.map(|name| ("LD_PRELOAD", preload_library(name, self.dir()))));
        let is_ready = || self.try_query::<()>(&["PING"]).is_ok();
        self.process = Some(Process::start(&mut command, self.dir(), Stop::Kill, is_ready)?);
        Ok(())
    }
}

/// Compiles the library into `dir`, unless it is there from an earlier start.
fn preload_library(name: &str, dir: &Path) -> PathBuf {
    let library = dir.join(format!("lib{name}.so"));
    if !library.exists() {
        let source = format!("{}/preload/{name}.rs", env!("CARGO_MANIFEST_DIR"));
        let status =
            Command::new("rustc").args(["--edition=2024", "--crate-type=cdylib", &source, "-o"]).arg(&library).status();
        assert!(status.expect("cannot run rustc").success(), "{source} does not compile");
    }
    library
}

fn program() -> PathBuf {
    std::env::var_os("TEST_REDIS_SERVER")
        .map(PathBuf::from)
        .or_else(|| process::find_on_path("redis-server"))
        .or_else(|| process::find_on_path("valkey-server"))
        .expect("no redis-server or valkey-server on PATH: run scripts/test, or set TEST_REDIS_SERVER")
}
