//! Candidates from the reports in a ThreadSanitizer log.
//!
//! Lines are recognised by phrases within them, never by how they start, because CI services and
//! container tools put a prefix on each.

use std::collections::{BTreeSet, HashSet};

use racefuzz_core::candidate::CandidateKind;

use super::line::Line;
use super::written::Written;
use crate::files::Error;

const REPORT_START: &str = "WARNING: ThreadSanitizer: ";
const REPORT_END: &str = "SUMMARY: ThreadSanitizer: ";

/// What marks a frame as the sanitizer's or a standard library's.
const FOREIGN: &[&str] = &[
    // The sanitizer, by source or by library.
    "compiler-rt/lib/",
    "libsanitizer/",
    " tsan_interceptors",
    "(libtsan.",
    "(libclang_rt.",
    // Rust's, as shipped and as rebuilt by `-Zbuild-std`.
    " /rustc/",
    " /rust/deps/",
    "/rustlib/src/rust/",
    "library/std/src/",
    "library/core/src/",
    "library/alloc/src/",
    // C's and C++'s, where every `std::mutex` is locked on the same line.
    "/usr/include/",
    "/include/c++/",
];

/// Whether ThreadSanitizer wrote any of `text`.
pub fn is_log(text: &str) -> bool {
    text.lines().any(|line| line.contains("ThreadSanitizer:") && !line.trim().starts_with("# "))
}

/// One candidate for each distinct report that has source lines for all of its threads.
pub fn read(text: &str) -> Result<Vec<Written>, Error> {
    // A log that is copied from a web page has no-break spaces.
    let text = anstream::adapter::strip_str(text).to_string().replace('\u{a0}', " ");
    let reports: Vec<_> = text.split(REPORT_START).skip(1).map(Report::new).collect();
    let mut seen = HashSet::new();
    let candidates: Vec<_> = reports
        .iter()
        .filter_map(|report| Some((report.kind()?, report.steps()?)))
        .filter(|(kind, steps)| seen.insert((*kind, least_rotation(steps))))
        .map(|(kind, steps)| Written::new(kind, steps.into_iter().map(Line::into).collect()))
        .collect();
    if candidates.is_empty() { Err(Error::in_file(why_unusable(&reports))) } else { Ok(candidates) }
}

struct Report<'a> {
    /// What was found, such as `data race`.
    title: &'a str,
    body: &'a str,
}

impl<'a> Report<'a> {
    /// The report at the start of `text`, which follows a [`REPORT_START`].
    fn new(text: &'a str) -> Self {
        let text = text.split_once(REPORT_END).map_or(text, |(report, _)| report);
        let (title, body) = text.split_once('\n').unwrap_or((text, ""));
        Self { title: title.split_once(" (").map_or(title, |(title, _)| title).trim(), body }
    }

    fn kind(&self) -> Option<CandidateKind> {
        match self.title {
            "data race" | "data race on vptr" | "heap-use-after-free" => Some(CandidateKind::Race),
            "lock-order-inversion" => Some(CandidateKind::Deadlock),
            _ => None,
        }
    }

    /// Where each thread stands, unless the log leaves one of them out.
    fn steps(&self) -> Option<Vec<Line>> {
        let kind = self.kind()?;
        let (steps, threads) = if kind == CandidateKind::Deadlock {
            let cycle = self.body.lines().find(|line| line.contains("Cycle in lock order"))?;
            (self.stacks(&["acquired here while holding"])?, cycle.matches("=>").count())
        } else {
            let mut accesses = self.stacks(&["read of size", "write of size"])?;
            accesses.reverse(); // The log gives the later access first.
            (accesses, 2)
        };
        (steps.len() == threads && kind.step_counts().contains(&threads)).then_some(steps)
    }

