//! `merge`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use racefuzz_report::{Report, Scoped, Shard};
use serde::Deserialize;

use crate::error::{invalid, unreadable};
use crate::exit::Exit;
use crate::output::{ReportFiles, Reporter};

/// How many missing shards a message names.
const MAX_NAMED: usize = 50;

const EXAMPLES: &str = "\
Examples:
  cargo racefuzz test --shard 1/2 --json 1.json        On one machine
  cargo racefuzz test --shard 2/2 --json 2.json        On another
  cargo racefuzz merge 1.json 2.json --html all.html   Join them";

/// Join the JSON reports of shards
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What `test --shard I/N --json REPORT` wrote, one for each shard
    #[arg(value_name = "REPORT", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportFiles,
}

pub fn run(Args { paths, reports }: Args) -> Result<Exit> {
    let parts = paths.into_iter().map(Part::read).collect::<Result<_, _>>()?;
    let Scoped { report, scope } = join(parts)?;
    let mut reporter = Reporter::new(&reports, report.seed, scope)?;
    reporter.report.interrupted = report.interrupted;
    report.tests.into_iter().for_each(|test| reporter.add(test));
    report.warnings.into_iter().for_each(|warning| reporter.warn(warning));
    reporter.finish()
}

/// One report to be merged.
struct Part {
    path: PathBuf,
    shard: Shard,
    read: Scoped,
}

impl Part {
    fn read(path: PathBuf) -> Result<Self> {
        let bytes = fs::read(&path).map_err(unreadable(&path))?;
        let read = parse(&bytes).map_err(|cause| invalid(&path, cause))?;
        Ok(Self { path, shard: read.scope.shard.unwrap_or(Shard::WHOLE), read })
    }

    /// Fails unless this part is from the same suite as `first`.
    fn check_against(&self, first: &Self) -> Result<()> {
        let other = first.path.display();
        let cause = if self.read.scope.build != first.read.scope.build {
            format!(
                "it is from another build than `{other}`; all shards need the same source, \
                 dependencies, features, toolchain, racefuzz and choice of tests"
            )
        } else if self.shard.count != first.shard.count {
            format!("it is shard {}, but `{other}` is shard {}", self.shard, first.shard)
        } else {
            return Ok(());
        };
        Err(invalid(&self.path, cause))
    }
}

fn parse(bytes: &[u8]) -> Result<Scoped, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }

    let text = racefuzz_report::files::decode(bytes);
    let explain = |error: serde_json::Error| match error.is_eof() {
        true => "it is empty or cut off".into(),
        false => format!("it is not a JSON report of racefuzz: {error}"),
    };
    let Versioned { version } = serde_json::from_str(&text).map_err(explain)?;
    if version != u64::from(racefuzz_report::VERSION) {
        return Err(format!(
            "it has version {version}, and this racefuzz reads version {}; merge it with the \
             racefuzz that wrote it",
            racefuzz_report::VERSION
        ));
    }
    let read: Scoped = serde_json::from_str(&text).map_err(explain)?;
    if read.scope.build.is_none() {
        Err("it names no build, so it is not from `cargo racefuzz test`, or from an old one".into())
    } else if !read.scope.missing_shards.is_empty() {
        Err("it is itself merged from too few shards; merge their own reports instead".into())
    } else if let Some(shard) = read.scope.shard.filter(|shard| !shard.is_valid()) {
        Err(format!("there is no shard {shard}"))
    } else {
        Ok(read)
    }
}

/// The report that one command would have given. There must be at least one part.
fn join(parts: Vec<Part>) -> Result<Scoped> {
    let mut paths = BTreeMap::new();
    for part in &parts {
        part.check_against(&parts[0])?;
        if let Some(twin) = paths.insert(part.shard.index, &part.path) {
            let cause = format!("it is shard {}, and so is `{}`", part.shard, twin.display());
            return Err(invalid(&part.path, cause));
        }
    }
    let count = parts[0].shard.count;
    let mut scope = parts[0].read.scope.clone();
    scope.shard = None;
    scope.missing_shards = (1..=count).filter(|index| !paths.contains_key(index)).collect();

    let reports = || parts.iter().map(|part| &part.read.report);
    let seed = parts[0].read.report.seed.filter(|&seed| reports().all(|r| r.seed == Some(seed)));
    let interrupted = reports().any(|report| report.interrupted);
    let warnings: BTreeSet<_> = reports().flat_map(|report| report.warnings.clone()).collect();
    let warnings = warnings.into_iter().chain(name_missing(&scope.missing_shards, count)).collect();
    // Tests were dealt to the shards round-robin, so this order is that of the whole suite.
    let mut tests = BTreeMap::new();
    for Part { shard, read, .. } in parts {
        for (round, test) in read.report.tests.into_iter().enumerate() {
            tests.insert((round, shard.index), test);
        }
    }
    let tests = tests.into_values().collect();
    Ok(Scoped {
        report: Report { version: racefuzz_report::VERSION, seed, interrupted, warnings, tests },
        scope,
    })
}

fn name_missing(missing: &[u32], count: u32) -> Option<String> {
    let mut names: Vec<_> =
        missing.iter().take(MAX_NAMED).map(|&index| Shard { index, count }.to_string()).collect();
    if missing.len() > MAX_NAMED {
        names.push(format!("and {} more", missing.len() - MAX_NAMED));
    }
    let plural = if missing.len() == 1 { "" } else { "s" };
    (!names.is_empty())
        .then(|| format!("no report was given for shard{plural} {}", names.join(", ")))
}
