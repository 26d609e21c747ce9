//! Threads, tasks and statements as users know them: by name and by source line.

use std::cell::RefCell;

use racefuzz_core::engine::{ActorId, ActorKind, Nanos, Op, OpKind, Ordering, Step};
use racefuzz_core::run::ActorInfo;
use racefuzz_core::symbols::{Frame, LockMode, Origin, Site, Statement, Symbols};
use racefuzz_report::{AtomicOperation, Location, Participant};
use rustc_hash::FxHashMap;

use super::callee::Callee;
use super::frames::frames_of;
use super::objects::{Objects, Speller, bare};

/// How the files of executors and of async primitives begin.
const ASYNC_CRATES: [&str; 6] =
    ["tokio", "async-", "futures", "smol", "event-listener", "blocking"];

/// The module through which an executor tells the runtime what its tasks do.
const HOOKS: &str = "::__racefuzz::";

/// Where statements are in the source. Debug info is slow to search, so answers are kept.
pub struct Places<'a> {
    symbols: &'a dyn Symbols,
    /// What the statements operate on.
    pub speller: Speller<'a>,
    known: RefCell<FxHashMap<Statement, (Location, Option<Location>)>>,
    callees: RefCell<FxHashMap<Statement, Option<Callee>>>,
    hooks: RefCell<FxHashMap<Site, Option<String>>>,
    incidental: RefCell<FxHashMap<Statement, bool>>,
}

impl<'a> Places<'a> {
    pub fn new(symbols: &'a dyn Symbols) -> Self {
        let (known, callees, hooks, incidental) = Default::default();
        Self { symbols, speller: Speller::new(symbols), known, callees, hooks, incidental }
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

    /// Whether `statement` is the wait of a condition variable.
    pub fn is_in_condvar(&self, statement: Statement) -> bool {
        let frames = statement.frames(self.symbols);
        let mut inner = frames.iter().take_while(|frame| frame.origin != Origin::User);
        inner.any(|frame| frame.file.contains("/condvar"))
    }

    /// Whether `statement` only serves to print a panic, or to make the calls of a scenario.
    pub fn is_incidental(&self, statement: Statement) -> bool {
        let look_up = || {
            let frames = statement.frames(self.symbols);
            let mut in_std = frames.iter().take_while(|frame| frame.origin == Origin::Std);
            let outer = frames.iter().filter(|frame| frame.origin != Origin::Std);
            let functions = outer.map(|frame| frame.function.trim_start_matches('<'));
            let mut ours = functions.take_while(|function| function.starts_with("racefuzz::"));
            in_std.any(|frame| {
                frame.file.ends_with("/sys/backtrace.rs") && frame.function.ends_with("::lock")
            }) || ours.any(|function| function.starts_with("racefuzz::scenario::"))
        };
        *self.incidental.borrow_mut().entry(statement).or_insert_with(look_up)
    }

    /// Whether the user's own code is on the stack at `statement`.
    pub fn involves_user(&self, statement: Statement) -> bool {
        [statement.via, statement.caller]
            .iter()
            .any(|&site| self.symbols.info(site).origin == Origin::User)
    }

    /// The frames of `statement` that lie between the user's code and `std`, innermost first.
    pub fn in_dependencies(&self, statement: Statement) -> Vec<Frame> {
        let frames = statement.frames(self.symbols).into_iter();
        let inner = frames.take_while(|frame| frame.origin != Origin::User);
        inner.filter(|frame| frame.origin == Origin::Dependency).collect()
    }

    /// The nearest line of the user's workspace at `statement`.
    pub fn users_line(&self, statement: Statement) -> Option<Location> {
        let (location, caller) = self.of(statement);
        caller.or(self.involves_user(statement).then_some(location))
    }

    /// Whether `statement` is inside an executor or an async primitive.
    pub fn is_async(&self, statement: Statement) -> bool {
        let is_async = |frame: &Frame| ASYNC_CRATES.iter().any(|it| frame.file.starts_with(it));
        self.in_dependencies(statement).iter().any(is_async)
    }

    /// The outermost function of a dependency that is known to be on the stack at `statement`.
    pub fn callee(&self, statement: Statement) -> Option<Callee> {
        let look_up = || {
            let frames = statement.frames(self.symbols);
            let user = frames.iter().find(|frame| frame.origin == Origin::User);
            // A macro such as `select!` has its lines in a dependency, but makes functions of the user's.
            let others = [Some("core"), user.map(crate_name)];
            let inner = self.in_dependencies(statement);
            let outermost = inner.iter().rfind(|frame| !others.contains(&Some(crate_name(frame))));
            outermost.map(|frame| Callee::of(&frame.function))
        };
        self.callees.borrow_mut().entry(statement).or_insert_with(look_up).clone()
    }

    /// The function by which an executor reports `statement`, if it is no access of the program's.
    pub fn hook(&self, statement: Statement) -> Option<String> {
        let look_up = || {
            let innermost = self.symbols.frames(statement.site).into_iter().next()?;
            Some(innermost.function.split_once(HOOKS)?.1.into())
        };
        self.hooks.borrow_mut().entry(statement.site).or_insert_with(look_up).clone()
    }

    /// Whether `op` is an await, or is on an async lock.
    pub fn is_await(&self, op: Op) -> bool {
        use OpKind::*;
        op.kind == Await
            || matches!(op.kind, Lock(_) | Acquired(_) | Unlock | Yield)
                && self.hook(op.statement).is_some()
    }

    /// The debug info.
    pub fn symbols(&self) -> &'a dyn Symbols {
        self.symbols
    }

