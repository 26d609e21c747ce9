//! The log of a run with async code, as the calls that the user's lines make into executors and
//! async primitives.
//!
//! One `.await` is dozens of operations in the log, and an executor adds more around each poll. The
//! nearest frame of the user's at those is the `block_on` that drives the executor, which has nothing
//! to do with the task. So they are put down to the line that has spawned the task.

use racefuzz_core::choice::ChoiceKind;
use racefuzz_core::engine::{ActorId, OpKind};
use racefuzz_core::log::{Entry, EntryKind};
use racefuzz_core::symbols::{Frame, Origin, Role, Site, Statement};
use racefuzz_report::Location;
use rustc_hash::{FxHashMap, FxHashSet};

use super::callee::Callee;
use super::names::{Places, ThreadNames, location};

/// The functions in which an executor claims a task for a poll, by an atomic on the task's state.
const CLAIMS: [&str; 2] = ["State::transition_to_running", "RawTask::run"];

/// The futures that wait for the end of a task.
const JOIN_HANDLES: [&str; 2] = ["JoinHandle", "Task"];

/// How many entries after a `select!`'s draw are searched for the line of that `select!`.
const SELECT_REACH: usize = 512;

/// What one actor does inside an executor or an async primitive, for one line of the user's.
pub struct Call {
    pub actor: ActorId,
    /// That line. Only the calls of an executor's own threads and tasks have none.
    pub line: Option<Location>,
    /// Whether the user has made it. Otherwise it is the executor's work around a poll, or the poll of
    /// a task that runs no code of the user's.
    pub is_users: bool,
    pub callee: Option<Callee>,
    /// The indices of its entries in the log.
    pub entries: Vec<usize>,
    /// The addresses at which it synchronises, each with whether it changes what is there.
    pub words: Vec<(u64, bool)>,
    /// The task whose end it waits for.
    pub joins: Option<ActorId>,
    /// Whether it comes to an await that may return `Pending`, and whether it leaves its actor suspended.
    pub awaits: bool,
    pub suspends: bool,
}

/// The calls of one run.
pub struct Calls<'a> {
    pub entries: &'a [Entry],
    /// In the order in which they begin.
    pub all: Vec<Call>,
    names: &'a ThreadNames<'a>,
    /// The call that each entry is in.
    call_of: FxHashMap<usize, usize>,
    /// Where each task was spawned, and the index of that entry.
    spawns: FxHashMap<ActorId, (Statement, usize)>,
    /// The user's calls of a `block_on`, or of something else that polls tasks.
    drivers: FxHashSet<Site>,
    /// The line of each `select!`, by the site of its draw.
    selects: FxHashMap<Site, Option<Location>>,
}

/// What the frames of one statement say.
struct Facts {
    line: Option<Location>,
    /// Whether it is in the user's own code, or in `std`'s on behalf of that.
    is_own: bool,
    is_async: bool,
    is_claim: bool,
    is_block_on: bool,
}

impl Facts {
    fn of(statement: Statement, places: &Places<'_>) -> Self {
        let inner = places.in_dependencies(statement);
        let callees: Vec<_> = inner.iter().map(|frame| Callee::of(&frame.function)).collect();
        Self {
            line: places.users_line(statement),
            is_own: inner.is_empty() && places.involves_user(statement),
            is_async: places.is_async(statement) || callees.iter().any(Callee::is_future),
            is_claim: callees.iter().any(|callee| CLAIMS.contains(&callee.name.as_str())),
            is_block_on: callees.iter().any(|callee| callee.name.ends_with("block_on")),
        }
    }
}

