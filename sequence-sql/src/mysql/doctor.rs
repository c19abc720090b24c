//! What could make a MySQL or MariaDB server repeat a number.

use std::collections::HashMap;

use sequence_core::Result;
use sequence_core::report::{Finding, Severity};

use super::failure::column;
use super::replication::is_replica;
use super::schema;
use super::session::Session;
use super::statements::ENGINE;
use crate::server::{Attempt, Security, findings};
use crate::tuning::SEMISYNC_TIMEOUT;

/// The releases on which the fault tests have passed.
const TESTED_MARIADB: [[u16; 2]; 1] = [[10, 11]];
const TESTED_MYSQL: [[u16; 2]; 3] = [[8, 0], [8, 4], [9, 6]];

/// Only a user with `PROCESS` sees the replicas' threads. MariaDB also counts them for everyone.
/// The last two variables show Amazon's services, which have a storage and failover of their own.
const FACTS: &str = "
    SHOW GLOBAL VARIABLES WHERE variable_name LIKE 'rpl_semi_sync%' OR variable_name IN (
        'innodb_flush_log_at_trx_commit', 'innodb_flush_method', 'innodb_doublewrite', 'log_bin', 'sync_binlog',
        'group_replication_group_name', 'basedir', 'aurora_version');
    SHOW GLOBAL STATUS WHERE variable_name LIKE 'rpl_semi_sync%'
        OR variable_name IN ('slaves_connected', 'innodb_redo_log_enabled');
    SELECT 'dump_threads', COUNT(*) FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%';
    SELECT 'client', USER()";

/// It needs `PROCESS`, and does next to nothing.
const TRY_PROCESS: &str = "SHOW ENGINE INNODB MUTEX";

/// It needs every privilege that a draw does. Without `EXPLAIN` it would go to the binary log, and wait for replicas.
const TRY_PRIVILEGES: &str = "
    EXPLAIN INSERT INTO sequence_records (namespace, name, kind, period, owner, base, high, label)
    SELECT '', '', '', '', 0, 0, 0, '' FROM DUAL WHERE FALSE;
    EXPLAIN UPDATE sequence_records SET high = high WHERE FALSE";

/// The server's variables and counters, by their names in lower case, with `source` for `master`.
struct Facts(HashMap<String, String>);

impl Facts {
    fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    fn number(&self, name: &str) -> u64 {
        self.text(name).parse().unwrap_or(0)
    }
}

pub(super) async fn examine(session: &mut Session, security: Security, has_other_hosts: bool) -> Attempt<Vec<Finding>> {
    let (facts, mut findings) = faults(session, has_other_hosts).await?;
    findings.push(match session.run_if_permitted(TRY_PRIVILEGES).await? {
        Some(_) => Finding::ok("permissions", "this user may read and write sequence_records"),
        None => Finding::warning(
            "permissions",
            "this user may not read and write sequence_records, so draws fail",
            "GRANT SELECT, INSERT, UPDATE ON sequence_records to it",
        ),
    });
    let is_local = ["@localhost", "@127.0.0.1", "@::1"].iter().any(|host| facts.text("client").ends_with(host));
    if security < Security::Signed && !is_local {
        let message = "the server is on another host, and its certificate is not checked";
        findings.push(Finding::warning("tls", message, "add sslMode=VERIFY_IDENTITY to sequence.mysql.url"));
    }
    Ok(findings)
}

/// No session can make its own commits durable, as it can in PostgreSQL, so say at start-up if the server's are not.
pub(super) async fn warn_of_dangers(session: &mut Session, has_other_hosts: bool) {
    match faults(session, has_other_hosts).await {
        Ok((_, findings)) => {
            for Finding { message, fix, .. } in findings.into_iter().filter(|found| found.severity == Severity::Danger)
            {
                tracing::warn!("MySQL can repeat a number: {message}; {}", fix.unwrap_or_default());
            }
        }
        Err(failure) => tracing::warn!("MySQL's durability could not be checked: {}", failure.error),
    }
    if has_other_hosts && matches!(is_replica(session).await, Ok(None)) {
        tracing::warn!(
            "only the first host of sequence.mysql.url will be used, since this user can't see which are replicas; \
             GRANT REPLICATION CLIENT ON *.* to it"
        );
    }
}

async fn faults(session: &mut Session, has_other_hosts: bool) -> Attempt<(Facts, Vec<Finding>)> {
    let response = session.run(format!("{FACTS}; {ENGINE}")).await?;
    let fact = |row| Ok((column::<String>(row, 0)?.to_lowercase().replace("master", "source"), column(row, 1)?));
    let facts = Facts((0..4).flat_map(|query| response.rows(query)).map(fact).collect::<Result<_>>()?);
    let crash = match schema::check_engine(response.rows(4)) {
        Ok(()) => crash(&facts),
        Err(_) => {
            Finding::danger("crash", "the table is not in InnoDB", "ALTER TABLE sequence_records ENGINE = InnoDB")
        }
    };
    let faults = [crash, binary_log(&facts), failover(session, &facts, has_other_hosts).await?];
    let findings = findings::unless_untested(untested(session, &facts), faults);
    Ok((facts, findings))
}

/// Products that only speak MySQL's protocol add their name to a version of MySQL, as in `8.0.11-TiDB`.
fn untested(session: &Session, facts: &Facts) -> Option<String> {
    let [major, minor, _] = session.version_number();
    let is_usual = |part: &str| ["log", "commercial"].contains(&part) || part.contains("ubuntu");
    let is_tested = match session.is_mariadb() {
        true => TESTED_MARIADB.contains(&[major, minor]),
        false => TESTED_MYSQL.contains(&[major, minor]) && session.version.split('-').skip(1).all(is_usual),
    };
    if !facts.text("aurora_version").is_empty() || facts.text("basedir").starts_with("/rdsdbbin") {
        return Some("Amazon RDS or Aurora".to_owned());
    }
    (!is_tested).then(|| format!("version {}", session.version))
}