    fn look_up(&self, statement: Statement) -> (Location, Option<Location>) {
        let frames = frames_of(statement, self.symbols);
        let first = |least: Origin| {
            let mut fitting = frames.iter().filter(|frame| frame.origin >= least);
            fitting.clone().find(|frame| frame.line > 0).or(fitting.next())
        };
        let Some(shown) = first(Origin::Dependency).or(first(Origin::Std)) else {
            return (Location { file: "<unknown>".into(), ..Location::default() }, None);
        };
        let caller = first(Origin::User).filter(|_| shown.origin != Origin::User);
        (location(shown), caller.map(location))
    }
}

/// `frame` as a report has it.
pub fn location(frame: &Frame) -> Location {
    let Frame { function, file, line, column, path, .. } = frame.clone();
    Location { function, file, line, column, path }
}

/// The crate that defines the function of `frame`.
fn crate_name(frame: &Frame) -> &str {
    frame.function.trim_start_matches('<').split("::").next().unwrap_or_default()
}

/// Which child of its parent each ancestor of `actor` is, from the root down to `actor` itself.
pub fn spawn_path(actors: &[ActorInfo], actor: ActorId) -> Vec<u32> {
    let lineage = |id: ActorId| Some(actors.get(id.index())?.lineage);
    let ancestry = std::iter::successors(lineage(actor), |child| lineage(child.parent?));
    let mut path: Vec<_> = ancestry.filter_map(|it| it.parent.map(|_| it.ordinal)).collect();
    path.reverse();
    path
}

/// A step that takes part in a finding, and what the report says of it.
pub type Part = (Step, Participant);

/// The names that the actors and the objects of one run have in reports.
pub struct ThreadNames<'a> {
    pub places: &'a Places<'a>,
    pub actors: &'a [ActorInfo],
    /// The name of the root actor.
    pub root: &'a str,
    pub objects: &'a Objects,
}