impl<'a> Calls<'a> {
    /// The calls among `entries`. `None` if the run has no async code.
    pub fn of(entries: &'a [Entry], names: &'a ThreadNames<'a>) -> Option<Self> {
        if !names.has_tasks() && entries.iter().all(|it| it.op.kind != OpKind::Await) {
            return None;
        }
        let (all, call_of, spawns, drivers, selects) = Default::default();
        let mut calls = Self { entries, all, names, call_of, spawns, drivers, selects };
        let mut facts = FxHashMap::default();
        let (mut states, mut claimed) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        for (index, Entry { actor, op, kind, .. }) in entries.iter().enumerate() {
            let facts =
                facts.entry(op.statement).or_insert_with(|| Facts::of(op.statement, names.places));
            if op.kind == OpKind::Spawn {
                calls.spawns.insert(ActorId(op.address as u32), (op.statement, index));
            } else if facts.is_claim && op.kind.is_atomic() && claimed.insert(*actor) {
                states.entry(op.address).or_default().push(*actor);
            } else if matches!(kind, EntryKind::Chooses(ChoiceKind::Branch, _))
                && !calls.selects.contains_key(&op.statement.site)
            {
                calls.selects.insert(op.statement.site, calls.find_select(index));
            }
            // With a frame of the user's inlined at the site, the caller is some line further out.
            let is_inlined = names.places.symbols().info(op.statement.site).origin == Origin::User;
            // Some executors take in a new task only in the call that then polls it.
            let is_in_own_spawn = (calls.spawn_of(*actor))
                .is_some_and(|spawn| spawn != op.statement && spawn.caller == op.statement.caller);
            if (facts.is_claim || facts.is_block_on || is_in_own_spawn) && !is_inlined {
                calls.drivers.insert(op.statement.caller);
            }
        }
        calls.group(&facts);
        for call in 0..calls.all.len() {
            calls.summarise(call, &states);
        }
        Some(calls)
    }

    /// Divides the entries into calls, and keeps those that are async.
    fn group(&mut self, facts: &FxHashMap<Statement, Facts>) {
        // The call that each actor is in, and its latest at each line of the user's.
        let mut open = FxHashMap::<ActorId, usize>::default();
        let mut latest = FxHashMap::<(ActorId, &Option<Location>), usize>::default();
        for (index, &Entry { actor, op, kind, .. }) in self.entries.iter().enumerate() {
            let facts = &facts[&op.statement];
            if facts.is_own || matches!(kind, EntryKind::Chooses(..)) {
                // The compiler mixes the user's plain accesses with those of an inlined call.
                if !op.kind.is_plain() {
                    open.remove(&actor);
                }
                continue;
            }
            let is_users = !self.is_driven(op.statement);
            let line = if is_users { facts.line.clone() } else { self.line(actor, op.statement) };
            let awaits = matches!(op.kind, OpKind::Await | OpKind::Yield);
            let suspends = kind == EntryKind::Blocks;
            // The log has a suspension only once the poll is over.
            let known = if suspends && is_users {
                latest.get(&(actor, &facts.line))
            } else {
                open.get(&actor)
            };
            let goes_on = |call: &Call| {
                (call.is_users, &call.line) == (is_users, &line)
                    && !call.suspends
                    && !(awaits && call.awaits && !suspends)
            };
            let number = known.copied().filter(|&it| goes_on(&self.all[it]));
            let number = number.unwrap_or_else(|| {
                self.all.push(Call::new(actor, line, is_users));
                self.all.len() - 1
            });
            let call = &mut self.all[number];
            call.entries.push(index);
            (call.awaits, call.suspends) = (call.awaits || awaits, suspends);
            open.insert(actor, number);
            if is_users {
                latest.insert((actor, &facts.line), number);
            }
        }
        let is_async = |&index: &usize| {
            let op = self.entries[index].op;
            op.kind == OpKind::Await || facts[&op.statement].is_async
        };
        self.all.retain(|call| !call.is_users || call.entries.iter().any(is_async));
        for (number, call) in self.all.iter().enumerate() {
            self.call_of.extend(call.entries.iter().map(|&index| (index, number)));
        }
    }

