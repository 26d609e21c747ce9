//! The environment variables that steer a test under `cargo test`.

use std::fmt::Display;
use std::num::NonZeroU64;
use std::path::Path;
use std::str::FromStr;
use std::{env, fs};

use racefuzz_campaign::regressions::Replayed;
use racefuzz_core::scheduler::Strategy;
use racefuzz_report::files::safe_name;

use super::config::Config;
use super::hint::Hint;
use super::report::Report;
use crate::rt::Body;

/// The most characters of a test's name that go into a file's.
const LONGEST_STEM: usize = 200;

/// The variables that name a folder for reports, each with the files' extension and contents.
const REPORTS: [(&str, &str, Render); 2] = [
    ("RACEFUZZ_JSON_DIR", "json", Report::to_json),
    ("RACEFUZZ_HTML_DIR", "html", Report::to_html),
];

type Render = fn(&Report) -> String;

pub struct Environment {
    seed: Option<u64>,
    runs: Option<NonZeroU64>,
    strategy: Option<Strategy>,
    replay: Option<Replayed>,
    save: Option<Switch>,
    regressions: Option<Switch>,
    timeline: Option<Switch>,
}

impl Environment {
    pub fn read() -> Result<Self, String> {
        Ok(Self {
            seed: variable("RACEFUZZ_SEED", "a whole number")?,
            runs: variable("RACEFUZZ_RUNS", "a positive number")?,
            strategy: variable("RACEFUZZ_STRATEGY", "a strategy")?,
            replay: variable("RACEFUZZ_REPLAY", "a finding's seed or file")?,
            save: variable("RACEFUZZ_SAVE", "1 or 0")?,
            regressions: variable("RACEFUZZ_REGRESSIONS", "1 or 0")?,
            timeline: variable("RACEFUZZ_TIMELINE", "1 or 0")?,
        })
    }

    /// Does what `config` asks, except where the environment asks otherwise.
    pub fn check(self, config: &Config, body: Body) -> Result<Report, String> {
        let on_unless_told = |variable: Option<Switch>, setting: Option<bool>| {
            variable.map(|Switch(is_on)| is_on).or(setting).or(Some(true))
        };
        let config = Config {
            save: on_unless_told(self.save, config.save),
            regressions: on_unless_told(self.regressions, config.regressions),
            seed: self.seed.or(config.seed),
            runs: self.runs.map(u64::from).or(config.runs),
            time: config.time.filter(|_| self.runs.is_none()),
            strategy: self.strategy.filter(|_| config.limits.is_none()).unwrap_or(config.strategy),
            ..config.clone()
        };
        let mut report = match self.replay.filter(|replayed| config.is_named_by(replayed)) {
            Some(replayed) => config.repeat(replayed, Hint::variables(), body),
            None => config.search(Hint::variables(), body),
        };
        report.shows_timelines = self.timeline.map_or(config.shows_timelines, |switch| switch.0);
        for (name, extension, render) in REPORTS {
            if let Some(folder) = env::var_os(name).filter(|folder| !folder.is_empty()) {
                write(&report, folder.as_ref(), extension, render).map_err(|error| {
                    format!("{report}\n\n{name}: cannot write to {folder:?}: {error}")
                })?;
            }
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
pub fn variable<T: FromStr<Err: Display>>(name: &str, what: &str) -> Result<Option<T>, String> {
    let value = env::var_os(name).unwrap_or_default();
    let value = value.to_string_lossy();
    let parsed = Some(value.trim()).filter(|value| !value.is_empty()).map(str::parse);
    parsed.transpose().map_err(|error| format!("{name}={value:?} is not {what}: {error}"))
}

/// Tests in two targets may have one name, so the file is named after both.
fn write(report: &Report, folder: &Path, extension: &str, render: Render) -> std::io::Result<()> {
    let stem = safe_name(&format!("{}.{}", report.target(), report.name()), LONGEST_STEM);
    fs::create_dir_all(folder)?;
    fs::write(folder.join(format!("{stem}.{extension}")), render(report))
}