impl ThreadNames<'_> {
    /// A thread's name. Its spawn path stands in for a missing one, and tells equal ones apart.
    pub fn name(&self, id: ActorId) -> String {
        let Some(thread) = self.actors.get(id.index()).filter(|_| id != ActorId::ROOT) else {
            return self.root.into();
        };
        let path: Vec<_> = spawn_path(self.actors, id).iter().map(u32::to_string).collect();
        let path = path.join(".");
        match &thread.name {
            None if path.is_empty() => "the test harness".into(),
            None if thread.kind == ActorKind::Task => format!("task {path}"),
            None => format!("thread {path}"),
            Some(name) if self.actors.iter().filter(|t| t.name == thread.name).count() > 1 => {
                format!("{name} #{path}")
            }
            Some(name) => name.clone(),
        }
    }

    /// Whether `id` is an async task.
    pub fn is_task(&self, id: ActorId) -> bool {
        self.actors.get(id.index()).is_some_and(|actor| actor.kind == ActorKind::Task)
    }

    /// Whether any of the actors is an async task.
    pub fn has_tasks(&self) -> bool {
        self.actors.iter().any(|actor| actor.kind == ActorKind::Task)
    }

    /// A thread's name as it stands in a sentence.
    pub fn quoted(&self, id: ActorId) -> String {
        let is_named =
            id == ActorId::ROOT || self.actors.get(id.index()).is_some_and(|t| t.name.is_some());
        if is_named { format!("\"{}\"", self.name(id)) } else { self.name(id) }
    }

    /// The quoted name of the thread of a step, and the `file:line` that it is at.
    pub fn whereabouts(&self, (actor, op): Step) -> (String, String) {
        let (location, caller) = self.places.of(op.statement);
        let place = caller.unwrap_or(location);
        (self.quoted(actor), format!("{}:{}", place.file, place.line))
    }

    /// `step` in the given words. An await is put at the user's line.
    pub fn part(&self, step @ (actor, op): Step, access: &str, label: impl Into<String>) -> Part {
        let (location, caller) = match self.places.of(op.statement) {
            (_, Some(caller)) if self.places.is_await(op) => (caller, None),
            place => place,
        };
        let (thread, access, label) = (self.name(actor), access.into(), label.into());
        let object = self.objects.name(&op).map(bare);
        (step, Participant { thread, access, object, label, location, caller })
    }

    /// `step` as the making of a heap block or a value, in the given words.
    pub fn making(&self, step: Step, label: &str) -> Part {
        let (step, site) = self.part(step, "allocate", label);
        (
            step,
            Participant { object: self.places.speller.allocation(step.1.statement, None), ..site },
        )
    }

    /// What `op` does, with its object if that has a name: "writes `count`".
    pub fn phrase(&self, op: &Op) -> String {
        let verb = words(op.kind).1;
        let Some(name) = self.objects.name(op) else { return verb.into() };
        match (op.kind, verb.split_once(' ')) {
            (OpKind::Wait, _) => format!("{verb} on {name}"),
            (OpKind::TryLock(_) | OpKind::Return, _) | (_, None) => format!("{verb} {name}"),
            (_, Some((verb, manner))) => format!("{verb} {name} {manner}"),
        }
    }

    /// `step` in the words for its operation.
    pub fn doing(&self, step: Step) -> Part {
        self.part(step, words(step.1.kind).0, self.phrase(&step.1))
    }
}

/// An operation as a noun for the JSON report, and as a verb for people.
pub fn words(kind: OpKind) -> (&'static str, &'static str) {
    match kind {
        OpKind::Read => ("read", "reads"),
        OpKind::Write => ("write", "writes"),
        OpKind::VolatileRead => ("read", "reads (volatile)"),
        OpKind::VolatileWrite => ("write", "writes (volatile)"),
        OpKind::Free => ("free", "frees"),
        OpKind::Return => ("return", "returns from"),
        OpKind::Load(_) => ("atomic-load", "loads"),
        OpKind::Store(_) => ("atomic-store", "stores"),
        OpKind::Update(_) => ("atomic-update", "updates"),
        OpKind::Lock(LockMode::Shared) => ("lock", "locks for reading"),
        OpKind::Lock(_) | OpKind::Acquired(_) => ("lock", "locks"),
        OpKind::TryLock(_) => ("lock", "tries to lock"),
        OpKind::Unlock => ("unlock", "unlocks"),
        OpKind::Wait => ("wait", "waits"),
        OpKind::Wake | OpKind::Notify => ("wake", "notifies"),
        OpKind::Await => ("await", "awaits"),
        OpKind::Yield => ("call", "yields"),
        _ => ("call", "calls"),
    }
}

/// What has an ordering in an operation that was announced as `kind` and has turned out as `done`,
/// with that ordering. None unless it is an atomic access or a fence.
pub fn atomic_operation(kind: OpKind, done: OpKind) -> Option<(AtomicOperation, Ordering)> {
    Some(match done {
        OpKind::Load(order) if kind != done => (AtomicOperation::FailedExchange, order),
        OpKind::Load(order) => (AtomicOperation::Load, order),
        OpKind::Store(order) => (AtomicOperation::Store, order),
        OpKind::Update(order) => (AtomicOperation::Update, order),
        OpKind::Fence(order) => (AtomicOperation::Fence, order),
        _ => return None,
    })
}

/// A stretch of virtual time, to a tenth of its unit.
pub fn virtual_time(time: Nanos) -> String {
    let (unit, name) = match time {
        ..100_000 => (1e3, "µs"),
        100_000..1_000_000_000 => (1e6, "ms"),
        _ => (1e9, "s"),
    };
    format!("{} {name}", (time as f64 / unit * 10.0).round() / 10.0)
}
