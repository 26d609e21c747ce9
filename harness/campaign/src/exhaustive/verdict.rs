//! What an exhaustive search has covered, in words, and the verdict that follows from it.

use racefuzz_core::scheduler::{BacktrackSet, Caveat, LONG_LOOP};
use racefuzz_report::text::numbers::{counted, grouped};
use racefuzz_report::verification::{Exploration, Verdict};
use racefuzz_report::{Kind, Status, TestReport};

use super::explorer::{Explorer, Gap};

/// What a claim depends on, apart from the search itself.
pub struct Circumstances {
    pub early_timeouts: bool,
    /// Whether the program is instrumented, and not seen through the shims.
    pub is_native: bool,
    pub has_unseen_atomics: bool,
    pub has_suppressed: bool,
}

/// The account of a search that has ended.
pub fn summarise(explorer: &Explorer, circumstances: &Circumstances) -> Exploration {
    let gap = explorer.met.gap.as_ref();
    let complete = explorer.is_done() && gap.is_none();
    let preemptions = match complete {
        true => explorer.bounds.preemptions.filter(|_| explorer.is_pruned()),
        false => explorer.covered.filter(|_| gap.is_none()),
    };
    let schedules = match preemptions {
        Some(0) => "every schedule without a pre-emption".into(),
        Some(bound) => {
            format!("every schedule with at most {}", counted(bound.into(), "pre-emption"))
        }
        None if complete => "every schedule, with any number of pre-emptions".into(),
        None => format!("only {}", counted(explorer.schedules, "schedule")),
    };
    let mut terms = vec![format!("covers {schedules}")];
    if complete || preemptions.is_some() {
        terms.extend(assumptions(explorer, circumstances));
    }
    Exploration {
        complete,
        gap: gap.map(describe),
        schedules: explorer.schedules,
        preemptions,
        loop_bound: explorer.bounds.loops,
        terms,
    }
}

fn assumptions(explorer: &Explorer, circumstances: &Circumstances) -> impl Iterator<Item = String> {
    let (met, laps) = (&explorer.met, u32::from(explorer.bounds.loops));
    let input = |(name, count): &(String, u64)| format!("`{name}` ({})", grouped(*count));
    let inputs = met.inputs.iter().map(input).collect::<Vec<_>>().join(", ");
    let loops = format!(
        "interleaves the first {} of a loop that changes nothing and {} of any other, and counts it as \
         waiting after {} more",
        counted(laps.into(), "lap"),
        LONG_LOOP.max(laps),
        counted(explorer.patience().into(), "step"),
    );
    let has = |caveat| met.caveats.contains(&caveat);
    let time = match (circumstances.early_timeouts, has(Caveat::FoldedLoop)) {
        (true, true) => {
            "lets each sleep and timeout end at any moment, in the laps that it interleaves"
        }
        (true, false) => "lets each sleep and timeout end at any moment",
        (false, _) => "lets time pass only while every thread waits",
    };
    let sight = match (circumstances.is_native, circumstances.has_unseen_atomics) {
        (true, true) => "does not see into libc, or into the uninstrumented code that has atomics",
        (true, false) => "does not see the memory that libc touches",
        (false, _) => "sees only the threads and operations that go through the shims",
    };
    let terms: [(bool, &str); 9] = [
        (!inputs.is_empty(), &format!("covers every value of {inputs}")),
        (has(Caveat::FoldedLoop), &loops),
        (true, time),
        (has(Caveat::Survivor), "follows a thread that outlives the test only until it waits"),
        (has(Caveat::Uninterrupted), "never pre-empts a print, or where exploration is stopped"),
        (true, "assumes sequential consistency, and no spurious wake-up or failed exchange"),
        (has(Caveat::System), "assumes that the system answers the same calls in the same way"),
        (true, sight),
        (circumstances.has_suppressed, "leaves out suppressed findings, and all that they cut off"),
    ];
    terms.map(|(applies, term)| applies.then(|| term.to_owned())).into_iter().flatten()
}

fn describe(gap: &Gap) -> String {
    match gap {
        Gap::CutShort => "a run was cut short".into(),
        Gap::TooLong => {
            format!("a run has over {} steps", grouped(BacktrackSet::MAX_CHOICES.into()))
        }
        Gap::Strayed => "the same choices gave two different runs".into(),
        Gap::LongLoop => "a loop is too long to tell from waiting".into(),
        Gap::Interruption => "a signal or a cancellation is not tried at every moment".into(),
        Gap::Unsteady(name) => format!("the input `{name}` has two sizes in one run"),
        Gap::Random => "it draws random values; `racefuzz::input` has each tried in turn".into(),
        Gap::Symbolic(name) => {
            format!("the input `{name}` is symbolic, which only plain `cargo test` can cover")
        }
    }
}

/// Gives `report` its verdict. Only a search that has left nothing out verifies.
pub fn judge(report: &mut TestReport, circumstances: &Circumstances) {
    let exploration = report.exploration.as_ref();
    let obstacle = match exploration {
        _ if report.cut_short > 0 => {
            let cut = exploration.and_then(|it| it.gap.clone());
            Some(cut.unwrap_or_else(|| describe(&Gap::CutShort)))
        }
        Some(Exploration { gap: Some(gap), .. }) => Some(gap.clone()),
        _ if let Some(term) = report.unsearched.first() => Some(format!("the search {term}")),
        // More likely than not, its threads are `std`'s.
        Some(_) if report.status == Status::Skipped && !circumstances.is_native => {
            Some("it has no input, and starts no thread through `racefuzz::thread`".into())
        }
        Some(Exploration { complete: true, .. }) => None,
        _ => Some("the budget ran out".into()),
    };
    let was_barred = report.status == Status::Skipped && exploration.is_none();
    report.verdict = Some(match (report.findings.first().map(|it| it.kind), obstacle) {
        (Some(Kind::Deadlock | Kind::Livelock), _) => Verdict::Deadlock,
        (Some(_), _) => Verdict::Insufficient,
        _ if report.status == Status::Error => Verdict::Inconclusive,
        (None, None) => {
            (report.status, report.reason) = (Status::Clean, None);
            Verdict::Verified
        }
        (None, obstacle) => {
            if !was_barred && report.status != Status::Inconclusive {
                report.reason = obstacle;
            }
            report.status = Status::Inconclusive;
            Verdict::Inconclusive
        }
    });
}