    /// The program's innermost line in each stack whose heading has one of `phrases`.
    fn stacks(&self, phrases: &[&str]) -> Option<Vec<Line>> {
        let is_heading = |line: &str| line.trim_end().ends_with(':');
        let mut lines = self.body.lines().peekable();
        let mut places = Vec::new();
        while let Some(line) = lines.next() {
            let heading = line.to_lowercase();
            if is_heading(line) && phrases.iter().any(|phrase| heading.contains(phrase)) {
                let mut stack = std::iter::from_fn(|| lines.next_if(|line| !is_heading(line)));
                places.push(stack.find_map(program_line)?);
            }
        }
        Some(places)
    }
}

/// The source line of a frame such as `#1 pool::get /app/src/pool.rs:41:9 (app+0x4d2)`, if `text`
/// is a frame in the program's own code.
fn program_line(text: &str) -> Option<Line> {
    let has_module = text.contains("+0x");
    if !has_module || FOREIGN.iter().any(|mark| text.contains(mark)) {
        return None;
    }
    let is_number = |word: &str| word.strip_prefix('#').is_some_and(|n| n.parse::<u32>().is_ok());
    let words: Vec<_> = text.split_whitespace().collect();
    let frame = &words[words.iter().rposition(|word| is_number(word))?..];
    // Of a path with spaces this keeps the end, which is all that `locate` compares.
    let line: Line = frame.iter().rev().find_map(|word| word.parse().ok())?;
    (!matches!(line.file.as_str(), "<null>" | "??")).then_some(line)
}

/// A key for a pair or a cycle that is the same whichever thread the report names first.
fn least_rotation(steps: &[Line]) -> Option<Vec<Line>> {
    (0..steps.len()).map(|start| [&steps[start..], &steps[..start]].concat()).min()
}

