//! Plays random histories of a store's life. There is one oracle: no module prints the same text twice.
//!
//! | File | Job |
//! |---|---|
//! | `history` | The steps, and how a seed chooses them |
//! | `modules` | The application's modules, their settings, and the oracle |
//! | `sites` | The stores, and the clock that they and the processes share |
//! | `file` | An export, and its import, by the calls that the command makes |
//! | `player` | Carries out each step as the manual says |
//! | `advice` | Does what an error's message tells a person to do |
//!
//! To add an operation, give it a variant of `Step`, a line in `Step::random` and an arm in `Player::take`.
//!
//! `TEST_SEED` gives the first seed. With `TEST_SECONDS`, it plays one seed after another for that long.

#![cfg(target_os = "linux")]

mod advice;
mod file;
mod history;
mod modules;
mod player;
mod sites;

use std::time::Instant;

use sequence_tests::Redis;

use self::history::History;
use self::player::{Player, Tally};

/// As many as take well under a minute.
const HISTORIES: u64 = 100;

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[tokio::test]
async fn no_history_prints_a_serial_twice() {
    let (redis, began) = (Redis::builder().test_clock().start(), Instant::now());
    let (first, seconds) = (variable("TEST_SEED").unwrap_or(0), variable("TEST_SECONDS"));
    let goes_on = |seed: &u64| seconds.map_or(seed - first < HISTORIES, |most| began.elapsed().as_secs() < most);
    println!("the first seed is {first}");
    let (mut tally, mut failed, mut played) = (Tally::default(), Vec::new(), 0);
    for seed in (first..).take_while(goes_on) {
        let history = History::random(seed);
        if let Err(failure) = Player::play(&redis, &history, &mut tally).await {
            let (history, failure) = shorten(&redis, history, failure).await;
            println!("seed {seed}: {failure}\n{history}");
            failed.push(seed);
        }
        played += 1;
    }
    println!("{played} histories: {tally:?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    // A store that refused everything would repeat nothing.
    assert!(tally.served > 2 * tally.refused, "too many draws were refused for good");
    assert!(tally.restored * tally.pruned * tally.retired > 0, "a kind of step never came to pass");
    assert!(tally.defined > played, "too many definitions were refused");
}

/// Leaves out ever shorter runs of steps, as long as the history still fails.
async fn shorten(redis: &Redis, mut history: History, mut failure: String) -> (History, String) {
    let mut run = history.steps.len().div_ceil(2);
    while run > 0 {
        let before = history.steps.len();
        for start in (0..before).step_by(run).rev() {
            let mut shorter = history.clone();
            shorter.steps.drain(start..(start + run).min(history.steps.len()));
            if let Err(again) = Player::play(redis, &shorter, &mut Tally::default()).await {
                (history, failure) = (shorter, again);
            }
        }
        if run > 1 || history.steps.len() == before {
            run /= 2;
        }
    }
    (history, failure)
}
