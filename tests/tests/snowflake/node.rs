//! A running `snowflake_node`, and the ids that it has written.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use sequence_snowflake::{Decoded, Layout};
use sequence_tests::wait_for;
use tempfile::NamedTempFile;

pub struct Node {
    child: Child,
    file: NamedTempFile,
}

impl Node {
    pub fn start(settings: &[(&str, String)], skew: i64) -> Self {
        let file = NamedTempFile::new().unwrap();
        let child = Command::new(env!("CARGO_BIN_EXE_snowflake_node"))
            .arg(file.path())
            .arg(skew.to_string())
            .args(settings.iter().map(|(key, value)| format!("{key}={value}")))
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            // In a group of its own, the kernel ends it if the test dies while it is stopped.
            .process_group(0)
            .spawn()
            .unwrap();
        Self { child, file }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn count(&self) -> u64 {
        self.file.as_file().metadata().unwrap().len() / 8
    }

    pub fn last(&self) -> Option<Decoded> {
        let mut bytes = [0; 8];
        self.file.as_file().read_exact_at(&mut bytes, self.count().checked_sub(1)? * 8).unwrap();
        Some(Layout::STARTER.decode(i64::from_le_bytes(bytes)).unwrap())
    }

    pub fn ids(&self) -> Vec<i64> {
        fs::read(self.file.path()).unwrap().as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes)).collect()
    }

    pub fn assert_running(&mut self) {
        assert_eq!(self.child.try_wait().unwrap(), None, "a node has ended: {}", self.end().1);
    }

    /// Sends `SIGSTOP`, and waits until it has taken effect.
    pub fn stop(&mut self) {
        let pid = Pid::from_child(&self.child);
        kill_process(pid, Signal::STOP).unwrap();
        assert!(waitpid(Some(pid), WaitOptions::UNTRACED).unwrap().is_some_and(|(_, status)| status.stopped()));
    }

    pub fn resume(&mut self) {
        kill_process(Pid::from_child(&self.child), Signal::CONT).unwrap();
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Waits for it to end by itself, and gives its status and what it printed.
    pub fn end(&mut self) -> (Option<i32>, String) {
        let status = wait_for("the node to end", || self.child.try_wait().unwrap());
        let mut printed = String::new();
        self.child.stderr.as_mut().unwrap().read_to_string(&mut printed).unwrap();
        (status.code(), printed)
    }

    pub fn shut_down(&mut self) {
        self.child.stdin = None;
        assert_eq!(self.end(), (Some(0), String::new()));
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// How many ids were written, and how many of them repeat another.
pub fn tally<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> (usize, usize) {
    let ids: Vec<_> = nodes.into_iter().flat_map(Node::ids).collect();
    (ids.len(), ids.len() - ids.iter().collect::<HashSet<_>>().len())
}
