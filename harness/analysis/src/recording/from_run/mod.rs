//! The recording of one of our own runs.
//!
//! | Stage | Job |
//! |---|---|
//! | [`translate`] | Turns operations on bytes into events on variables and locks |
//! | [`bookkeeping`] | Tells the program's events from those that `std` makes for its own ends |
//! | [`ordering`] | Leaves out the latter, and keeps the order that they gave the former |
//! | [`naming`] | Names threads, variables, locks and locations |

mod bookkeeping;
mod naming;
mod ordering;
mod translate;

use racefuzz_core::engine::OpKind;
use racefuzz_core::run::ActorInfo;
use racefuzz_core::symbols::{Global, Role, Symbols};
use racefuzz_core::trace::{self, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

use self::naming::Naming;
use self::translate::Translation;
use super::error::Place;
use super::names::MAX_THREADS;
use super::repair::Repair;
use super::{Error, Event, EventId, Op, Recording, Space, Witness};

/// A recording that knows which of its run's events each of its own came from.
#[derive(Clone, Debug)]
pub struct RecordedRun {
    /// The program's events.
    pub recording: Recording,
    origins: Vec<u32>,
}

impl RecordedRun {
    /// Converts `trace`. The recording has a warning if it covers only the start of the run.
    pub fn new(trace: &Trace, threads: &[ActorInfo], symbols: &dyn Symbols) -> Result<Self, Error> {
        Self::convert(
            &Run::new(&trace.events, trace.load_address, threads, symbols),
            Naming::by_source,
        )
    }

    /// Converts the `events` of a trace without reading debug info, which is slow: each statement's
    /// location is a number. Threads have the numbers that they had in the run.
    pub fn by_statement(
        events: &[trace::Event],
        load_address: u64,
        threads: &[ActorInfo],
        symbols: &dyn Symbols,
    ) -> Result<Self, Error> {
        Self::convert(&Run::new(events, load_address, threads, symbols), Naming::by_number)
    }

    fn convert<'a>(
        run: &'a Run<'a>,
        naming: fn(&'a Run<'a>, &[Draft]) -> Naming<'a>,
    ) -> Result<Self, Error> {
        let Translation { drafts, mut objects, covered } = translate::translate(run);
        let treatments = bookkeeping::classify(run, &drafts, &objects);
        let drafts = ordering::keep_order(run, &drafts, &treatments, &mut objects);

        let mut naming = naming(run, &drafts);
        let (mut repair, mut events, mut origins) = (Repair::default(), Vec::new(), Vec::new());
        let mut requests = FxHashMap::default();
        // A branch matters only after a read. Each thread's first stays, to tell that there are any.
        let mut has_read = vec![true; run.threads.len()];
        for draft @ Draft { origin, op, object } in drafts {
            let thread = run.thread(draft);
            match op {
                Op::Branch if !std::mem::take(&mut has_read[thread]) => continue,
                _ => has_read[thread] |= op.reads(),
            }
            let thread = naming.thread(thread);
            let object = match op.space() {
                Some(Space::Thread) => naming.thread(object as usize).into(),
                Some(space) => naming.object(space, object, &objects[object as usize]),
                None => 0,
            };
            let location = naming.location(run.event(draft).op.statement);
            let event = Event { thread, op, object, location };
            let place = |_| Place::Event(u64::from(origin) + 1);
            repair.feed(&[event], &naming.names, &place, &mut events)?;
            origins.resize(events.len(), origin);
            if op.blocks() {
                requests.insert(event.thread, origin);
            }
        }
        let mut summary = repair.finish(naming.names, &mut events);
        origins.extend(events[origins.len()..].iter().map(|request| requests[&request.thread]));
        if covered < run.events.len() || run.events.len() >= Trace::MAX_EVENTS {
            summary.warnings.push(format!(
                "the trace reached its limit, and covers only the run's first {covered} operations"
            ));
        }
        Ok(Self { recording: Recording { events, summary }, origins })
    }

    /// The index in the run's trace of what `event` came from. For an acquisition that is the
    /// request, since that is where a thread can be held.
    pub fn origin(&self, event: EventId) -> usize {
        self.origins[event.index()] as usize
    }

    /// The run's events in the order of `witness`. One of several pieces goes where its first does.
    pub fn schedule(&self, witness: &Witness) -> Vec<usize> {
        let mut seen = FxHashSet::default();
        witness.events().map(|event| self.origin(event)).filter(|&id| seen.insert(id)).collect()
    }
}

/// What every stage needs to know of the run.
struct Run<'a> {
    events: &'a [trace::Event],
    load_address: u64,
    /// Those that a recording has room for.
    threads: &'a [ActorInfo],
    symbols: &'a dyn Symbols,
    has_branches: bool,
}

impl<'a> Run<'a> {
    fn new(
        events: &'a [trace::Event],
        load_address: u64,
        threads: &'a [ActorInfo],
        symbols: &'a dyn Symbols,
    ) -> Self {
        let has_branches = events.iter().any(|event| event.op.kind == OpKind::Branch);
        let threads = &threads[..threads.len().min(MAX_THREADS)];
        Self { events, load_address, threads, symbols, has_branches }
    }

    fn event(&self, draft: Draft) -> &'a trace::Event {
        &self.events[draft.origin as usize]
    }

    fn thread(&self, draft: Draft) -> usize {
        self.event(draft).actor.index()
    }

    /// Whether `thread` is not the program's own, but that of its test harness.
    fn is_foreign(&self, thread: usize) -> bool {
        thread != 0 && self.threads[thread].lineage.parent.is_none()
    }

    fn role(&self, event: &trace::Event) -> Role {
        self.symbols.info(event.op.statement.site).role
    }

    /// The static variable that `object` is part of.
    fn global(&self, object: &Object) -> Option<Global> {
        self.symbols.global(object.address?.checked_sub(self.load_address)?)
    }
}

/// An event whose object and location have no names yet.
#[derive(Clone, Copy)]
struct Draft {
    /// The index of the run's event that it came from, which also tells its thread.
    origin: u32,
    op: Op,
    /// The index of a thread or of an [`Object`].
    object: u32,
}

/// A variable or a lock.
#[derive(Default)]
struct Object {
    /// The kernel has none, and neither has a variable that only stands for an ordering.
    address: Option<u64>,
    first_user: Option<u32>,
    is_shared: bool,
    is_written: bool,
}

impl Object {
    /// The index of the variable through which any system call may communicate.
    const KERNEL: u32 = 0;

    fn is_contended(&self) -> bool {
        self.is_shared && self.is_written
    }
}
