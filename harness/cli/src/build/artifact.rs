//! What a build gives: instrumented executables, and how to start them.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::pin::Pin;
use crate::symbols::Workspace;

/// The executables of one build, and where their sources are.
pub struct Build {
    /// By package, then by kind of target as `cargo test` runs them, then by name.
    pub artifacts: Vec<Artifact>,
    pub workspace: Workspace,
    /// How many proc-macro crates `cargo test` would run unit tests of. Those are never instrumented.
    pub proc_macro_crates: u64,
}

impl Build {
    /// See [`racefuzz_report::Scope::workspace_folder`].
    pub fn folder_in_repository(&self) -> String {
        let root = &self.workspace.root;
        let repository = root.ancestors().find(|folder| folder.join(".git").exists());
        let below = repository.and_then(|repository| root.strip_prefix(repository).ok());
        below.map_or(String::new(), |folder| folder.display().to_string())
    }
}

/// An instrumented executable, and how to start it.
#[derive(Clone, Debug)]
pub struct Artifact {
    /// Its absolute path.
    pub executable: PathBuf,
    /// The file as it was built, whatever another command puts at that path.
    pub pin: Pin,
    /// How to name it to the user: `mycrate (lib)`, `pool (test)`, `server (bin)`, and where
    /// several members have such a target, `pool (test in server)`.
    pub target: String,
    /// The name of its cargo target.
    pub name: String,
    /// What it does when started.
    pub kind: ArtifactKind,
    /// The package's folder for tests, and the current folder for programs.
    pub working_dir: PathBuf,
    /// What cargo would add to the environment. `LD_LIBRARY_PATH` also selects the runtime.
    pub env: Environment,
    /// The program and arguments that cargo would start it through, if any.
    pub runner: Vec<String>,
}

/// The variables that an executable gets on top of this command's own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Environment(pub(super) Vec<(OsString, OsString)>);

impl Environment {
    /// The value that the executable sees.
    pub fn get(&self, name: &str) -> Option<OsString> {
        let added = self.0.iter().rfind(|(key, _)| key == name);
        added.map(|(_, value)| value.clone()).or_else(|| env::var_os(name))
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.push((name.into(), value.into()));
    }
}

/// What an executable does when started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArtifactKind {
    /// Runs `#[test]` functions under libtest.
    Tests,
    /// A doctest, or a test target with `harness = false`: runs its own `main`.
    Harnessless,
    /// A binary.
    Bin,
    /// An example.
    Example,
}

impl Artifact {
    /// The command that starts the executable as cargo would, given a path from its pin.
    pub fn command(&self, executable: &Path) -> Command {
        let mut command;
        if let [runner, arguments @ ..] = &self.runner[..] {
            command = Command::new(runner);
            command.args(arguments).arg(executable);
        } else {
            command = Command::new(executable);
            command.arg0(&self.executable);
        }
        command.current_dir(&self.working_dir).envs(self.env.0.iter().cloned());
        command
    }

    /// The flag that selects this program.
    pub(super) fn selector(&self) -> String {
        let flag = if self.kind == ArtifactKind::Example { "--example" } else { "--bin" };
        format!("{flag} {}", self.name)
    }
}
