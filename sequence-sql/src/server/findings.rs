//! What `doctor` says in the same words of every kind of server.

use sequence_core::report::{Finding, Severity};

/// Takes back each claim that a fault is survived, if `server` names one that our tests don't cover.
pub(crate) fn unless_untested(server: Option<String>, findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
    let judge = |found: Finding| match &server {
        Some(server) if found.severity == Severity::Ok => Finding::unknown(
            found.check,
            format!("by its settings, {}; but sequence has not been tested on {server}", found.message),
            "check in that server's manual that a commit survives a crash and a failover",
        ),
        _ => found,
    };
    findings.into_iter().map(judge).collect()
}

/// For a server that follows another, and takes writes.
pub(crate) fn writable_replica() -> Finding {
    Finding::danger(
        "failover",
        "this server is a replica that takes writes, so it and its primary can give out the same number",
        "point the url at the primary",
    )
}

/// For a server that nothing follows.
pub(crate) fn no_replica(has_other_hosts: bool) -> Finding {
    match has_other_hosts {
        false => Finding::ok("failover", "no replica is connected"),
        true => Finding::unknown(
            "failover",
            "the url names several hosts, but no replica is connected to this one",
            "remove each host that has counters of its own, or that could be promoted without the latest commits",
        ),
    }
}

/// For several replicas, of which a commit waits only for the quickest.
pub(crate) fn quorum() -> Finding {
    Finding::unknown(
        "failover",
        "commits wait for only some of the replicas, so what a failover loses depends on which is promoted",
        "make sure that only the most advanced replica is promoted",
    )
}
