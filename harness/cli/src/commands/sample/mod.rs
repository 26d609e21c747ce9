//! `sample`.

mod log;
mod program;
mod summary;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use racefuzz_sampler::settings::{Mode, Rate, Settings, Watch, Window};

use self::summary::Summary;
use crate::build::{self, Selection};
use crate::error::unreadable;
use crate::exit::Exit;
use crate::files::OutputFile;
use crate::output::{say, warn};

const EXAMPLES: &str = "\
Examples:
  cargo racefuzz sample -o races.yaml -- big.txt     Watch a run of the release build
  cargo racefuzz run --candidates races.yaml         Confirm what it saw, and get seeds
  cargo racefuzz sample --build-only --bin server    Build a binary to deploy
  RACEFUZZ_SAMPLE=server.log ./server                Run that anywhere
  cargo racefuzz sample --from *.log -o races.yaml   Gather its logs";

/// Watch a program on real threads, at nearly full speed, for data races
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Write the races as candidates, for `--candidates` to force
    #[arg(long, short, value_name = "CANDIDATES")]
    output: Option<PathBuf>,
    /// The share of the program's time that samples may take, such as 0.005 or 10% [default: 2%]
    #[arg(long, value_name = "R")]
    rate: Option<Rate>,
    /// How long an address is watched [default: 15ms, or 1ms with `--mode collide`]
    #[arg(long, value_name = "TIME")]
    window: Option<Window>,
    /// `clock` lets a sampled thread run on, and `collide` delays it [default: clock]
    #[arg(long, value_name = "MODE")]
    mode: Option<Mode>,
    /// `software` does without the processor's watchpoints [default: auto]
    #[arg(long, value_name = "HOW")]
    watch: Option<Watch>,
    /// Run the program this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
    /// Only build, with these settings as defaults, and print the executable's path
    #[arg(long, conflicts_with_all = ["output", "runs", "arguments"])]
    build_only: bool,
    /// Run nothing, and read the logs that such executables have written
    #[arg(
        long,
        value_name = "LOG",
        num_args = 1..,
        conflicts_with_all = ["rate", "window", "mode", "watch", "runs", "build_only", "arguments"],
    )]
    from: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// Arguments for the program
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<std::ffi::OsString>,
}

pub fn run(args: Args) -> Result<Exit> {
    let output = args.output.as_deref().map(OutputFile::new).transpose()?;
    if let Some(output) = &output {
        args.from.iter().try_for_each(|log| output.check_spares(log))?;
    }
    let (logs, have_succeeded) = if args.from.is_empty() {
        let settings = Settings {
            rate: args.rate.unwrap_or_default(),
            window: args.window,
            mode: args.mode.unwrap_or_default(),
            watch: args.watch.unwrap_or_default(),
        };
        let artifact = build::build_for_sampling(&args.selection, settings)?;
        if args.build_only {
            say(artifact.executable.display());
            return Ok(Exit::Done);
        }
        let runs = program::run(&artifact, &args.arguments, args.runs)?;
        (vec![runs.log], runs.have_succeeded)
    } else {
        (args.from, true)
    };

    let mut summary = Summary::default();
    logs.iter().try_for_each(|log| read(log, &mut summary))?;
    summary.warnings().iter().for_each(|warning| warn(warning));
    say(summary.text());
    match output {
        Some(output) => output.write(|file| file.write_all(summary.candidates().as_bytes()))?,
        None if summary.has_races() => {
            let logs: Vec<_> = logs.iter().map(|log| log.to_string_lossy()).collect();
            let logs = shlex::try_join(logs.iter().map(AsRef::as_ref)).unwrap_or_default();
            say(format!("for candidates: cargo racefuzz sample --from {logs} -o races.yaml"));
        }
        None => {}
    }
    Ok(match summary.exit() {
        Exit::Done if !have_succeeded => Exit::NotDone,
        exit => exit,
    })
}

fn read(path: &Path, summary: &mut Summary) -> Result<()> {
    let damage = File::open(path)
        .and_then(|file| log::read(file, |run, record| summary.add(run, record)))
        .map_err(unreadable(path))?;
    if let Some(damage) = damage {
        warn(&format!("`{}`: {damage}", path.display()));
    }
    Ok(())
}