fn why_unusable(reports: &[Report<'_>]) -> String {
    if reports.is_empty() {
        format!("this ThreadSanitizer log has no report: no line has `{}`", REPORT_START.trim())
    } else if reports.iter().any(|report| report.kind().is_some()) {
        "no report in this ThreadSanitizer log gives a source line outside the standard library \
         for each of its threads: build with debug info, put `llvm-symbolizer` on the PATH, and \
         keep the whole log"
            .to_owned()
    } else {
        let titles: BTreeSet<_> = reports.iter().map(|report| report.title).collect();
        format!(
            "this ThreadSanitizer log has no data race, heap-use-after-free or \
             lock-order-inversion, only: {}",
            Vec::from_iter(titles).join(", ")
        )
    }
}

#[cfg(test)]
mod tests {
    use crate::files::candidates::{Written, read};

    const RUST_RACE: &str = "\
running 1 test
candidates: 3
==================
WARNING: ThreadSanitizer: data race (pid=7)
  Write of size 8 at 0x7b08 by thread T1 (mutexes: write M0):
    #0 __tsan_memcpy /src/compiler-rt/lib/tsan/rtl/tsan_interceptors_memintrinsics.cpp:27 (t+0x1)
    #1 <alloc::vec::Vec<u8>>::push /rustc/e50a/library/alloc/src/vec/mod.rs:1004:22 (t+0x2)
    #2 __rust_try t.4708-cgu.0:? (t+0x3) (BuildId: 799d)
    #3 <app::Pool as app::Give>::give::{closure#0} /app/src/pool.rs:77:9 (t+0x4) (BuildId: 799d)
    #4 app::main /app/src/main.rs:5:1 (t+0x5)

  Previous atomic read of size 8 at 0x7b08 by main thread:
listening on localhost:8080
    #0 app::Pool::take /app/src/pool.rs:41:13 (t+0x6)

  Location is heap block of size 48 at 0x7b00 allocated by main thread:
    #0 app::Pool::new /app/src/pool.rs:9:5 (t+0x7)

SUMMARY: ThreadSanitizer: data race /app/src/pool.rs:77:9 in give
==================
";

    const GCC_INVERSION: &str = "\
WARNING: ThreadSanitizer: lock-order-inversion (potential deadlock) (pid=7)
  Cycle in lock order graph: M1 (0x5120) => M2 (0x5160) => M1

  Mutex M2 acquired here while holding mutex M1 in thread T3:
    #0 pthread_mutex_lock ../../src/libsanitizer/tsan/interceptors.inc:4324 (libtsan.so.2+0x1)
    #1 std::mutex::lock() /usr/include/c++/12/bits/std_mutex.h:100 (bank+0x2)
    #2 pay(Account&, int) bank.cc:12 (bank+0x3)

  Mutex M1 previously acquired by the same thread here:
    #0 pay(Account&, int) bank.cc:11 (bank+0x4)

  Mutex M1 acquired here while holding mutex M2 in main thread:
    #0 <null> <null> (libbank.so+0x5)
    #1 main bank.cc:31 (bank+0x6)

SUMMARY: ThreadSanitizer: lock-order-inversion (potential deadlock) bank.cc:12 in pay
";

    const RACE: &str = "race: [/app/src/pool.rs:41, /app/src/pool.rs:77]";
    const DEADLOCK: &str = "deadlock: [bank.cc:12, bank.cc:31]";

    fn candidates(log: &str) -> Vec<String> {
        let show = |candidate: &Written| {
            let steps: Vec<_> = candidate.steps.iter().map(|step| step.at.to_string()).collect();
            format!("{}: [{}]", candidate.kind, steps.join(", "))
        };
        read(log.as_bytes()).unwrap().iter().map(show).collect()
    }

    fn error(log: &str) -> String {
        read(log.as_bytes()).unwrap_err().to_string()
    }

    #[test]
    fn reports_become_candidates() {
        assert_eq!(candidates(&[RUST_RACE, GCC_INVERSION].concat()), [RACE, DEADLOCK]);
        assert_eq!(candidates(&RUST_RACE.replace("data race", "heap-use-after-free")), [RACE]);
    }

    #[test]
    fn prefixes_and_colours_change_nothing() {
        for prefix in ["2031-01-02T10:11:12.1234567Z ", "[10:11:12] ", "#12 3.4 ", "\x1b[1;31m"] {
            let lines = RUST_RACE.lines().chain(GCC_INVERSION.lines());
            let log: String = lines.map(|line| format!("{prefix}{line}\x1b[0m\r\n")).collect();
            assert_eq!(candidates(&log), [RACE, DEADLOCK], "{prefix}");
        }
    }

    #[test]
    fn a_log_may_be_copied_from_a_web_page() {
        assert_eq!(candidates(&RUST_RACE.replace(' ', "\u{a0}")), [RACE]);
    }

    #[test]
    fn a_race_counts_once_in_either_order() {
        let swapped = RUST_RACE.replace(":77:9", ":41:9").replace(":41:13", ":77:13");
        assert_eq!(candidates(&[RUST_RACE, &swapped, RUST_RACE].concat()), [RACE]);
    }

    #[test]
    fn a_missing_stack_is_not_filled_from_another() {
        let frame = "#0 app::Pool::take /app/src/pool.rs:41:13 (t+0x6)";
        let lost = RUST_RACE.replace(frame, "[failed to restore the stack]");
        assert!(error(&lost).contains("build with debug info"));
        assert_eq!(candidates(&(lost + GCC_INVERSION)), [DEADLOCK]);
        let cut_short = GCC_INVERSION.replace("=> M1", "=> M3 (0x51a0) => M1");
        assert!(error(&cut_short).contains("keep the whole log"));
    }

    #[test]
    fn a_log_without_candidates_says_why() {
        assert!(
            error("WARNING: ThreadSanitizer: thread leak (pid=7)\n").ends_with(": thread leak")
        );
        assert!(error("FATAL: ThreadSanitizer: unexpected mapping\n").contains("has no report"));
        assert!(error("running 1 test\nresult: ok\n").contains("no ThreadSanitizer report"));
    }
}
