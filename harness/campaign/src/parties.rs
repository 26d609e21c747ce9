//! Threads and statements as users know them: by name and by source line.

use std::cell::RefCell;

use racefuzz_core::engine::{ActorId, OpKind, Step};
use racefuzz_core::run::ActorInfo;
use racefuzz_core::symbols::{Frame, LockMode, Origin, Statement, Symbols};
use racefuzz_report::{Location, Participant};
use rustc_hash::FxHashMap;

/// Where statements are in the source. Debug info is slow to search, so answers are kept.
pub(super) struct Places<'a> {
    symbols: &'a dyn Symbols,
    known: RefCell<FxHashMap<Statement, (Location, Option<Location>)>>,
}

impl<'a> Places<'a> {
    pub fn new(symbols: &'a dyn Symbols) -> Self {
        Self { symbols, known: RefCell::default() }
    }

    /// The innermost frame outside `std`, and the nearest in the workspace if that is another.
    pub fn of(&self, statement: Statement) -> (Location, Option<Location>) {
        self.known.borrow_mut().entry(statement).or_insert_with(|| self.look_up(statement)).clone()
    }

    /// Whether `statement` is the wait at the end of a `thread::scope`.
    pub fn ends_scope(&self, statement: Statement) -> bool {
        let frames = statement.frames(self.symbols);
        let mut in_std = frames.iter().take_while(|frame| frame.origin == Origin::Std);
        in_std.any(|frame| frame.function.starts_with("std::thread::scoped::scope"))
    }

    /// Whether the user's own code is on the stack at `statement`.
    pub fn involves_user(&self, statement: Statement) -> bool {
        [statement.via, statement.caller]
            .iter()
            .any(|&site| self.symbols.info(site).origin == Origin::User)
    }

    fn look_up(&self, statement: Statement) -> (Location, Option<Location>) {
        let mut frames = statement.frames(self.symbols);
        hide_shims(&mut frames);
        let first = |least: Origin| {
            let mut fitting = frames.iter().filter(|frame| frame.origin >= least);
            fitting.clone().find(|frame| frame.line > 0).or(fitting.next())
        };
        let Some(shown) = first(Origin::Dependency).or(first(Origin::Std)) else {
            return (Location { file: "<unknown>".into(), ..Location::default() }, None);
        };
        let location = |frame: &Frame| Location {
            function: frame.function.clone(),
            file: frame.file.clone(),
            line: frame.line,
            column: frame.column,
            path: frame.path.clone(),
        };
        (
            location(shown),
            first(Origin::User).filter(|_| shown.origin != Origin::User).map(location),
        )
    }
}

/// Drops the frames of this library's shims and of what they call, which a native run sees.
fn hide_shims(frames: &mut Vec<Frame>) {
    let is_shim = |frame: &Frame| frame.function.trim_start_matches('<').starts_with("racefuzz::");
    let user = frames.iter().position(|frame| frame.origin == Origin::User && !is_shim(frame));
    if let Some(shim) = frames[..user.unwrap_or(0)].iter().rposition(is_shim) {
        frames.drain(..=shim);
    }
}

/// The threads of one run.
pub(super) struct Cast<'a> {
    pub places: &'a Places<'a>,
    pub threads: &'a [ActorInfo],
    pub root_name: &'a str,
}

impl Cast<'_> {
    /// A thread's name. Its spawn path stands in for a missing one, and tells equal ones apart.
    pub fn name(&self, id: ActorId) -> String {
        let Some(thread) = self.threads.get(id.index()).filter(|_| id != ActorId::ROOT) else {
            return self.root_name.into();
        };
        let lineages = std::iter::successors(Some(thread.lineage), |lineage| {
            Some(self.threads[lineage.parent?.index()].lineage)
        });
        let mut path: Vec<_> =
            lineages.filter(|l| l.parent.is_some()).map(|l| l.ordinal.to_string()).collect();
        path.reverse();
        let path = path.join(".");
        match &thread.name {
            None if path.is_empty() => "the test harness".into(),
            None => format!("thread {path}"),
            Some(name) if self.threads.iter().filter(|t| t.name == thread.name).count() > 1 => {
                format!("{name} #{path}")
            }
            Some(name) => name.clone(),
        }
    }

    /// A thread's name as it stands in a sentence.
    pub fn quoted(&self, id: ActorId) -> String {
        let is_named =
            id == ActorId::ROOT || self.threads.get(id.index()).is_some_and(|t| t.name.is_some());
        if is_named { format!("\"{}\"", self.name(id)) } else { self.name(id) }
    }

    /// A thread's part, in the given words.
    pub fn party(&self, (thread, op): Step, access: &str, label: impl Into<String>) -> Participant {
        let (location, caller) = self.places.of(op.statement);
        Participant {
            thread: self.name(thread),
            access: access.into(),
            label: label.into(),
            location,
            caller,
        }
    }

    /// A thread's part, in the words for its operation.
    pub fn doing(&self, act: Step) -> Participant {
        let (access, label) = words(act.1.kind);
        self.party(act, access, label)
    }
}

/// An operation as a noun for scripts and as a verb for people.
pub(super) fn words(kind: OpKind) -> (&'static str, &'static str) {
    match kind {
        OpKind::Read => ("read", "reads"),
        OpKind::Write => ("write", "writes"),
        OpKind::VolatileRead => ("read", "reads (volatile)"),
        OpKind::VolatileWrite => ("write", "writes (volatile)"),
        OpKind::Free => ("free", "frees"),
        OpKind::Load(_) => ("atomic-load", "loads"),
        OpKind::Store(_) => ("atomic-store", "stores"),
        OpKind::Update(_) => ("atomic-update", "updates"),
        OpKind::Lock(LockMode::Shared) => ("lock", "locks for reading"),
        OpKind::Lock(_) | OpKind::Acquired(_) => ("lock", "locks"),
        OpKind::TryLock(_) => ("lock", "tries to lock"),
        OpKind::Unlock => ("unlock", "unlocks"),
        OpKind::Wait => ("wait", "waits"),
        OpKind::Wake | OpKind::Notify => ("wake", "notifies"),
        _ => ("call", "calls"),
    }
}

/// The name of the lock or memory that is mentioned after `index` others: `A` to `Z`, then `A2`.
pub(super) fn letter(index: usize) -> String {
    let letter = char::from(b'A' + (index % 26) as u8);
    if index < 26 { letter.into() } else { format!("{letter}{}", index / 26 + 1) }
}
