//! The environment variables that steer a test under `cargo test`.

use std::fmt::Display;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, fs};

use super::config::Config;
use super::hint::Hint;
use super::report::Report;
use crate::campaign::Search;
use crate::plan::{Seed, Subject, SubjectKind};
use crate::shims::rt::Body;

/// The most characters of a test's name that go into a file's.
const LONGEST_STEM: usize = 200;

pub struct Environment {
    seed: Option<u64>,
    runs: Option<NonZeroU64>,
    search: Option<Search>,
    replay: Option<Seed>,
    json_folder: Option<PathBuf>,
    timeline: Option<Switch>,
}

impl Environment {
    pub fn read() -> Result<Self, String> {
        Ok(Self {
            seed: variable("RACEFUZZ_SEED", "a whole number")?,
            runs: variable("RACEFUZZ_RUNS", "a positive number")?,
            search: variable("RACEFUZZ_STRATEGY", "a strategy")?,
            replay: variable("RACEFUZZ_REPLAY", "a finding's seed")?,
            timeline: variable("RACEFUZZ_TIMELINE", "1 or 0")?,
            json_folder: env::var_os("RACEFUZZ_JSON_DIR").filter(|v| !v.is_empty()).map(Into::into),
        })
    }

    /// Does what `config` asks, except where the environment asks otherwise.
    pub fn check(self, config: &Config, body: Body) -> Result<Report, String> {
        let config = Config {
            seed: self.seed.or(config.seed),
            runs: self.runs.map(u64::from).or(config.runs),
            time: config.time.filter(|_| self.runs.is_none()),
            search: self.search.unwrap_or(config.search),
            ..config.clone()
        };
        let mut report = match self.replay.filter(|seed| config.is_named_by(seed)) {
            Some(seed) => config.repeat(seed, Hint::variables(), body),
            None => config.search(Hint::variables(), body),
        };
        report.shows_timelines = self.timeline.is_some_and(|switch| switch.0);
        if let Some(folder) = self.json_folder {
            save(&report, &folder).map_err(|error| {
                format!("{report}\n\nRACEFUZZ_JSON_DIR: cannot write to {folder:?}: {error}")
            })?;
        }
        Ok(report)
    }
}

/// On or off.
struct Switch(bool);

impl FromStr for Switch {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Ok(Self(true)),
            "0" | "false" | "no" | "off" => Ok(Self(false)),
            _ => Err("it can only be on or off"),
        }
    }
}

/// An empty variable counts as unset.
fn variable<T: FromStr<Err: Display>>(name: &str, what: &str) -> Result<Option<T>, String> {
    let value = env::var_os(name).unwrap_or_default();
    let value = value.to_string_lossy();
    let parsed = Some(value.trim()).filter(|value| !value.is_empty()).map(str::parse);
    parsed.transpose().map_err(|error| format!("{name}={value:?} is not {what}: {error}"))
}

/// Tests in two targets may have one name, so the file is named after both.
fn save(report: &Report, folder: &Path) -> std::io::Result<()> {
    let name = format!("{}.{}", report.target(), report.name().replace("::", "."));
    let is_portable = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let mut stem: String = name.chars().filter(|&c| is_portable(c)).take(LONGEST_STEM).collect();
    if stem != name {
        let [a, b, c] = Subject::new(0, &name, SubjectKind::Test).name;
        stem += &format!("-{a:02x}{b:02x}{c:02x}");
    }
    fs::create_dir_all(folder)?;
    fs::write(folder.join(stem + ".json"), report.to_json())
}
