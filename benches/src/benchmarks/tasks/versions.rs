//! The tests of `targets/tasks` on several releases of tokio.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Options, Suite};
use crate::command::{Campaign, Racefuzz};
use crate::fixture::{Fixture, cargo, checkout};
use crate::goals::Goals;
use crate::markdown::Table;

/// The release that lacks what the crate's feature `recent` uses.
const OLDEST: &str = "1.20";

pub fn run(racefuzz: &Racefuzz, options: &Options, goals: &mut Goals) -> Result<()> {
    let mut releases = Vec::new();
    let mut rows = BTreeMap::new();
    for (column, version) in options.tokio.iter().enumerate() {
        let fixture = pinned(version)?;
        let release = tokio_of(&fixture)?;
        eprintln!("building with {release}");
        let suite = Suite::new(racefuzz, fixture, &options.filter)?;
        ensure!(!suite.is_empty(), "no test of `tasks` matches the filter");
        let tests = [&suite.bugs[..], &suite.correct].concat();
        let (mut found, mut clean) = (Vec::new(), Vec::new());
        for test in suite.fuzz(racefuzz, &tests, Campaign::new(1, options.runs))? {
            if suite.bugs.contains(&test.name) {
                found.push(!test.findings.is_empty());
            } else {
                clean.push(test.is_clean_after(options.runs));
            }
            let blank = || vec!["–".to_owned(); options.tokio.len()];
            rows.entry(suite.row(&test.name)).or_insert_with(blank)[column] =
                match test.findings.first() {
                    Some(finding) => format!("{} in run {}", finding.kind, finding.first_run),
                    None => test.outcome(),
                };
        }
        goals.check_each(format!("{release}: every bug is found"), &found);
        goals.check_each(format!("{release}: every correct program is clean"), &clean);
        releases.push(release);
    }
    let mut table = Table::new("Test", releases);
    rows.into_iter().for_each(|(name, cells)| table.row(name, cells));
    println!("Each test with seed 1. A dash: the release lacks what the test uses.\n\n{table}");
    Ok(())
}

/// A copy of the crate that has the last patch release of tokio `version`.
fn pinned(version: &str) -> Result<Fixture> {
    let original = Fixture::tasks();
    let folder = checkout().join("benches/target/pinned").join(version);
    fs::create_dir_all(&folder)?;
    // The files keep their times, so that cargo builds again only what has changed.
    let copied =
        Command::new("cp").arg("-a").args([&original.folder.join("src"), &folder]).status()?;
    ensure!(copied.success(), "cp failed");

    let mut manifest = fs::read_to_string(original.folder.join("Cargo.toml"))?;
    if version != "newest" {
        let any = r#"tokio = { version = "1""#;
        ensure!(manifest.contains(any), "the manifest of `tasks` has no `{any}`");
        manifest = manifest.replace(any, &format!(r#"tokio = {{ version = "~{version}""#));
    }
    if version == OLDEST {
        manifest = manifest.replace(r#"default = ["recent"]"#, "default = []");
    }
    fs::write(folder.join("Cargo.toml"), manifest)?;
    cargo(&folder, &["generate-lockfile"])?;
    Ok(Fixture { folder, ..original })
}

/// The release that cargo has chosen, such as `tokio 1.20.6`.
fn tokio_of(fixture: &Fixture) -> Result<String> {
    let id = String::from_utf8(cargo(&fixture.folder, &["pkgid", "tokio"])?)?;
    let (_, version) = id.trim().rsplit_once('@').context("cargo gave no version of tokio")?;
    Ok(format!("tokio {version}"))
}
