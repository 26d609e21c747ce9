//! The crates of `targets/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

/// The root of the repository.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is inside the repository")
}

/// Runs cargo in `folder`, and gives its standard output.
pub fn cargo(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(folder).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

/// One crate to fuzz.
pub struct Fixture {
    /// Such as `patterns` or `real/flume_lost_wakeup`.
    pub name: String,
    pub folder: PathBuf,
    pub target_dir: PathBuf,
}

impl Fixture {
    pub fn workloads() -> Self {
        Self::new("workloads", "workloads")
    }

    pub fn sampling() -> Self {
        Self::new("sampling", "sampling")
    }

    pub fn system() -> Self {
        Self::new("system", "system")
    }

    /// Any crate that has a lock file.
    pub fn outside(folder: PathBuf) -> Self {
        Self { name: folder.display().to_string(), folder, ..Self::system() }
    }

    /// Every crate whose bugs are measured.
    pub fn buggy() -> Result<Vec<Self>> {
        let mut all = vec![Self::workloads(), Self::new("patterns", "patterns"), Self::system()];
        all.extend(Self::real("buggy")?);
        Ok(all)
    }

    /// The real bugs' twins.
    pub fn fixed() -> Result<Vec<Self>> {
        Self::real("fixed")
    }

    pub fn is_real(&self) -> bool {
        self.name.starts_with("real/")
    }

    /// What tables and filters call one of its tests. A real bug's crate has only one.
    pub fn label(&self, test: &str) -> String {
        if self.is_real() { self.name.clone() } else { format!("{}/{test}", self.name) }
    }

    fn real(twin: &str) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for entry in fs::read_dir(checkout().join("targets/real"))? {
            let name = format!("real/{}", entry?.file_name().display());
            all.push(Self::new(&name, &format!("{name}/{twin}")));
        }
        all.retain(|fixture| fixture.folder.is_dir());
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    fn new(name: &str, folder: &str) -> Self {
        Self {
            name: name.into(),
            folder: checkout().join("targets").join(folder),
            target_dir: checkout().join("benches/target/fixtures"),
        }
    }
}
