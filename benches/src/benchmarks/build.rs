//! What a user of the shims pays for a cold debug build.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{self, Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use clap::{Args, value_parser};
use procfs::process::Process;
use serde_json::Value;
use tempfile::TempDir;

use crate::fixture::{cargo, checkout};
use crate::goals::Goals;
use crate::markdown::Table;
use crate::statistics::interleaved_medians;

/// The most wall time without the default features, as a multiple of the other checkout's.
const GOAL: f64 = 0.5;

/// The crate of the solver, and the features of the trace formats and of the page.
const OPTIONAL_PARTS: [&str; 3] = ["racefuzz-symbolic", "formats", "html"];

const SOURCE: &str = "#[racefuzz::test]
fn joins() {
    racefuzz::thread::spawn(|| ()).join().unwrap();
}";

#[derive(Args)]
pub struct Options {
    /// Another checkout of racefuzz to compare with, which is built with its default features
    #[arg(long, value_name = "PATH")]
    against: Option<PathBuf>,
    /// How often each build is timed
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u64).range(1..))]
    rounds: u64,
}

/// A generated crate with one test.
struct User {
    name: String,
    folder: TempDir,
    /// The features of each of racefuzz's crates that its build has compiled.
    compiled: BTreeMap<String, BTreeSet<String>>,
}

impl User {
    /// Generates the crate, and fetches the dependencies that the lock file of `racefuzz` names.
    fn new(name: &str, racefuzz: &Path, default_features: bool) -> Result<Self> {
        let (folder, path) = (tempfile::tempdir()?, serde_json::to_string(racefuzz)?);
        let manifest = format!(
            "workspace = {{}}\npackage = {{ name = 'user', edition = '2024' }}\nlib.path = 'lib.rs'\n\
             dependencies.racefuzz = {{ path = {path}, default-features = {default_features} }}"
        );
        fs::write(folder.path().join("Cargo.toml"), manifest)?;
        fs::write(folder.path().join("lib.rs"), SOURCE)?;
        fs::write(folder.path().join("Cargo.lock"), fs::read(racefuzz.join("Cargo.lock"))?)?;
        cargo(folder.path(), &["fetch"])?;
        Ok(Self { name: name.into(), folder, compiled: BTreeMap::new() })
    }

    /// Builds the test in an empty target folder, and gives the wall and CPU seconds.
    fn build(&mut self) -> Result<[f64; 2]> {
        eprintln!("building {}", self.name);
        let (started, cpu_before) = (Instant::now(), cpu_seconds_of_children()?);
        let build = "test --no-run --offline --message-format=json-render-diagnostics \
            --target-dir=target --config=build.build-dir='target' --config=build.rustc-wrapper=''";
        let messages = cargo(self.folder.path(), &Vec::from_iter(build.split_whitespace()))?;
        let seconds = [started.elapsed().as_secs_f64(), cpu_seconds_of_children()? - cpu_before];
        fs::remove_dir_all(self.folder.path().join("target"))?;

        for message in serde_json::Deserializer::from_slice(&messages).into_iter::<Value>() {
            let message = message?;
            if let Some(name) = message["target"]["name"].as_str()
                && name.starts_with("racefuzz")
            {
                let features = serde_json::from_value(message["features"].clone())?;
                self.compiled.insert(name.replace('_', "-"), features);
            }
        }
        Ok(seconds)
    }
}

/// The CPU time of all the descendants that have been waited for.
fn cpu_seconds_of_children() -> Result<f64> {
    let stat = Process::myself()?.stat()?;
    Ok((stat.cutime + stat.cstime) as f64 / procfs::ticks_per_second() as f64)
}

pub fn run(Options { against, rounds }: &Options) -> Result<Goals> {
    let mut users = vec![
        User::new("`default-features = false`", checkout(), false)?,
        User::new("the default features", checkout(), true)?,
    ];
    if let Some(other) = against {
        users.push(User::new(&format!("`{}`", other.display()), &path::absolute(other)?, true)?);
    }
    let seconds = interleaved_medians(&mut users, *rounds, |user, _| user.build())?;
    let baseline = seconds.get(2);

    let columns = ["Wall seconds", "CPU seconds", "racefuzz's crates, with their features"];
    let mut table = Table::new("Build", columns);
    for (user, seconds) in users.iter().zip(&seconds) {
        let [wall, cpu] = [0, 1].map(|clock| match baseline {
            Some(other) => format!("{:.1} ({:.2}×)", seconds[clock], seconds[clock] / other[clock]),
            None => format!("{:.1}", seconds[clock]),
        });
        let crates = user.compiled.iter().map(|(name, features)| format!("`{name} {features:?}`"));
        table.row(&user.name, [wall, cpu, Vec::from_iter(crates).join(", ")]);
    }
    println!("A cold debug build of one `#[racefuzz::test]`, as medians of {rounds}:\n\n{table}");

    let mut goals = Goals::default();
    let parts = users[0].compiled.iter().flat_map(|(name, features)| features.iter().chain([name]));
    let optional = Vec::from_iter(parts.filter(|part| OPTIONAL_PARTS.contains(&part.as_str())));
    let wanted = "Without the default features, no solver, trace format or page is compiled";
    goals.check(wanted, format!("{optional:?}"), optional.is_empty());
    if let Some(ratio) = baseline.map(|other| seconds[0][0] / other[0]) {
        let wanted = format!("That build takes at most {GOAL}× the other checkout's wall time");
        goals.check(wanted, format!("{ratio:.2}×"), ratio <= GOAL);
    }
    Ok(goals)
}
