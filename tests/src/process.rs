//! A server process that cannot outlive the test.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::PATIENCE;

/// Waits for its input to close, which happens however the test process ends, then cleans up in its place.
const WATCHDOG: &str = r#"read -r _; kill -s CONT -- "-$1"; kill -s "$2" -- "-$1"; sleep 1; rm -rf "$3""#;

const LOG: &str = "server.log";

/// The signal that ends a server at once.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stop {
    Kill,
    /// Lets PostgreSQL free its shared memory.
    Quit,
}

#[derive(Debug)]
pub(crate) struct Process {
    server: Child,
    watchdog: Child,
    stop: Stop,
}

impl Process {
    /// Runs `command` in `dir` until `is_ready`. If it exits first, the error is its log.
    pub(crate) fn start(
        command: &mut Command,
        dir: &Path,
        stop: Stop,
        mut is_ready: impl FnMut() -> bool,
    ) -> Result<Self, String> {
        let output = File::options().create(true).append(true).open(dir.join(LOG)).expect("cannot open the log");
        command.current_dir(dir).stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
        let server = command.process_group(0).spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let signal = match stop {
            Stop::Kill => "KILL",
            Stop::Quit => "QUIT",
        };
        let watchdog = Command::new("sh")
            .args(["-c", WATCHDOG, "watchdog", &server.id().to_string(), signal])
            .arg(dir)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .expect("cannot run sh");

        let mut process = Self { server, watchdog, stop };
        let deadline = Instant::now() + PATIENCE;
        while !is_ready() {
            if process.has_exited() {
                return Err(log(dir));
            }
            assert!(Instant::now() < deadline, "{command:?} did not get ready:\n{}", log(dir));
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(process)
    }

    /// Signals the server and the children in its group.
    pub(crate) fn signal(&mut self, signal: Signal) {
        // Once the server has been reaped, its id may belong to a stranger.
        if !self.has_exited() {
            let _ = kill_process_group(Pid::from_child(&self.server), signal);
        }
    }

    /// Sends `signal` and waits for the server to exit.
    pub(crate) fn end(mut self, signal: Signal) {
        self.signal(signal);
        crate::wait_until("the server to exit", || self.has_exited());
    }

    fn has_exited(&mut self) -> bool {
        !matches!(self.server.try_wait(), Ok(None))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.watchdog.kill();
        let _ = self.watchdog.wait();
        self.signal(Signal::CONT);
        self.signal(match self.stop {
            Stop::Kill => Signal::KILL,
            Stop::Quit => Signal::QUIT,
        });
        let _ = self.server.wait();
    }
}

/// Everything the servers started in `dir` have printed.
pub(crate) fn log(dir: &Path) -> String {
    String::from_utf8_lossy(&fs::read(dir.join(LOG)).unwrap_or_default()).into_owned()
}

pub(crate) fn find_on_path(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|dir| dir.join(program)).find(|path| path.is_file())
}

/// A directory under `/tmp`: the path of a Unix socket must be short, and PostgreSQL's user must be able to reach it.
pub(crate) fn server_dir(server: &str) -> tempfile::TempDir {
    tempfile::Builder::new().prefix(&format!("sequence-{server}-")).tempdir_in("/tmp").expect("cannot write in /tmp")
}
