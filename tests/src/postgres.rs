//! One PostgreSQL server.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::process::{self, Process, Stop};
use crate::{Certificates, PATIENCE, Port};

/// PostgreSQL refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65_534;

/// The superuser needs no password; every other role needs its own.
const ACCESS: &str =
    "local all all trust\nhost all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n";

/// The settings of a [`Postgres`].
#[derive(Clone, Debug, Default)]
pub struct PostgresBuilder {
    lines: Vec<String>,
    tls: Option<(PathBuf, PathBuf)>,
}

impl PostgresBuilder {
    /// Adds a line of `postgresql.conf`, such as `synchronous_commit = off`.
    pub fn config(mut self, line: impl Into<String>) -> Self {
        self.lines.push(line.into());
        self
    }

    /// Offers TLS as well, on the same port.
    pub fn tls(mut self, certificates: &Certificates) -> Self {
        self.tls = Some((certificates.cert_file(), certificates.key_file()));
        self.config("ssl = on")
    }

    /// Creates a database cluster, starts the server, and waits until it answers.
    pub fn start(&self) -> Postgres {
        let mut postgres = Postgres { process: None, dir: process::server_dir("postgres"), port: Port::reserve() };
        hand_over(postgres.dir(), 0o700);
        let mut initdb = postgres.command("initdb");
        initdb.args(["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]);
        let output = initdb.output().unwrap_or_else(|error| panic!("cannot run {initdb:?}: {error}"));
        assert!(output.status.success(), "initdb failed:\n{}", String::from_utf8_lossy(&output.stderr));

        let data = postgres.dir().join("data");
        fs::write(data.join("pg_hba.conf"), ACCESS).unwrap();
        let mut config = File::options().append(true).open(data.join("postgresql.conf")).unwrap();
        writeln!(config, "listen_addresses = '127.0.0.1'\nport = {}", postgres.port()).unwrap();
        writeln!(config, "unix_socket_directories = '{}'", postgres.dir().display()).unwrap();
        writeln!(config, "shared_buffers = 16MB\n{}", self.lines.join("\n")).unwrap();
        if let Some((cert, key)) = &self.tls {
            for (from, to) in [(cert, data.join("server.crt")), (key, data.join("server.key"))] {
                fs::copy(from, &to).unwrap();
                hand_over(&to, 0o600);
            }
        }
        postgres.restart();
        postgres
    }
}

/// A running PostgreSQL with the superuser `postgres` and the database `postgres`.
#[derive(Debug)]
pub struct Postgres {
    process: Option<Process>,
    dir: TempDir,
    port: Port,
}

impl Postgres {
    /// Starts a server with default settings.
    pub fn start() -> Self {
        Self::builder().start()
    }

    /// Starts a server with these lines of `postgresql.conf`.
    pub fn with(lines: &[&str]) -> Self {
        lines.iter().fold(Self::builder(), |builder, line| builder.config(*line)).start()
    }

    /// Settings to start a server from.
    pub fn builder() -> PostgresBuilder {
        PostgresBuilder::default()
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// The superuser's URL.
    pub fn url(&self) -> String {
        Self::url_via(self.port())
    }

    /// The superuser's URL through a [`Proxy`](crate::Proxy) on `port`.
    pub fn url_via(port: u16) -> String {
        format!("postgres://postgres@127.0.0.1:{port}/postgres")
    }

    /// The directory of its Unix socket. The data is in `data` below it.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// What it has logged.
    pub fn log(&self) -> String {
        process::log(self.dir())
    }

    /// Runs SQL as the superuser. Gives a line for each row, with `|` between columns.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        self.sql_at(&format!("host={} port={} user=postgres", self.dir().display(), self.port()), sql)
    }

    /// Runs SQL wherever `psql` takes `url` to lead.
    #[track_caller]
    pub fn sql_at(&self, url: &str, sql: &str) -> String {
        let output = self.command("psql").args(["-XqAt", "-v", "ON_ERROR_STOP=1", "-c", sql, url]).output().unwrap();
        assert!(output.status.success(), "{sql} failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    /// Lets in over TCP only what this line of `pg_hba.conf` does, and restarts.
    pub fn restrict(&mut self, line: &str) {
        fs::write(self.dir().join("data/pg_hba.conf"), format!("local all all trust\n{line}\n")).unwrap();
        self.restart();
    }

    /// `kill -9`. Its other processes exit when they notice.
    pub fn kill(&mut self) {
        if let Some(process) = self.process.take() {
            process.end(Signal::KILL);
        }
    }

    /// Shuts it down cleanly.
    pub fn stop(&mut self) {
        self.process.take().expect("the server is not running").end(Signal::INT);
    }

    /// Starts it again on the same port and data, after a `kill -9` if it still runs.
    pub fn restart(&mut self) {
        self.kill();
        let deadline = Instant::now() + PATIENCE;
        let is_ready = || self.client("pg_isready").stdout(Stdio::null()).status().is_ok_and(|status| status.success());
        self.process = Some(loop {
            match Process::start(self.command("postgres").args(["-D", "data"]), self.dir(), Stop::Quit, is_ready) {
                Ok(process) => break process,
                // It refuses to start until the last process of the killed server is gone.
                Err(log) if Instant::now() < deadline && log.lines().rev().take(4).any(is_about_old_server) => {
                    std::thread::sleep(Duration::from_millis(50));
                }
                Err(log) => panic!("PostgreSQL did not start:\n{log}"),
            }
        });
    }

    /// Runs one of its client programs, such as `pg_dump`, in its directory.
    #[track_caller]
    pub fn run(&self, program: &str, arguments: &[&str]) {
        let mut command = self.command(program);
        command.arg("-h").arg(self.dir()).args(["-p", &self.port().to_string(), "-U", "postgres"]);
        let output = command.args(arguments).output().unwrap();
        assert!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn client(&self, program: &str) -> Command {
        let mut command = self.command(program);
        command.arg("-h").arg(self.dir()).args(["-p", &self.port().to_string(), "-U", "postgres", "-d", "postgres"]);
        command
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(programs().join(program));
        // The user's `PG*` variables must not steer these programs to another server.
        command.env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C").current_dir(self.dir());
        leave_root(&mut command);
        command
    }
}

pub(crate) fn leave_root(command: &mut Command) {
    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
}

fn is_about_old_server(line: &str) -> bool {
    line.contains("still in use") || line.contains("already in use")
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Makes `path` private to the user that PostgreSQL runs as.
pub(crate) fn hand_over(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    if is_root() {
        chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

fn programs() -> PathBuf {
    let newest_of_debian = || {
        let versions = fs::read_dir("/usr/lib/postgresql").ok()?.flatten();
        versions
            .filter_map(|entry| Some((entry.file_name().to_str()?.parse::<u32>().ok()?, entry.path().join("bin"))))
            .filter(|(_, bin)| bin.join("postgres").is_file())
            .max()
            .map(|(_, bin)| bin)
    };
    std::env::var_os("TEST_POSTGRES_BIN")
        .map(PathBuf::from)
        .or_else(|| Some(process::find_on_path("postgres")?.canonicalize().ok()?.parent()?.to_owned()))
        .or_else(newest_of_debian)
        .expect("no PostgreSQL server found: run scripts/test, or set TEST_POSTGRES_BIN")
}
