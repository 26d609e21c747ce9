//! Writing a run's trace, and watching what is too much to write down.

use rustc_hash::FxHashMap;

use crate::engine::ActorId;
use crate::races::Detector;
use crate::symbols::Statement;
use crate::trace::{Event, Trace};

/// The detector joins in at this many events. The analysis of a shorter trace meets none of its limits.
const DETECTS_FROM: usize = 1 << 12;

/// How many events are watched, unless the plan doubles that. Each costs about as much as three steps,
/// and a run has ten for each step.
const WATCHED_EVENTS: u64 = 1 << 22;

/// A full trace takes an actor's first so many events at a statement, and so many in all.
const EVENTS_PER_STATEMENT: u8 = 3;
const MAX_LATE_EVENTS: usize = 1 << 16;

pub struct Tracer {
    pub trace: Trace,
    pub detector: Option<Detector>,
    /// How many more events it watches.
    left: u64,
    /// Once the trace is full, how often each actor has been at each statement.
    visits: FxHashMap<(ActorId, Statement), u8>,
}

impl Tracer {
    /// A tracer that watches the usual number of events, with so many `doublings`.
    pub fn new(doublings: u8) -> Self {
        let left = WATCHED_EVENTS.saturating_mul(2u64.saturating_pow(doublings.into()));
        Self { trace: Trace::default(), detector: None, left, visits: FxHashMap::default() }
    }

    /// Whether it wants more events.
    #[inline]
    pub fn is_watching(&self) -> bool {
        self.left > 0
    }

    #[inline]
    pub fn add(&mut self, event: Event) {
        self.left -= 1;
        if self.trace.events.len() < DETECTS_FROM {
            self.trace.events.push(event);
        } else {
            self.add_to_long_trace(event);
        }
    }

    #[inline(never)]
    fn add_to_long_trace(&mut self, event: Event) {
        let earlier = self.trace.events.iter().copied();
        self.detector.get_or_insert_with(|| earlier.collect()).feed(event);
        if !self.trace.is_full() || self.is_novel(&event) {
            self.trace.events.push(event);
        }
    }

    /// Whether a full trace should take `event`.
    fn is_novel(&mut self, event: &Event) -> bool {
        let Self { trace: Trace { events, .. }, visits, .. } = self;
        if events.len() >= Trace::MAX_EVENTS + MAX_LATE_EVENTS {
            return false;
        }
        let earlier = if visits.is_empty() { &events[..] } else { &[] };
        let mut visit = |event: &Event| {
            let count = visits.entry((event.actor, event.op.statement)).or_default();
            std::mem::replace(count, count.saturating_add(1))
        };
        earlier.iter().for_each(|event| _ = visit(event));
        visit(event) < EVENTS_PER_STATEMENT
    }
}
