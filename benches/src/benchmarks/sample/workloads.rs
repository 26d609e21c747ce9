//! Builds and runs `targets/sampling`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};

use crate::command::Racefuzz;
use crate::fixture::Fixture;
use crate::markdown::grouped;

pub const WORKLOADS: [&str; 4] = ["compute", "locks", "channels", "allocation"];

/// How much each thread of a workload does.
#[derive(Clone, Copy)]
pub struct Size {
    operations: u64,
    /// Of work, before each operation.
    steps: u64,
}

impl Size {
    /// A tenth of the work for each operation. The operations themselves then take much of the time.
    pub fn dense(self) -> Self {
        Self { operations: self.operations * 5, steps: self.steps.div_ceil(10) }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "with {} operations and {} steps to 1 µs", grouped(self.operations), self.steps)
    }
}

#[derive(Default)]
pub struct Run {
    pub seconds: f64,
    pub output: String,
    /// The planted races that were reported.
    pub races: BTreeSet<String>,
    /// How many other races were.
    pub unplanted: usize,
}

/// A line that ends with `// race: NAME`.
struct Mark {
    workload: &'static str,
    race: String,
    place: String,
}

pub struct Programs<'a> {
    racefuzz: &'a Racefuzz,
    plain: PathBuf,
    sampled: PathBuf,
    marks: Vec<Mark>,
}

impl<'a> Programs<'a> {
    pub fn build(racefuzz: &'a Racefuzz) -> Result<Self> {
        let Fixture { folder, target_dir, .. } = Fixture::sampling();
        let build = |command: &mut Command| {
            command.arg("--locked").current_dir(&folder).env("CARGO_TARGET_DIR", &target_dir);
            let output = command.stderr(Stdio::inherit()).output()?;
            ensure!(output.status.success(), "could not build the workloads");
            Ok(String::from_utf8(output.stdout)?)
        };
        build(Command::new(env!("CARGO")).args(["build", "--release"]))?;
        let sampled = build(racefuzz.offline("sample").arg("--build-only"))?.trim_end().into();

        let mut marks = Vec::new();
        for workload in WORKLOADS {
            let file = format!("src/workloads/{workload}.rs");
            for (number, line) in (1..).zip(fs::read_to_string(folder.join(&file))?.lines()) {
                if let Some((_, race)) = line.split_once("// race: ") {
                    let place = format!("{file}:{number}");
                    marks.push(Mark { workload, race: race.into(), place });
                }
            }
        }
        Ok(Self { racefuzz, plain: target_dir.join("release/sampling"), sampled, marks })
    }

    pub fn races_of(&self, workload: &str) -> impl Iterator<Item = &str> {
        let marks = self.marks.iter().filter(|mark| mark.workload == workload);
        BTreeSet::from_iter(marks.map(|mark| mark.race.as_str())).into_iter()
    }

    /// The size that gives `seconds` of work, with an operation after each microsecond of it.
    pub fn calibrate(&self, seconds: u64) -> Result<Size> {
        let trial = Size { operations: 200_000, steps: 500 };
        let mut fastest = f64::INFINITY;
        for _ in 0..5 {
            fastest = fastest.min(self.plain("compute", trial)?.seconds);
        }
        let steps = (trial.operations * trial.steps) as f64 / (fastest * 1e6);
        Ok(Size { operations: seconds * 1_000_000, steps: steps.round() as u64 })
    }

    pub fn plain(&self, workload: &str, size: Size) -> Result<Run> {
        timed(&mut command(&self.plain, workload, size))
    }

    /// Without `settings`, the sampler is linked in but off.
    pub fn sampled(
        &self,
        workload: &str,
        size: Size,
        settings: Option<&[(&str, &str)]>,
    ) -> Result<Run> {
        let mut command = command(&self.sampled, workload, size);
        let Some(settings) = settings else { return timed(&mut command) };
        let log = tempfile::NamedTempFile::new()?;
        let named = settings.iter().map(|(name, value)| (format!("RACEFUZZ_SAMPLE_{name}"), value));
        let mut run = timed(command.env("RACEFUZZ_SAMPLE", log.path()).envs(named))?;

        let summary = self.racefuzz.offline("sample").arg("--from").arg(log.path()).output()?;
        // Such as that the kernel has refused watchpoints, so that a row would be misnamed.
        let warnings = String::from_utf8_lossy(&summary.stderr);
        ensure!(warnings.is_empty(), "{workload} was not sampled as asked:\n{warnings}");
        for line in String::from_utf8(summary.stdout)?.lines() {
            let Some(accesses) = line.strip_prefix("race: ") else { continue };
            let (accesses, _) = accesses.split_once(';').context("a race has no count")?;
            let mut races = accesses.split(" and ").map(|access| {
                self.marks.iter().find(|mark| access.ends_with(&mark.place)).map(|mark| &mark.race)
            });
            match (races.next().flatten(), races.next().flatten()) {
                (Some(first), Some(second)) if first == second => {
                    _ = run.races.insert(first.clone())
                }
                _ => {
                    eprintln!("not planted: {line}");
                    run.unplanted += 1;
                }
            }
        }
        Ok(run)
    }
}

fn command(program: &Path, workload: &str, size: Size) -> Command {
    let mut command = Command::new(program);
    command.arg(workload).args([size.operations, size.steps].map(|count| count.to_string()));
    command.env_clear().stderr(Stdio::inherit());
    command
}

fn timed(command: &mut Command) -> Result<Run> {
    let started = Instant::now();
    let output = command.output()?;
    let seconds = started.elapsed().as_secs_f64();
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(Run { seconds, output: String::from_utf8(output.stdout)?, ..Run::default() })
}
