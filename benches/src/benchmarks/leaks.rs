//! Whether a long search holds more of the machine than a short one.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, iter, thread};

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use procfs::process::FDTarget;

use super::Filter;
use crate::command::{Campaign, Racefuzz};
use crate::fixture::Fixture;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::resident;

#[derive(Args)]
pub struct Options {
    /// The folder of the crate whose tests are searched [default: targets/system]
    #[arg(long = "crate", value_name = "FOLDER")]
    folder: Option<PathBuf>,
    /// The length of the long search
    #[arg(long, default_value_t = 10_000, value_parser = value_parser!(u64).range(SHORT..))]
    runs: u64,
    /// Take the filters as whole names
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    filter: Filter,
}

const SHORT: u64 = 100;

/// The growth of the worker's peak memory, in percent, that still counts as none.
const MAX_GROWTH: u64 = 10;

/// What the command's descendants hold.
#[derive(Clone, Copy)]
struct Held {
    /// The peak of the largest process, in KiB.
    memory: u64,
    command_memory: u64,
    descriptors: u64,
    /// These are counted on the whole machine, which includes closed ones that still hold a port.
    sockets: u64,
    /// Including those that have ended and not been reaped.
    processes: u64,
}

pub fn run(
    racefuzz: &Racefuzz,
    Options { folder, runs, exact, filter }: &Options,
) -> Result<Goals> {
    let fixture = folder.clone().map_or_else(Fixture::system, Fixture::outside);
    let mut tests = racefuzz.list(&fixture)?;
    tests.retain(|test| if *exact { filter.parts.contains(test) } else { filter.admits(test) });
    tests.retain(|test| folder.is_some() || test.contains("::clean"));
    ensure!(!tests.is_empty(), "no test matches the filter");

    let columns = ["Worker MiB", "Command MiB", "Descriptors", "Sockets", "Processes"];
    let (mut table, mut grown) = (Table::new("Test", columns), Vec::new());
    for test in &tests {
        eprintln!("searching {test}");
        let (short, long) =
            (search(racefuzz, &fixture, test, SHORT)?, search(racefuzz, &fixture, test, *runs)?);
        let figures = |it: Held| {
            [it.memory >> 10, it.command_memory >> 10, it.descriptors, it.sockets, it.processes]
        };
        table
            .row(test, iter::zip(figures(short), figures(long)).map(|(a, b)| format!("{a} → {b}")));
        if long.memory * 100 > short.memory * (100 + MAX_GROWTH)
            || iter::zip(figures(short), figures(long)).skip(2).any(|(a, b)| b > a)
        {
            grown.push(test.as_str());
        }
    }
    println!(
        "After {SHORT} runs → after {}. Memory is the peak of the largest process. A count is the \
         least in the last tenth of the search, which is what runs have left behind.\n\n{table}",
        grouped(*runs)
    );
    let mut goals = Goals::default();
    let wanted = format!("No count grows, and the worker's memory by at most {MAX_GROWTH}%");
    let measured = format!("{} of {} {}", tests.len() - grown.len(), tests.len(), grown.join(" "));
    goals.check(wanted, measured, grown.is_empty());
    Ok(goals)
}

fn search(racefuzz: &Racefuzz, fixture: &Fixture, test: &str, runs: u64) -> Result<Held> {
    let (before, mut samples) = (sockets()?, Vec::new());
    let campaign = Campaign::whole(1, runs);
    let target_dir = fixture.target_dir.canonicalize()?;
    let tests = racefuzz.test(fixture, &[test], campaign).supervise(|command| {
        while command.try_wait()?.is_none() {
            // A child that is still to be started shows the command's memory as its own.
            let mut workers = resident::children(command.id());
            workers.retain(|&id| resident::runs_from(id, &target_dir) && is_controlled(id));
            samples.extend(sample(command.id(), workers, before));
            thread::sleep(Duration::from_micros(200 + samples.len() as u64 * 20));
        }
        Ok(())
    })?;
    ensure!(tests[0].is_clean_after(runs), "{test} ended early ({})", tests[0].outcome());
    let last = &samples[samples.len() * 9 / 10..];
    let peak = |figure: fn(&Held) -> u64| samples.iter().map(figure).max();
    let least = |figure: fn(&Held) -> u64| last.iter().map(figure).min();
    let held = || {
        Some(Held {
            memory: peak(|it| it.memory)?,
            command_memory: peak(|it| it.command_memory)?,
            descriptors: least(|it| it.descriptors)?,
            sockets: least(|it| it.sockets)?,
            processes: least(|it| it.processes)?,
        })
    };
    held().with_context(|| format!("{test} ended before it could be looked at"))
}

/// Whether `process` is a worker, and not a test executable that only lists its tests.
fn is_controlled(process: u32) -> bool {
    let control = resident::process(process).and_then(|process| process.fd_from_fd(3).ok());
    control.is_some_and(|file| matches!(file.target, FDTarget::Socket(_)))
}

/// Nothing if there is no worker, or if it ends meanwhile.
fn sample(command: u32, workers: Vec<u32>, sockets_before: u64) -> Option<Held> {
    let mut tree = workers;
    let (worker, mut visited) = (*tree.first()?, 0);
    while let Some(&process) = tree.get(visited) {
        tree.extend(resident::children(process));
        visited += 1;
    }
    let descriptors = |&id| Some(resident::process(id)?.fd_count().ok()? as u64);
    let held = Held {
        memory: tree.iter().copied().filter_map(resident::peak).max()?,
        command_memory: resident::peak(command)?,
        descriptors: tree.iter().filter_map(descriptors).sum(),
        sockets: sockets().ok()?.saturating_sub(sockets_before),
        processes: tree.len() as u64,
    };
    is_controlled(worker).then_some(held)
}

/// The TCP and UDP sockets that are in use or in `TIME_WAIT`.
fn sockets() -> Result<u64> {
    let text = fs::read_to_string("/proc/net/sockstat")?;
    let words: Vec<_> = text.split_whitespace().collect();
    let counts = words.windows(2).filter(|pair| ["inuse", "tw"].contains(&pair[0]));
    Ok(counts.filter_map(|pair| pair[1].parse::<u64>().ok()).sum())
}