fn crash(facts: &Facts) -> Finding {
    let danger = |setting: &str, fault: &str| {
        let message = format!("innodb_flush_log_at_trx_commit is {setting}, so {fault} loses the latest commits");
        Finding::danger("crash", message, "set innodb_flush_log_at_trx_commit = 1")
    };
    match facts.text("innodb_flush_log_at_trx_commit") {
        _ if facts.text("innodb_redo_log_enabled") == "OFF" => Finding::danger(
            "crash",
            "InnoDB's redo log is disabled, so a crash can lose commits and ruin the database",
            "ALTER INSTANCE ENABLE INNODB REDO_LOG",
        ),
        "0" => danger("0", "a crash"),
        "2" => danger("2", "a power cut"),
        flush if flush != "1" || ["nosync", "littlesync"].contains(&facts.text("innodb_flush_method")) => {
            let fix = "set innodb_flush_log_at_trx_commit = 1, and leave innodb_flush_method at its default";
            Finding::unknown("crash", "InnoDB flushes commits in a way that sequence does not know", fix)
        }
        _ if facts.text("innodb_doublewrite") == "OFF" => Finding::warning(
            "crash",
            "innodb_doublewrite is off, so a power cut can tear a page",
            "turn it on, unless the storage writes whole pages",
        ),
        _ => Finding::ok("crash", "each commit is flushed to disk before its numbers are handed out"),
    }
}

/// Recovery rolls back the prepared transactions that the binary log lacks, and replicas never get those that it lost.
fn binary_log(facts: &Facts) -> Finding {
    match (facts.text("log_bin"), facts.text("sync_binlog")) {
        ("OFF", _) => Finding::ok("binlog", "there is no binary log"),
        (_, "1") => Finding::ok("binlog", "the binary log is synced at each commit"),
        (_, setting) => Finding::danger(
            "binlog",
            format!(
                "sync_binlog is {setting}, so a power cut can lose commits from the binary log, and with it the table"
            ),
            "set sync_binlog = 1",
        ),
    }
}

/// What the server's place among others allows us to say, before what its own replicas do.
async fn failover(session: &mut Session, facts: &Facts, has_other_hosts: bool) -> Attempt<Finding> {
    let unknown = |message: &str, fix: &str| Finding::unknown("failover", message, fix);
    let one_primary = "make sure that no commit is lost when a server fails, and that no two servers count apart";
    let (is_replica, by_replicas) = (is_replica(session).await?, replicas(facts, has_other_hosts));
    Ok(if is_replica == Some(true) {
        findings::writable_replica()
    } else if by_replicas.severity == Severity::Danger {
        by_replicas
    } else if session.is_galera {
        unknown(
            "this is a Galera cluster: drawing on two nodes is tested, but not a crash or a split of the cluster",
            one_primary,
        )
    } else if !facts.text("group_replication_group_name").is_empty() {
        unknown("this server has Group Replication, which is not tested", one_primary)
    } else if session.is_behind_proxy() {
        unknown("a proxy is in between, and it may lead to other servers too", one_primary)
    } else if is_replica.is_none() || !session.is_mariadb() && session.run_if_permitted(TRY_PROCESS).await?.is_none() {
        unknown("this user can't see the server's replication", "GRANT PROCESS, REPLICATION CLIENT ON *.* to it")
    } else {
        by_replicas
    })
}

fn replicas(facts: &Facts, has_other_hosts: bool) -> Finding {
    let semi_synchronous = facts.number("rpl_semi_sync_source_clients");
    let replicas = facts.number("dump_threads").max(facts.number("slaves_connected")).max(semi_synchronous);
    let waited_for = if facts.text("rpl_semi_sync_source_status") == "ON" { semi_synchronous } else { 0 };
    // Without these, the server goes on alone as soon as its replicas are slow or gone.
    let keeps_waiting = u128::from(facts.number("rpl_semi_sync_source_timeout")) >= SEMISYNC_TIMEOUT.as_millis()
        && ["slave", "replica"].iter().all(|word| facts.text(&format!("rpl_semi_sync_source_wait_no_{word}")) != "OFF");
    let danger = |message: &str| {
        let fix = "make commits wait for each replica that can be promoted: turn on semisynchronous replication, \
                   with the wait point AFTER_SYNC and a timeout of an hour or more";
        Finding::danger("failover", message, fix)
    };
    match (replicas, replicas - waited_for) {
        (0, _) if facts.text("rpl_semi_sync_source_enabled") != "ON" => findings::no_replica(has_other_hosts),
        (_, behind @ 1..) => danger(&format!(
            "commits don't wait for {behind} of {replicas} replicas; promoting such a one can repeat numbers"
        )),
        _ if !keeps_waiting => {
            danger("commits stop waiting for replicas that are slow or gone; promoting such a one can repeat numbers")
        }
        _ if facts.text("rpl_semi_sync_source_wait_point") != "AFTER_SYNC" => danger(
            "a commit can be read before a replica has it, so an earlier release can serve what a failover loses",
        ),
        (0, _) => Finding::warning(
            "failover",
            "commits wait for a replica, and none is connected",
            "start one; until then draws fail",
        ),
        (1, _) => Finding::ok("failover", "commits wait for the replica; promote it once it has applied its relay log"),
        _ => findings::quorum(),
    }
}
