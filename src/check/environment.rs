//! The environment variables that steer a test under `cargo test`.

use std::fmt::Display;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::str::FromStr;
use std::{env, fs};

use racefuzz_core::plan::{MemoryModel, RunConfig};
use racefuzz_report::files::{parse_memory_model, safe_name};

use super::config::Config;
use super::invocation::Invocation;
use super::report::Report;
use crate::rt::Body;

/// The most characters of a test's name that go into a file's.
const LONGEST_STEM: usize = 200;

const HTML_DIR: &str = "RACEFUZZ_HTML_DIR";

/// Does what `config` asks, except where the environment asks otherwise.
pub fn check(config: &Config, body: Body) -> Result<Report, String> {
    let switch = |name| Ok::<_, String>(variable(name, "1 or 0")?.map(|Switch(is_on)| is_on));
    let seed = variable("RACEFUZZ_SEED", "a whole number")?;
    let runs = variable::<NonZeroU64>("RACEFUZZ_RUNS", "a positive number")?;
    let strategy = variable("RACEFUZZ_STRATEGY", "a strategy")?;
    let replay = variable("RACEFUZZ_REPLAY", "a finding's seed or file")?;
    let model = variable("RACEFUZZ_MEMORY_MODEL", "a memory model")?;
    let asked = config.run_config;
    let config = Config {
        run_config: RunConfig {
            memory_model: model.map_or(asked.memory_model, |ModelName(model)| model),
            spurious: switch("RACEFUZZ_NO_SPURIOUS")?.map_or(asked.spurious, |is_off| !is_off),
            ..asked
        },
        save: switch("RACEFUZZ_SAVE")?.or(config.save).or(Some(true)),
        regressions: switch("RACEFUZZ_REGRESSIONS")?.or(config.regressions).or(Some(true)),
        shows_timelines: switch("RACEFUZZ_TIMELINE")?.unwrap_or(config.shows_timelines),
        seed: seed.or(config.seed),
        runs: runs.map(u64::from).or(config.runs),
        time: config.time.filter(|_| runs.is_none()),
        strategy: strategy.filter(|_| config.limits.is_none()).unwrap_or(config.strategy),
        ..config.clone()
    };
    if cfg!(not(feature = "html")) && folder(HTML_DIR).is_some() {
        return Err(format!("{HTML_DIR} is set, but racefuzz is built without its `html` feature"));
    }
    let mut report = match replay.filter(|replayed| config.is_named_by(replayed)) {
        Some(replayed) => config.repeat(replayed, Invocation::variables(), body),
        None => config.search(Invocation::variables(), body),
    };
    report.shows_timelines = config.shows_timelines;
    write(&report, "RACEFUZZ_JSON_DIR", "json", Report::to_json)?;
    #[cfg(feature = "html")]
    write(&report, HTML_DIR, "html", Report::to_html)?;
    Ok(report)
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

struct ModelName(MemoryModel);

impl FromStr for ModelName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_memory_model(text).map(Self)
    }
}

/// An empty variable counts as unset.
pub fn variable<T: FromStr<Err: Display>>(name: &str, what: &str) -> Result<Option<T>, String> {
    let value = env::var_os(name).unwrap_or_default();
    let value = value.to_string_lossy();
    let parsed = Some(value.trim()).filter(|value| !value.is_empty()).map(str::parse);
    parsed.transpose().map_err(|error| format!("{name}={value:?} is not {what}: {error}"))
}

fn folder(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Writes `report` into the folder that the variable `name` gives, if it is set.
fn write(
    report: &Report,
    name: &str,
    extension: &str,
    render: fn(&Report) -> String,
) -> Result<(), String> {
    let Some(folder) = folder(name) else { return Ok(()) };
    // Tests in two targets may have one name, so the file is named after both.
    let stem = safe_name(&format!("{}.{}", report.target(), report.name()), LONGEST_STEM);
    fs::create_dir_all(&folder)
        .and_then(|()| fs::write(folder.join(format!("{stem}.{extension}")), render(report)))
        .map_err(|error| format!("{report}\n\n{name}: cannot write to {folder:?}: {error}"))
}
