//! One MariaDB or MySQL server.

use std::fs;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, OptsBuilder, Row, from_value};
use rustix::process::Signal;
use tempfile::TempDir;

use crate::port::Port;
use crate::process::{self, Process, Stop};
use crate::wait_until;

/// `admin` gets the server's default way to log in, which on MySQL is `caching_sha2_password`.
const SET_UP: &str = "SET sql_log_bin = 0; CREATE DATABASE shop; CREATE USER admin IDENTIFIED BY 'secret';
    GRANT ALL ON shop.* TO admin; GRANT PROCESS, REPLICATION CLIENT ON *.* TO admin";

/// For MariaDB, which has them built in, and for MySQL.
const SEMISYNC_PLUGINS: [&str; 2] = ["--loose-none", "--plugin-load=semisync_source.so;semisync_replica.so"];

/// A running server with the database `shop`, and the user `admin` who may do anything in it.
#[derive(Debug)]
pub struct Mysql {
    process: Option<Process>,
    dir: TempDir,
    port: Port,
    options: Vec<String>,
}

impl Mysql {
    /// Starts a server with default settings, but no TLS and no binary log.
    pub fn start() -> Self {
        Self::with(&[])
    }

    /// Starts a server with these options as well, such as `--log-bin=binlog`.
    pub fn with(options: &[&str]) -> Self {
        let options = options.iter().map(ToString::to_string).collect();
        let mut server = Self { process: None, dir: process::server_dir("mysql"), port: Port::reserve(), options };
        let mut install = if Self::is_mariadb() {
            let script = process::find_on_path("mariadb-install-db").expect("mariadb-install-db is not on PATH");
            let mut install = server.command(&script);
            install.args(["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]);
            install
        } else {
            let mut install = server.command(&program());
            install.arg("--initialize-insecure");
            install
        };
        let output = install.output().unwrap_or_else(|error| panic!("cannot run {install:?}: {error}"));
        assert!(output.status.success(), "{install:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
        // MySQL makes itself a certificate, and would offer TLS.
        let _ = fs::remove_file(server.dir.path().join("data/server-cert.pem"));
        server.restart();
        server.run(None, SET_UP).unwrap();
        server
    }

    /// Starts a server with a synced binary log, which replicas can follow.
    pub fn source() -> Self {
        Self::with(&[
            "--log-bin=binlog",
            "--sync-binlog=1",
            "--server-id=1",
            SEMISYNC_PLUGINS[!Self::is_mariadb() as usize],
        ])
    }

    /// Starts a replica of this [`source`](Self::source). It takes writes, as replicas do by default.
    pub fn replica(&self) -> Self {
        let replica = Self::with(&["--server-id=2", SEMISYNC_PLUGINS[!Self::is_mariadb() as usize]]);
        self.sql("CREATE USER copier; GRANT REPLICATION SLAVE ON *.* TO copier");
        replica.sql(&in_dialect(&format!(
            "SET GLOBAL rpl_semi_sync_replica_enabled = 1;
             CHANGE REPLICATION SOURCE TO source_host = '127.0.0.1', source_port = {}, source_user = 'copier',
                 source_ssl = 0;
             START REPLICA",
            self.port()
        )));
        let followers = "SELECT count(*) FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'";
        wait_until("the replica to connect", || self.sql(followers) == "1");
        replica
    }

    /// Sets `rpl_semi_sync_source_<setting>` on a [`source`](Self::source), such as `enabled = 1`.
    pub fn semisync(&self, settings: &[&str]) {
        for setting in settings {
            self.sql(&in_dialect(&format!("SET GLOBAL rpl_semi_sync_source_{setting}")));
        }
    }

    /// Makes the commits of this source wait a day for `replica`, at `AFTER_SYNC` or `AFTER_COMMIT`.
    pub fn wait_for(&self, replica: &Mysql, point: &str) {
        self.semisync(&["timeout = 86400000", &format!("wait_point = {point}"), "enabled = 1"]);
        replica.sql("STOP REPLICA; START REPLICA");
        let clients = in_dialect("SHOW STATUS LIKE 'rpl_semi_sync_source_clients'");
        wait_until("a semisynchronous replica", || self.sql(&clients).ends_with("|1"));
    }

    /// Makes this replica a primary, once it has applied all that it received.
    pub fn promote(&self) {
        self.sql("STOP REPLICA IO_THREAD");
        let done = "SELECT count(*) FROM information_schema.processlist WHERE state LIKE '%has read all relay log%'";
        wait_until("the relay log to be applied", || self.sql(done) == "1");
        self.sql("STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = 0");
    }

    /// Starts a Galera cluster of two MariaDB nodes, with the library that `TEST_GALERA_PROVIDER` names.
    pub fn galera() -> [Self; 2] {
        let provider = std::env::var("TEST_GALERA_PROVIDER").expect("run scripts/test-galera");
        let ports = [(); 2].map(|()| [(); 3].map(|()| Port::reserve()));
        let join = |node: &mut Self, ports: &[Port; 3], others: &str| {
            let [port, catch_up, copy] = ports.each_ref().map(Port::number);
            node.options = vec![
                "--wsrep-on=ON".to_owned(),
                "--binlog-format=ROW".to_owned(),
                "--innodb-autoinc-lock-mode=2".to_owned(),
                "--wsrep-sst-method=rsync".to_owned(),
                format!("--wsrep-sst-receive-address=127.0.0.1:{copy}"),
                format!("--wsrep-provider={provider}"),
                format!("--wsrep-cluster-address=gcomm://{others}"),
                format!("--wsrep-node-address=127.0.0.1:{port}"),
                format!(
                    "--wsrep-provider-options=gmcast.listen_addr=tcp://127.0.0.1:{port};\
                     ist.recv_addr=127.0.0.1:{catch_up};gcache.size=16M"
                ),
            ];
            node.restart();
            wait_until("the node to join", || node.sql("SHOW STATUS LIKE 'wsrep_ready'").ends_with("ON"));
        };
        let [mut first, mut second] = [Self::start(), Self::start()];
        join(&mut first, &ports[0], "");
        // A node that starts from a copy of the other's files only has to catch up.
        first.process.take().unwrap().end(Signal::TERM);
        second.kill();
        let [from, to] = [&first, &second].map(|node| node.dir.path().join("data"));
        fs::remove_dir_all(&to).unwrap();
        assert!(Command::new("cp").arg("-pR").args([&from, &to]).status().unwrap().success());
        // Under root, rsync writes its note that the copy is done as the user `nobody`.
        assert!(Command::new("chmod").arg("o+wx").args([second.dir.path(), &to]).status().unwrap().success());
        join(&mut first, &ports[0], "");
        join(&mut second, &ports[1], &format!("127.0.0.1:{}", ports[0][0].number()));
        [first, second]
    }

    /// Whether the tests run on MariaDB, rather than on MySQL.
    pub fn is_mariadb() -> bool {
        program().canonicalize().is_ok_and(|program| program.ends_with("mariadbd"))
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// `admin`'s URL.
    pub fn url(&self) -> String {
        Self::url_via(self.port())
    }

    /// `admin`'s URL through a [`Proxy`](crate::Proxy) on `port`.
    pub fn url_via(port: u16) -> String {
        format!("mysql://admin:secret@127.0.0.1:{port}/shop")
    }

    /// Its Unix socket, where `root` needs no password.
    pub fn socket(&self) -> PathBuf {
        self.dir.path().join("socket")
    }

    /// Connects to `shop` as `root`.
    pub async fn connect(&self) -> Conn {
        Conn::new(self.root(Some("shop"))).await.unwrap()
    }

    /// Runs SQL in `shop` as `root`. Gives a line for each row of the first statement, with `|` between columns.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        self.sql_in("shop", sql)
    }

    /// The same, in another database.
    #[track_caller]
    pub fn sql_in(&self, database: &str, sql: &str) -> String {
        self.run(Some(database), sql).unwrap_or_else(|error| panic!("{sql} failed: {error}"))
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        if let Some(process) = self.process.take() {
            process.end(Signal::KILL);
        }
    }

    /// Starts it again on the same port and data, after a `kill -9` if it still runs.
    pub fn restart(&mut self) {
        self.kill();
        let _ = fs::remove_file(self.socket().with_extension("lock"));
        let mut command = self.command(&program());
        command.arg(format!("--port={}", self.port())).arg(format!("--socket={}", self.socket().display()));
        command.args(["--bind-address=127.0.0.1", "--skip-name-resolve", "--skip-log-bin", "--performance-schema=OFF"]);
        command.args(["--loose-mysqlx=OFF", "--loose-auto-generate-certs=OFF"]);
        if self.options.iter().all(|option| !option.starts_with("--ssl")) {
            command.arg("--loose-skip-ssl");
        }
        let is_ready = || UnixStream::connect(self.socket()).is_ok() && self.run(None, "DO 0").is_ok();
        let process = Process::start(command.args(&self.options), self.dir.path(), Stop::Kill, is_ready);
        self.process = Some(process.unwrap_or_else(|log| panic!("the MySQL server did not start:\n{log}")));
    }

    /// On a thread of its own, since the caller may be inside a runtime.
    fn run(&self, database: Option<&str>, sql: &str) -> mysql_async::Result<String> {
        let query = async {
            let mut connection = Conn::new(self.root(database)).await?;
            let rows: Vec<Row> = connection.query(sql).await?;
            connection.disconnect().await?;
            let text = |value| from_value::<Option<String>>(value).unwrap_or_default();
            let line = |row: Row| row.unwrap().into_iter().map(text).collect::<Vec<_>>().join("|");
            Ok(rows.into_iter().map(line).collect::<Vec<_>>().join("\n"))
        };
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::scope(|scope| scope.spawn(|| runtime().block_on(query)).join().unwrap())
    }

    fn root(&self, database: Option<&str>) -> OptsBuilder {
        OptsBuilder::default().user(Some("root")).db_name(database).socket(self.socket().to_str())
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        let dir = self.dir.path().display();
        // No file of the user's may steer it to another server's data.
        command.args(["--no-defaults", &format!("--datadir={dir}/data"), &format!("--tmpdir={dir}")]);
        command.args(["--innodb-buffer-pool-size=32M", "--loose-innodb-log-file-size=16M"]);
        command.args(["--loose-innodb-redo-log-capacity=16M", "--innodb-use-native-aio=0"]);
        if rustix::process::geteuid().is_root() {
            command.arg("--user=root");
        }
        command
    }
}

/// Turns MySQL's words for replication into MariaDB's, where that is the server.
fn in_dialect(sql: &str) -> String {
    match Mysql::is_mariadb() {
        true => sql.replace("REPLICATION SOURCE", "MASTER").replace("source_", "master_").replace("_replica", "_slave"),
        false => sql.to_owned(),
    }
}

fn program() -> PathBuf {
    std::env::var_os("TEST_MYSQL_SERVER")
        .map(PathBuf::from)
        .or_else(|| ["mariadbd", "mysqld"].into_iter().find_map(process::find_on_path))
        .expect("no MariaDB or MySQL server found: run scripts/test, or set TEST_MYSQL_SERVER")
}
