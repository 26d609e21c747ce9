//! The pinned releases, and getting them from the registry.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::fixture::{Fixture, cargo};

/// A release in the registry. Its own lock file pins its dependencies.
pub struct Release {
    pub name: &'static str,
    pub version: &'static str,
    pub features: &'static str,
    /// Cargo's flags that select its tests.
    pub selection: &'static [&'static str],
    /// Development dependencies that the selected tests do not use, and that take long to build.
    unused: &'static [&'static str],
}

const fn release(name: &'static str, version: &'static str) -> Release {
    Release { name, version, features: "", selection: &["--tests"], unused: &["criterion"] }
}

pub const RELEASES: [Release; 20] = [
    release("arc-swap", "1.9.5"),
    release("async-channel", "2.5.0"),
    release("async-lock", "3.5.0"),
    release("bb8", "0.9.1"),
    release("concurrent-queue", "2.5.0"),
    release("crossbeam-channel", "0.5.17"),
    release("crossbeam-deque", "0.8.8"),
    release("crossbeam-epoch", "0.9.21"),
    release("crossbeam-queue", "0.3.14"),
    release("crossbeam-utils", "0.8.23"),
    release("dashmap", "6.2.1"),
    Release {
        features: "rt_tokio_1",
        selection: &[
            "--test=managed",
            "--test=managed_cancellation",
            "--test=managed_deadlock",
            "--test=managed_resize",
            "--test=unmanaged",
        ],
        unused: &["async-std", "config", "criterion", "smol-macros"],
        ..release("deadpool", "0.13.1")
    },
    release("event-listener", "5.4.2"),
    release("flume", "0.12.0"),
    // One of its tests runs one of its examples.
    Release { selection: &[], ..release("once_cell", "1.21.4") },
    release("parking_lot", "0.13.0"),
    release("rayon-core", "1.13.0"),
    release("thread_local", "1.1.10"),
    Release {
        features: "full,test-util",
        // The rest spawn no task, or need unstable features, another platform or tokio's own workspace.
        selection: &[
            "--test=coop_budget",
            "--test=fs_file",
            "--test=io_async_fd",
            "--test=io_driver_drop",
            "--test=io_mem_stream",
            "--test=join_handle_panic",
            "--test=macros_*",
            "--test=net_unix_pipe",
            "--test=process_issue_*",
            "--test=process_stdin_shutdown",
            "--test=rt_*",
            "--test=signal_ctrl_c",
            "--test=signal_realtime",
            "--test=sync_*",
            "--test=task_*",
            "--test=tcp_*",
            "--test=time_*",
            "--test=udp",
            "--test=uds_*",
            "--test=unix_shutdown",
        ],
        unused: &[
            "backtrace",
            "futures-concurrency",
            "mio-aio",
            "mockall",
            "proptest",
            "tracing-mock",
        ],
        ..release("tokio", "1.55.0")
    },
    Release {
        features: "full",
        selection: &[
            "--test=abort_on_drop",
            "--test=io_sync_bridge",
            "--test=panic",
            "--test=spawn_pinned",
            "--test=sync_*",
            "--test=task_*",
        ],
        ..release("tokio-util", "0.7.20")
    },
];

impl Release {
    /// Its copy in `parent`, which is made if need be. All releases share a target folder there.
    pub fn fixture(&self, parent: &Path) -> Result<Fixture> {
        let folder = parent.join(format!("{}-{}", self.name, self.version));
        if !folder.exists() {
            self.unpack(parent, &folder).with_context(|| format!("could not get {}", self.name))?;
        }
        Ok(Fixture { name: self.name.into(), folder, target_dir: parent.join("target") })
    }

    /// Copies the release to `folder`, as a workspace of its own. No source file is changed.
    fn unpack(&self, parent: &Path, folder: &Path) -> Result<()> {
        fs::create_dir_all(parent)?;
        let scratch = tempfile::tempdir_in(parent)?;
        let source = self.download(scratch.path())?;
        let copy = scratch.path().join("copy");
        let copied = Command::new("cp").arg("-r").args([&source, &copy]).status()?;
        ensure!(copied.success(), "cp failed");

        // A published manifest has a section for each dependency.
        let manifest = fs::read_to_string(copy.join("Cargo.toml"))?;
        let is_unused = |section: &&str| {
            let header = section.lines().next().unwrap_or_default();
            self.unused.iter().any(|name| header.ends_with(&format!("dev-dependencies.{name}]")))
        };
        let kept: Vec<_> = manifest.split("\n[").filter(|section| !is_unused(section)).collect();
        fs::write(copy.join("Cargo.toml"), kept.join("\n[") + "\n[workspace]\n")?;
        // It would pin a compiler that is too old.
        let _ = fs::remove_file(copy.join("rust-toolchain.toml"));
        // This drops from the lock file what is no longer needed, and keeps the other versions.
        cargo(&copy, &["update", "--workspace"])?;
        Ok(fs::rename(copy, folder)?)
    }

    /// Has cargo fetch the release, by way of a package in `folder` that depends on it.
    fn download(&self, folder: &Path) -> Result<PathBuf> {
        let Self { name, version, .. } = self;
        let manifest = format!(
            "workspace = {{}}\npackage.name = 'fetch'\nlib.path = 'none.rs'\ndependencies.{name} = '={version}'"
        );
        fs::write(folder.join("Cargo.toml"), manifest)?;
        let metadata: Value =
            serde_json::from_slice(&cargo(folder, &["metadata", "--format-version=1"])?)?;
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let package =
            packages.find(|package| package["name"] == *name).context("it is not listed")?;
        let manifest = package["manifest_path"].as_str().context("it has no manifest")?;
        Ok(Path::new(manifest).with_file_name(""))
    }
}
