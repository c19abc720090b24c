//! What could make a PostgreSQL server repeat a number.

use sequence_core::report::Finding;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::failure::{self, column, only};
use crate::server::{Attempt, Security, findings};

/// The major versions on which the fault tests have passed.
const TESTED: [&str; 4] = ["15", "16", "17", "18"];

/// Logical subscribers are no standbys. A standby that is away may have left its slot. `sync_state` is null for a role
/// outside `pg_monitor`. Services with a storage or failover of their own show in the names of their settings.
const FACTS: &str = "
    WITH standbys AS (
        SELECT sync_state FROM pg_stat_replication AS r
        WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE active_pid = r.pid AND slot_type = 'logical')
    )
    SELECT pg_is_in_recovery(),
           current_setting('fsync')::boolean,
           current_setting('full_page_writes')::boolean,
           (SELECT relpersistence = 'p' FROM pg_class WHERE oid = $1::regclass),
           current_setting('synchronous_standby_names') <> '',
           array(SELECT coalesce(sync_state, 'hidden') FROM standbys),
           EXISTS (SELECT FROM pg_replication_slots WHERE slot_type = 'physical' AND NOT active) OR EXISTS (
               SELECT FROM pg_publication_tables WHERE tablename = 'sequence_records'),
           array(SELECT p FROM unnest('{SELECT,INSERT,UPDATE}'::text[]) AS p WHERE NOT has_table_privilege($1, p)),
           coalesce(inet_client_addr() <<= '127.0.0.0/8' OR inet_client_addr() = '::1', true),
           current_setting('server_version'),
           (SELECT min(name) FROM pg_settings
            WHERE name ~ '^(alloydb|apg|aurora|azure|bdr|citus|cloudsql|neon|pgactive|polar|rds|spock|yb)[._]')";

/// Whether logical replication writes another server's rows into the table. Such a server takes writes too.
pub(super) async fn is_subscriber(client: &Client, table: &str) -> Attempt<bool> {
    let sql = "SELECT EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = to_regclass($1))";
    Ok(column(only(&client.query_typed(sql, &[(&table, Type::TEXT)]).await?)?, 0)?)
}

pub(super) async fn examine(
    client: &Client,
    table: &str,
    security: Security,
    has_other_hosts: bool,
) -> Attempt<Vec<Finding>> {
    let rows = client.query_typed(FACTS, &[(&table, Type::TEXT)]).await?;
    let row = only(&rows)?;
    if column(row, 0)? {
        return Err(failure::standby());
    }
    let failover = match is_subscriber(client, table).await? {
        true => findings::writable_replica(),
        false => failover(column(row, 4)?, &column::<Vec<&str>>(row, 5)?, column(row, 6)?, has_other_hosts),
    };
    let faults = [crash(table, column(row, 1)?, column(row, 2)?, column(row, 3)?), failover];
    let mut findings = findings::unless_untested(untested(column(row, 9)?, column(row, 10)?), faults);
    findings.push(permissions(table, &column::<Vec<&str>>(row, 7)?));
    if security < Security::Signed && !column(row, 8)? {
        let message = "the server is on another host, and its certificate is not checked";
        findings.push(Finding::warning("tls", message, "add sslmode=verify-full to sequence.postgres.url"));
    }
    Ok(findings)
}

/// PostgreSQL's own versions look like `15.18`, and a packager may add a remark in brackets.
fn untested(version: &str, foreign_setting: Option<&str>) -> Option<String> {
    let number = version.split(" (").next().and_then(|number| number.split_once('.'));
    if !number.is_some_and(|(major, minor)| TESTED.contains(&major) && minor.parse::<u16>().is_ok()) {
        return Some(format!("version {version}"));
    }
    foreign_setting.map(|setting| format!("a server that has the setting {setting}"))
}

fn crash(table: &str, fsync: bool, full_page_writes: bool, logged: bool) -> Finding {
    if !logged {
        Finding::danger(
            "crash",
            "the table is unlogged, so a crash empties it",
            format!("ALTER TABLE {table} SET LOGGED"),
        )
    } else if !fsync {
        Finding::danger("crash", "fsync is off, so a power cut loses commits", "set fsync = on")
    } else if !full_page_writes {
        Finding::warning(
            "crash",
            "full_page_writes is off, so a power cut can tear a page",
            "set full_page_writes = on, unless the storage writes whole pages",
        )
    } else {
        Finding::ok("crash", "each commit is flushed to disk before its numbers are handed out")
    }
}

/// `standbys` has the `sync_state` of each. `may_have_others` is for an unused slot, or a publication of the table.
fn failover(synchronous: bool, standbys: &[&str], may_have_others: bool, has_other_hosts: bool) -> Finding {
    let behind = standbys.iter().filter(|state| !synchronous || ["async", "potential"].contains(state)).count();
    match standbys {
        _ if behind > 0 => Finding::danger(
            "failover",
            format!(
                "commits don't wait for {behind} of {} standbys; promoting such a one can repeat numbers",
                standbys.len()
            ),
            "make commits wait for each standby that can be promoted, with synchronous_standby_names",
        ),
        _ if may_have_others => Finding::unknown(
            "failover",
            "an unused replication slot or a publication of sequence_records may feed a copy that lacks the latest commits",
            "make sure that no such copy is ever promoted",
        ),
        [] if synchronous => Finding::warning(
            "failover",
            "commits wait for a synchronous standby, and none is connected",
            "start one; until then draws fail",
        ),
        [] => findings::no_replica(has_other_hosts),
        _ if standbys.contains(&"hidden") => Finding::unknown(
            "failover",
            "this role can't see which standbys commits wait for",
            "GRANT pg_monitor to it",
        ),
        ["quorum", _, ..] => findings::quorum(),
        _ => Finding::ok(
            "failover",
            "commits wait for every standby that is connected, so promoting one repeats nothing",
        ),
    }
}

fn permissions(table: &str, missing: &[&str]) -> Finding {
    match missing.join(", ").as_str() {
        "" => Finding::ok("permissions", format!("this role may read and write {table}")),
        missing => Finding::warning(
            "permissions",
            format!("this role lacks {missing} on {table}, so draws fail"),
            format!("GRANT {missing} ON {table} to it"),
        ),
    }
}
