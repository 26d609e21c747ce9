//! What the logs of any number of runs add up to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

use racefuzz_core::candidate::CandidateKind;
use racefuzz_report::files::candidates::{self, Line, Written};
use racefuzz_report::text::printable;
use racefuzz_sampler::log::{reason, refusal};

use super::log::{Access, Record};
use crate::exit::Exit;
use crate::output::counted;

/// What one process has logged. Counts are totals, so the highest is the latest.
#[derive(Default)]
struct Run {
    has_threads: bool,
    refusal: Option<i32>,
    stopped_by: Option<String>,
    samples: u64,
    cut: u64,
    races: BTreeMap<([u32; 2], [Access; 2]), u64>,
}

#[derive(Default)]
pub struct Summary {
    runs: BTreeMap<u64, Run>,
}

/// All the races between two lines.
#[derive(Default)]
struct Race {
    /// Whether each line was seen to write.
    writes: [bool; 2],
    count: u64,
    runs: BTreeSet<u64>,
}

impl Summary {
    pub fn add(&mut self, run: u64, record: Record) {
        let run = self.runs.entry(run).or_default();
        match record {
            Record::Start => {}
            Record::Watch { refusal } => {
                (run.has_threads, run.refusal) = (true, refusal.or(run.refusal));
            }
            Record::Race { count, addresses, accesses } => {
                let known = run.races.entry((addresses, accesses)).or_default();
                *known = count.max(*known);
            }
            Record::Total { samples, cut } => {
                (run.samples, run.cut) = (run.samples.max(samples), run.cut.max(cut));
            }
            Record::Stop { reason } => run.stopped_by = Some(reason),
        }
    }

    pub fn has_races(&self) -> bool {
        self.runs.values().any(|run| !run.races.is_empty())
    }

    pub fn exit(&self) -> Exit {
        if self.has_races() {
            Exit::Found
        } else if self.runs.values().all(|run| run.stopped_by.is_some()) {
            Exit::NotDone
        } else {
            Exit::Done
        }
    }

    /// The races by their pair of lines, the most frequent first.
    fn races(&self) -> Vec<([&Line; 2], Race)> {
        let mut races = BTreeMap::<_, Race>::new();
        for (&id, run) in &self.runs {
            for ((_, [a, b]), &count) in &run.races {
                let (a, b) = (a.min(b), a.max(b));
                let race = races.entry([&a.at, &b.at]).or_default();
                race.writes = [race.writes[0] || a.writes, race.writes[1] || b.writes];
                race.count = race.count.saturating_add(count);
                race.runs.insert(id);
            }
        }
        let mut races = Vec::from_iter(races);
        races.sort_by_key(|(_, race)| Reverse(race.count));
        races
    }

    fn frequency(&self, race: &Race) -> String {
        let runs = counted(self.runs.len() as u64, "run");
        format!("seen {}, in {} of {runs}", counted(race.count, "time"), race.runs.len())
    }

    fn total(&self, count: impl Fn(&Run) -> u64) -> u64 {
        self.runs.values().map(count).fold(0, u64::saturating_add)
    }

    pub fn text(&self) -> String {
        let races = self.races();
        let lines = races.iter().map(|(lines, race)| {
            let [a, b] = [0, 1].map(|side| {
                let access = if race.writes[side] { "write" } else { "read" };
                format!("{access} at {}", printable(&lines[side].to_string()))
            });
            format!("race: {a} and {b}; {}\n", self.frequency(race))
        });
        let totals = format!(
            "{} in {} of {}",
            counted(races.len() as u64, "race"),
            counted(self.total(|run| run.samples), "sample"),
            counted(self.runs.len() as u64, "run"),
        );
        lines.chain([totals]).collect()
    }

    pub fn candidates(&self) -> String {
        let candidate = |(lines, race): ([&Line; 2], Race)| {
            let steps = lines.map(|line| line.clone().into());
            (Written::new(CandidateKind::Race, steps.into()), Some(self.frequency(&race)))
        };
        candidates::write(&Vec::from_iter(self.races().into_iter().map(candidate)))
    }

    /// Each way in which the runs saw less than they might have.
    pub fn warnings(&self) -> Vec<String> {
        let runs = || self.runs.values();
        let refusals = runs().filter_map(|run| run.refusal).filter(|&code| code != refusal::NONE);
        let stops = runs().filter_map(|run| run.stopped_by.as_deref());
        let mut warnings: Vec<_> = (BTreeSet::from_iter(refusals).into_iter().map(refused))
            .chain(BTreeSet::from_iter(stops).into_iter().map(stopped))
            .collect();
        let (samples, cut) = (self.total(|run| run.samples), self.total(|run| run.cut));
        if self.runs.is_empty() {
            warnings.push("no run has logged anything".into());
        } else if !runs().any(|run| run.has_threads || run.stopped_by.is_some()) {
            warnings.push("the program started no thread, so there was nothing to sample".into());
        } else if cut > samples / 2 {
            warnings.push(format!(
                "{cut} of {samples} watches ended early, when a thread ran code that may \
                 synchronise unseen: a static library built without `--sample`, inline assembly, \
                 `fetch_min` or `fetch_max`; `--mode collide` does not mind those"
            ));
        }
        warnings
    }
}

fn refused(code: i32) -> String {
    let why = match code {
        refusal::OLD_KERNEL => "they need Linux 5.18 or later".into(),
        refusal::SILENT => "they never fire, so the hypervisor lacks debug registers".into(),
        refusal::LOST => {
            "they were lost during the run; do not close the descriptors from 900 up".into()
        }
        errno => {
            let remedy = match errno {
                libc::EACCES | libc::EPERM => {
                    "set the sysctl `kernel.perf_event_paranoid` to 2 or less, and in a container \
                     allow that call or add the capability `PERFMON`"
                }
                libc::ENOSPC => "end the debugger or profiler that holds the debug registers",
                libc::EMFILE => "raise the limit on open files",
                _ => {
                    "use a kernel with `CONFIG_PERF_EVENTS`, and no sandbox that filters that call"
                }
            };
            format!("`perf_event_open` gave {}; {remedy}", io::Error::from_raw_os_error(errno))
        }
    };
    format!("the software check, which finds less, stood in for hardware watchpoints: {why}")
}

fn stopped(word: &str) -> String {
    let why = match word {
        reason::TIMER_THREAD => {
            "the program made a `SIGEV_THREAD` timer, whose callback a breakpoint would kill"
        }
        reason::REENTERED => "the program defines its own `memcpy` or the like",
        reason::RESOURCES => "there was no memory or no thread for it",
        other => other,
    };
    format!("sampling stopped early: {why}")
}
