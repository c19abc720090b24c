//! Runs sequence and its peers in turns, on servers that it starts, and prints Markdown.

mod chart;
mod database;
mod load;
mod open;
mod probe;
mod report;
mod rows;
mod stats;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use tokio::runtime::Runtime;

use crate::load::Bench;
use crate::report::Report;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/performance.svg");

/// Runs sequence and its peers side by side. A missed target is reported, and is no failure.
#[derive(Parser)]
struct Options {
    /// Run only the rows whose name holds one of these, in any case
    filters: Vec<String>,
    /// Short rounds and small sizes: for trying a change, not for figures
    #[arg(long)]
    quick: bool,
    /// Where to draw the chart [default: docs/performance.svg, after a full run of a release build]
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    #[arg(long, hide = true, requires = "size")]
    probe: Option<probe::Probe>,
    #[arg(long, hide = true)]
    size: Option<usize>,
}

fn main() -> ExitCode {
    let Options { filters, quick, chart, probe, size } = Options::parse();
    let runtime = Runtime::new().expect("a runtime");
    if let Some((probe, size)) = probe.zip(size) {
        probe.run_here(&runtime, size);
        return ExitCode::SUCCESS;
    }
    let full = !quick && filters.is_empty() && !cfg!(debug_assertions);
    let (rounds, millis, crowd) = if quick { (3, 100, 2_000) } else { (7, 500, 100_000) };
    let bench = Bench { runtime, filters, rounds, slice: Duration::from_millis(millis), crowd };

    let (started, mut report) = (Instant::now(), Report::default());
    rows::run(&bench, &mut report);
    if report.is_empty() {
        eprintln!("no row's name holds that; try redis, prefetch, postgres, ledger, http, flat cost or snowflake");
        return ExitCode::from(2);
    }
    print!("{}\n{report}", conditions(&bench));
    eprintln!("took {} s", started.elapsed().as_secs());

    if let Some(path) = chart.or_else(|| full.then(|| CHART.into())) {
        if let Err(cause) = std::fs::write(&path, chart::draw(&report.comparisons)) {
            eprintln!("can't write {}: {cause}", path.display());
            return ExitCode::FAILURE;
        }
        eprintln!("drew {}", path.display());
    }
    ExitCode::SUCCESS
}

fn conditions(bench: &Bench) -> String {
    let about = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = about.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    format!(
        "{}{} cores of {}, {}, shared with the servers. Medians of {} rounds of {:?} a side, taken in turns after a \
         warm-up; ± is half the range.\n",
        if cfg!(debug_assertions) { "**A debug build: these figures mean nothing.** " } else { "" },
        bench.runtime.metrics().num_workers(),
        model.map_or(std::env::consts::ARCH, |(_, name)| name),
        std::env::consts::OS,
        bench.rounds,
        bench.slice,
    )
}
