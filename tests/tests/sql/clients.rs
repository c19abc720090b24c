//! What both stores must do for real processes.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_sql_client");

pub fn arguments(shape: [usize; 3], settings: &[String]) -> Vec<String> {
    [&shape.map(|number| number.to_string())[..], settings, &["sequence.timeout=30s".to_owned()]].concat()
}

fn start(processes: usize, shape: [usize; 3], settings: &[String]) -> Vec<Child> {
    let mut command = Command::new(PROGRAM);
    command.args(arguments(shape, settings)).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut children: Vec<_> = (0..processes).map(|_| command.spawn().unwrap()).collect();
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    children
}

/// Each key's values, sorted.
pub fn by_key(output: &str) -> BTreeMap<&str, Vec<i64>> {
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for (key, value) in output.lines().map(|line| line.split_once(' ').unwrap()) {
        values.entry(key).or_default().push(value.parse().unwrap());
    }
    values.values_mut().for_each(|values| values.sort_unstable());
    values
}

/// The store must be new: the processes race to create it.
pub fn crowd_gets_each_number_once(settings: &[String]) {
    let mut output = String::new();
    for child in start(8, [32, 20, 16], settings) {
        let ended = child.wait_with_output().unwrap();
        assert!(ended.status.success());
        output += std::str::from_utf8(&ended.stdout).unwrap();
    }
    let values = by_key(&output);
    assert_eq!(values.len(), 16);
    for (key, values) in values {
        assert!(values.iter().copied().eq(0..8 * 32 * 20 / 16), "{key}: {values:?}");
    }
}

pub fn killed_clients_repeat_nothing(settings: &[String]) {
    let mut output = String::new();
    for round in 1..=4 {
        for mut child in start(2, [8, usize::MAX / 2, 2], settings) {
            let mut printed = BufReader::new(child.stdout.take().unwrap());
            for _ in 0..25 * round {
                assert!(printed.read_line(&mut output).unwrap() > 0, "the client ended by itself");
            }
            child.kill().unwrap();
            child.wait().unwrap();
            printed.read_to_string(&mut output).unwrap();
        }
    }
    for (key, values) in by_key(&output) {
        assert!(values.is_sorted_by(|a, b| a < b), "{key} repeated a number");
    }
}
