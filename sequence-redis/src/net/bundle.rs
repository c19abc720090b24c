//! Puts the requests that wait for one server into one pipeline, and sorts the answers out again.
//!
//! Starting a script costs Redis more than most of its work for one key. So where keys may share a script, which is
//! anywhere but on a cluster, the calls of a script that ends in `each.lua` become one call.

use redis::{Cmd, Pipeline, Value};

use super::request::Request;
use crate::tuning;

/// A request, and whoever waits for its answer.
pub(super) struct Call<T> {
    pub(super) request: Request,
    /// Whether it follows a cluster's `ASK`.
    pub(super) asking: bool,
    pub(super) caller: T,
}

/// Who waits for each command of a pipeline.
pub(super) struct Bundle<T>(Vec<Command<T>>);

struct Command<T> {
    asking: bool,
    is_for_each_key: bool,
    callers: Vec<T>,
}

impl<T> Bundle<T> {
    /// The calls are concurrent, so their order is not kept.
    pub(super) fn pack(mut calls: Vec<Call<T>>, is_cluster: bool) -> (Pipeline, Self) {
        let script_of = |call: &Call<T>| call.request.script.map(str::as_ptr);
        calls.sort_by_key(script_of);
        let (mut pipeline, mut commands) = (Pipeline::with_capacity(calls.len()), Vec::with_capacity(calls.len()));
        let mut calls = calls.into_iter().peekable();
        while let Some(first) = calls.next() {
            let (script, asking, is_for_each_key) = (script_of(&first), first.asking, first.request.is_for_each_key());
            let room = if is_for_each_key && !is_cluster { tuning::KEYS_IN_A_SCRIPT - 1 } else { 0 };
            let others = std::iter::from_fn(|| calls.next_if(|call| script_of(call) == script)).take(room);
            let (requests, callers) = [first].into_iter().chain(others).map(|call| (call.request, call.caller)).unzip();
            if asking {
                pipeline.cmd("ASKING");
            }
            pipeline.add_command(merge(requests));
            commands.push(Command { asking, is_for_each_key, callers });
        }
        (pipeline, Self(commands))
    }

    /// Each caller with its answer. It leaves in `answers` those to commands that were added after packing.
    pub(super) fn unpack(self, answers: &mut impl Iterator<Item = Value>) -> Vec<(T, Value)> {
        let mut unpacked = Vec::with_capacity(self.0.len());
        for Command { asking, is_for_each_key, callers } in self.0 {
            match answers.nth(usize::from(asking)).unwrap_or_default() {
                Value::Array(each) if is_for_each_key && each.len() == callers.len() => {
                    unpacked.extend(callers.into_iter().zip(each));
                }
                answer => unpacked.extend(std::iter::repeat_n(answer, callers.len()).zip(callers).map(|(a, c)| (c, a))),
            }
        }
        unpacked
    }

    pub(super) fn callers(self) -> impl Iterator<Item = T> {
        self.0.into_iter().flat_map(|command| command.callers)
    }
}

/// Several calls of one script, each `EVALSHA hash 1 key arguments…`, as one call with all keys and then all arguments.
fn merge(mut requests: Vec<Request>) -> Cmd {
    if requests.len() == 1 {
        return requests.remove(0).command;
    }
    let count = requests.len().to_string();
    let head = requests[0].words().take(2).chain([count.as_bytes()]);
    let keys = requests.iter().filter_map(|request| request.words().nth(3));
    let arguments = requests.iter().flat_map(|request| request.words().skip(4));
    let mut merged = Cmd::new();
    for word in head.chain(keys).chain(arguments) {
        merged.arg(word);
    }
    merged
}
