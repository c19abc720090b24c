//! What each set-up promises when Redis, the network or the ledger fails. `docs/guarantees.md` is the summary.

/// Makes two tests of each function that takes a [`SetUp`](trial::SetUp).
macro_rules! in_both_set_ups {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn with_a_ledger() {
                super::$name(crate::trial::SetUp::Ledger);
            }

            #[test]
            fn redis_alone() {
                super::$name(crate::trial::SetUp::Alone);
            }
        }
    )+};
}

mod cluster;
mod crash;
mod disk;
mod healthy;
mod interleavings;
mod large;
mod ledger;
mod loss;
mod mistakes;
mod mysql_ledger;
mod network;
mod recovery_time;
mod replication;
mod rule_change;
mod runtimes;
mod sentinel;
mod trial;
mod unconfirmed;
mod uncovered;
mod unrecognised;