    /// Finds what call `number` is of, and what it touches. `states` has the tasks whose state has been
    /// at each address.
    fn summarise(&mut self, number: usize, states: &FxHashMap<u64, Vec<ActorId>>) {
        let (call, places) = (&self.all[number], self.names.places);
        let ops = || call.entries.iter().map(|&index| self.entries[index].op);
        let mut callee = match call.is_users {
            true => ops().find_map(|op| places.callee(op.statement)),
            false => (ops().filter(|op| op.kind == OpKind::Await))
                .find_map(|op| places.callee(op.statement).filter(Callee::is_future)),
        };
        // A future such as `Notified` is better known by the method that has just made it.
        let maker = self.all[..number].last().filter(|it| it.actor == call.actor);
        if let (Some(future), Some(maker)) = (&mut callee, maker.and_then(|it| it.callee.as_ref()))
            && maker.name.ends_with(&future.name.to_lowercase())
        {
            future.name = maker.name.clone();
        }

        let is_counting = |site| places.symbols().info(site).role == Role::RefCount;
        let synchronising = ops().filter(|op| {
            (op.kind.is_atomic() || matches!(op.kind, OpKind::Acquired(_)))
                && !is_counting(op.statement.site)
        });
        let mut words: Vec<_> =
            synchronising.map(|op| (op.address, !op.kind.only_reads())).collect();
        let is_join = callee
            .as_ref()
            .is_some_and(|it| it.is_future() && JOIN_HANDLES.contains(&it.name.as_str()));
        let state = ops().find(|op| is_join && op.kind.is_atomic());
        let tasks = state.and_then(|op| states.get(&op.address));
        // A task's memory may be used again for a later one.
        let spawned =
            |task: &ActorId| Some(self.spawns.get(task)?.1).filter(|&at| at < call.entries[0]);
        let others = tasks.into_iter().flatten().copied().filter(|&task| task != call.actor);
        let joins = others.max_by_key(spawned);
        words.retain(|(word, _)| !states.contains_key(word));
        let call = &mut self.all[number];
        (call.callee, call.words, call.joins) = (callee, words, joins);
    }

    /// Whether the only code of the user's at `statement`, if any, is that which drives an executor.
    pub fn is_driven(&self, statement: Statement) -> bool {
        let symbols = self.names.places.symbols();
        let is_inlined = |site| symbols.info(site).origin == Origin::User;
        (statement.caller == Site::NONE || self.drivers.contains(&statement.caller))
            && !is_inlined(statement.site)
            && (statement.via == statement.caller || !is_inlined(statement.via))
    }

    /// The call that the entry with this `index` is in.
    pub fn around(&self, index: usize) -> Option<&Call> {
        self.call_of.get(&index).map(|&number| &self.all[number])
    }

    /// Where `task` was spawned.
    pub fn spawn_of(&self, task: ActorId) -> Option<Statement> {
        self.spawns.get(&task).filter(|_| self.names.is_task(task)).map(|&(at, _)| at)
    }

    /// The user's line for what `actor` does at `statement`.
    pub fn line(&self, actor: ActorId, statement: Statement) -> Option<Location> {
        let spawn = self.spawn_of(actor).filter(|_| self.is_driven(statement));
        self.names.places.users_line(spawn.unwrap_or(statement))
    }

    /// The line of the `select!` that draws its first branch at `statement`.
    pub fn select_at(&self, statement: Statement) -> Option<Location> {
        self.selects.get(&statement.site).cloned().flatten()
    }

    /// Finds that line for the draw with this `index`.
    ///
    /// The draw is in a closure of the macro's. That closure is polled at the line of the macro's use,
    /// which is thus the next line of the enclosing function to be on the stack.
    fn find_select(&self, index: usize) -> Option<Location> {
        let (Entry { actor, op, .. }, symbols) = (self.entries[index], self.names.places.symbols());
        let closure =
            op.statement.frames(symbols).into_iter().find(|it| it.origin != Origin::Std)?;
        let enclosing = closure.function.rsplit_once("::{")?.0;
        let later = self.entries[index + 1..].iter().take(SELECT_REACH);
        let mut frames =
            later.filter(|it| it.actor == actor).flat_map(|it| it.op.statement.frames(symbols));
        let is_enclosing =
            |it: &Frame| it.origin == Origin::User && it.function == enclosing && it.line > 0;
        frames.find(is_enclosing).as_ref().map(location)
    }
}

impl Call {
    fn new(actor: ActorId, line: Option<Location>, is_users: bool) -> Self {
        let (callee, entries, words, joins, awaits, suspends) = Default::default();
        Self { actor, line, is_users, callee, entries, words, joins, awaits, suspends }
    }

    /// Whether it polls a future.
    pub fn is_poll(&self) -> bool {
        self.awaits || self.callee.as_ref().is_some_and(Callee::is_future)
    }
}
