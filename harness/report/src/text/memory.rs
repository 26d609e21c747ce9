//! Stale reads, spurious events and proposed orderings in words, for every format of report.

use racefuzz_core::engine::Ordering;

use super::numbers::counted;
use crate::{AtomicOperation, Finding, Fix, FixStatus, OrderingChange, Participant};

impl Finding {
    /// The heading of its stale reads.
    pub fn stale_reads_title(&self) -> &'static str {
        let only_stores = self.stale_reads.iter().all(|it| it.access.access == "atomic-store");
        match (only_stores, self.stale_reads.len()) {
            (true, _) => {
                "this needs stores to take effect out of order, as the memory model allows"
            }
            (false, 1) => "this needs a stale read, which the memory model allows",
            (false, _) => "this needs stale reads, which the memory model allows",
        }
    }

    /// Each stale access, and then the stores that it has read and missed.
    pub fn stale_participants(&self) -> impl Iterator<Item = &Participant> {
        self.stale_reads
            .iter()
            .flat_map(|it| [&it.access].into_iter().chain(&it.older.store).chain(&it.newer.store))
    }

    /// The heading of its spurious events.
    pub fn spurious_title(&self) -> &'static str {
        match self.spurious_kinds() {
            (true, true) => "this needs a spurious wake-up, and a weak exchange that fails",
            (true, false) => "this needs a spurious wake-up, which any wait may have",
            (false, _) => "this needs a weak exchange to fail, as it may on ARM and RISC-V",
        }
    }

    /// What to do about its spurious events.
    pub fn spurious_advice(&self) -> impl Iterator<Item = &'static str> {
        let (has_wake_up, has_exchange) = self.spurious_kinds();
        let waiting = "wait in a loop that checks the condition again";
        let exchanging = "retry the exchange in a loop, or use the strong form";
        has_wake_up.then_some(waiting).into_iter().chain(has_exchange.then_some(exchanging))
    }

    /// Whether it has a spurious wake-up, and whether a spurious failure.
    fn spurious_kinds(&self) -> (bool, bool) {
        let are_waits = || self.spurious_events.iter().map(|event| event.access == "wait");
        (are_waits().any(|is_wait| is_wait), are_waits().any(|is_wait| !is_wait))
    }
}

impl Fix {
    /// Its heading.
    pub fn title(&self) -> String {
        match self.changes.len() {
            0 => "no ordering mends this".into(),
            1 => "strengthen this ordering".into(),
            count => format!("strengthen these {count} orderings"),
        }
    }

    /// How far it can be trusted.
    pub fn evidence(&self) -> String {
        let runs = counted(self.runs, "run");
        match self.status {
            FixStatus::Untried => "that orders the accesses in this run; no other was tried".into(),
            FixStatus::Searched => {
                format!("with that change, {runs} found nothing; this was searched, not proved")
            }
            FixStatus::Verified => {
                "with that change, an exhaustive search came to its end and found nothing".into()
            }
            FixStatus::Impossible => {
                "it also happens with `SeqCst` everywhere outside `std` and async executors".into()
            }
        }
    }
}

impl OrderingChange {
    /// What to do at its line, in the spelling of that line's language.
    pub fn advice(&self) -> String {
        let is_rust = self.location.file.ends_with(".rs");
        let [from, to] = [self.from, self.to].map(|ordering| spelling(ordering, is_rust));
        let operation = match self.operation {
            AtomicOperation::Load => "load",
            AtomicOperation::Store => "store",
            AtomicOperation::Update => "update",
            AtomicOperation::FailedExchange => "on failure, load",
            AtomicOperation::Fence => "fence",
            AtomicOperation::ReferenceCount => {
                return format!(
                    "add a fence with `{to}` after this, which reads the count with `{from}`"
                );
            }
        };
        format!("{operation} with `{to}`, not `{from}`")
    }
}

fn spelling(ordering: Ordering, is_rust: bool) -> &'static str {
    let (rust, c) = match ordering {
        Ordering::Relaxed => ("Relaxed", "memory_order_relaxed"),
        Ordering::Acquire => ("Acquire", "memory_order_acquire"),
        Ordering::Release => ("Release", "memory_order_release"),
        Ordering::AcqRel => ("AcqRel", "memory_order_acq_rel"),
        Ordering::SeqCst => ("SeqCst", "memory_order_seq_cst"),
    };
    if is_rust { rust } else { c }
}
