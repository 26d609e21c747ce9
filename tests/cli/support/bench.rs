//! Building and fuzzing C and C++ programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use racefuzz_report::Status;
use tempfile::TempDir;

use super::{Exit, Outcome};

/// A folder to build in, outside any cargo project. Commands run among the sources.
pub struct Bench(TempDir);

impl Bench {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The folder of the C and C++ sources.
    pub fn sources() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../targets/c")
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-racefuzz"));
        command.arg("racefuzz").args(arguments.first());
        if matches!(arguments, ["exec" | "verify", ..]) {
            command.args(["--no-save", "--no-regressions"]);
        }
        command.args(arguments.iter().skip(1)).current_dir(Self::sources());
        command.env("RACEFUZZ_CACHE_DIR", self.path("cache")).env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn conclude(&self, command: &mut Command) -> Outcome {
        let _ = fs::remove_file(self.path("report.json"));
        let output = command.output().unwrap();
        Outcome {
            status: output.status,
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            json: fs::read_to_string(self.path("report.json")).ok(),
        }
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.conclude(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &[&str]) -> String {
        let outcome = self.run(arguments);
        assert!(outcome.status.success() && outcome.stderr.is_empty(), "{outcome}");
        outcome.stdout
    }

    /// Compiles and links one source, and gives the program's path.
    #[track_caller]
    pub fn build(&self, source: &str, flags: &[&str]) -> String {
        let program = self.path(&format!("{}{}", source.replace(['/', '.'], "-"), flags.concat()));
        let compiler = if source.ends_with(".c") { "cc" } else { "c++" };
        self.succeed(&[&[compiler, source, "-o", &program], flags].concat());
        program
    }

    /// Runs `exec` or `replay`, with a report.
    pub fn on(&self, words: &str, program: &[&str]) -> Outcome {
        let (words, report) = (Vec::from_iter(words.split(' ')), self.path("report.json"));
        self.run(&[&words[..], &["--json", &report, "--"], program].concat())
    }

    #[track_caller]
    pub fn assert_clean(&self, program: &str, runs: u64) {
        let outcome = self.on(&format!("exec --seed 1 --runs {runs}"), &[program]);
        let test = outcome.only_test(Exit::Clean);
        assert_eq!((test.status, test.warnings.len()), (Status::Clean, 0), "{outcome}");
        assert!(test.runs == runs || test.exhausted, "{outcome}");
    }
}
