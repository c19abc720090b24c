use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// The binary under test. The workspace's own has every feature that any of its crates turns on; an installed one may not.
pub fn program() -> String {
    std::env::var("TEST_COMMAND").unwrap_or_else(|_| env!("CARGO_BIN_EXE_sequence").to_owned())
}

/// A user's home, which is also the working folder.
pub struct Home(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn own_file(&self) -> PathBuf {
        self.path("data/sequence/sequence.db")
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    /// `line` is split at spaces, and a word that starts with `+` stands for `--set sequence.…`.
    pub fn command(&self, line: &str) -> Command {
        self.command_of(&program(), line)
    }

    pub fn command_of(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.0.path()).env("XDG_DATA_HOME", self.path("data"));
        command.env("TZ", zone_near_noon()).env("SEQUENCE_TIMEOUT", "30s").current_dir(self.0.path());
        // Only a test that has started a Redis may reach one, whatever the command gets wrong.
        if !line.contains("redis") {
            command.env("SEQUENCE_REDIS_ENABLED", "false");
        }
        for word in line.split(' ') {
            match word.strip_prefix('+') {
                Some(setting) => command.args(["--set", &format!("sequence.{setting}")]),
                None => command.arg(word),
            };
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// What a command that must succeed prints, without the last line break.
    #[track_caller]
    pub fn out(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, Some(0), "{line}: {ran:?}");
        ran.stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.out(&format!("{line} --json"))).unwrap()
    }

    /// The command must end with `code`, name `cause`, and print no result.
    #[track_caller]
    pub fn assert_fails(&self, line: &str, code: i32, cause: &str) {
        let ran = self.run(line);
        assert!(ran.code == Some(code) && ran.stdout.is_empty() && ran.stderr.contains(cause), "{line}: {ran:?}");
        assert!(!ran.stderr.contains("hunter2"), "{ran:?}");
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

/// The binary reads the real clock, so it runs in a zone where midnight is hours away.
fn zone_near_noon() -> &'static str {
    static ZONE: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    ZONE.get_or_init(|| format!("Etc/GMT{:+}", sequence_core::Timestamp::now().as_second() / 3600 % 24 - 12))
}

/// Today in the binary's zone, written with `format`.
pub fn today(format: &str) -> String {
    sequence_core::Timestamp::now().in_tz(zone_near_noon()).unwrap().strftime(format).to_string()
}
