//! What it costs to keep a module's rules in the store.

use sequence_core::{Context, Rules};
use sequence_tests::Redis;

use crate::load::Bench;
use crate::open::{self, Generate, modules};
use crate::probe::Probe;
use crate::report::{Check, Report, Target, duration, grouped};

pub fn run(bench: &Bench, report: &mut Report) {
    for (name, tasks) in [("Defined module on Redis, 1 task", 1), ("Defined module on Redis, 512 tasks", 512)] {
        if !bench.begins(name) {
            continue;
        }
        let (server, module) = (Redis::start(), modules(1));
        let open = |context: Context| bench.runtime.block_on(open::redis(&server, &context));
        let defined = open(Context::new().with_namespace("defined").unwrap());
        bench.runtime.block_on(defined.define(&module[0], Rules::new())).unwrap();
        let configured = open(Context::new().with_module(&module[0], Rules::new()));
        let (ours, peer) = (Generate(defined, module.clone()), Generate(configured, module));
        [&ours, &peer].into_iter().for_each(|side| bench.warm_up(tasks, side));
        let rates = bench.in_turns([&|| bench.rate(tasks, &ours), &|| bench.rate(tasks, &peer)]);
        report.compare(name, "a configured one", rates, Target::Rate(0.95));
    }

    let name = format!("Defined modules, {} in the store", grouped(bench.crowd));
    if bench.begins(&name) {
        let ([before, small], [after, large]) = (Probe::Defined.run_apart(0), Probe::Defined.run_apart(bench.crowd));
        let mut check = |what: &str, found: String, ratio: f64| {
            let (name, target) = (format!("{name}: {what}"), "at most 1.5× that with none".to_owned());
            report.checks.push(Check { name, found, target, met: (!ratio.is_nan()).then_some(ratio <= 1.5) });
        };
        check("time to start", format!("{}; {} with none", duration(after), duration(before)), after / before);
        check("peak memory with 1,000 in use", format!("{large:.0} MB; {small:.0} MB with none"), large / small);
    }
}
