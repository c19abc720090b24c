//! The rows and their targets. Each starts servers of its own, so none inherits another's data.

mod burst;
mod defined;
mod deleting;
mod flat;
mod gapless;
mod http;
mod journal;
mod ledger;
mod mysql;
mod postgres;
mod prefetch;
mod redis;
mod scramble;
mod snowflake;

use crate::load::Bench;
use crate::report::Report;

pub fn run(bench: &Bench, report: &mut Report) {
    redis::run(bench, report);
    prefetch::run(bench, report);
    defined::run(bench, report);
    postgres::run(bench, report);
    mysql::run(bench, report);
    gapless::run(bench, report);
    journal::run(bench, report);
    deleting::run(bench, report);
    ledger::run(bench, report);
    http::run(bench, report);
    burst::run(bench, report);
    flat::run(bench, report);
    scramble::run(bench, report);
    // Last, since ferroid's clock thread then ticks until the process ends.
    snowflake::run(bench, report);
}
