//! A timeline in the making. Logged operations become actions, objects, values and places.

use std::ops::Range;

use racefuzz_core::choice::ChoiceKind;
use racefuzz_core::engine::{ActorId, Op, OpKind, Ordering};
use racefuzz_core::log::{Entry, EntryKind, LoggedSlice, SliceEnd};
use racefuzz_core::memory::StaleAccess;
use racefuzz_core::symbols::{Frame, LockMode, Origin, Role, Statement};
use racefuzz_core::trace::Effect;
use racefuzz_report::timeline::{
    Action, LocationIndex, Object, ObjectIndex, Place, PlaceIndex, Slice, SliceEnding, Step,
    StepIndex, Timeline, Value,
};
use racefuzz_report::{Location, Participant};
use rustc_hash::{FxHashMap, FxHashSet};

use super::folding::{Event, EventObject};
use super::sharing::bytes;
use crate::describe::{self, Describer, Objects, PrimitiveCall, letter};

/// Where 64-bit systems put heaps, stacks and images. A number in this range is taken for an address.
const ADDRESSES: Range<u64> = 1 << 40..1 << 47;

/// A timeline whose objects have no letters yet, with what else its counterexample needs to know.
#[derive(Default)]
pub struct Draft {
    pub timeline: Timeline,
    /// The address of each object.
    pub addresses: Vec<u64>,
    /// The name that each object has in the source.
    pub names: Vec<Option<String>>,
    /// Whose code each place's location is.
    pub origins: Vec<Origin>,
    /// The places whose step is passed on from one dependency to another, with the line in the first.
    pub called: FxHashMap<PlaceIndex, LocationIndex>,
    /// The places inside `std`'s channels and barriers, with the call that each is a part of.
    pub primitive_calls: FxHashMap<PlaceIndex, PrimitiveCall>,
    /// For each step, the memory that it accesses, and what the access is for.
    pub accesses: Vec<(Range<u64>, Role)>,
    /// The locks that the finding has mentioned, in that order.
    pub named_locks: Vec<ObjectIndex>,
    /// The steps that are [events](Event) of tasks.
    pub events: FxHashSet<StepIndex>,
    /// The steps of stale accesses, and of the stores that those have read and missed.
    pub stale_steps: FxHashSet<StepIndex>,
    /// For each of the first stale accesses, the values of those two stores, unless they are too wide.
    pub stale_values: Vec<[Option<Value>; 2]>,
}

impl Draft {
    /// The call that stands for the step with this `index` in a counterexample. The steps that make the
    /// finding stand for themselves, as do those that wait or wake.
    pub fn primitive_call(&self, index: StepIndex) -> Option<&PrimitiveCall> {
        let step = &self.timeline.steps[index as usize];
        let is_access = matches!(step.object, Some(Object::Memory(_)))
            && !matches!(step.action, Action::Wait | Action::WakeSpuriously | Action::TimeOut);
        let is_essential =
            self.timeline.decisive.contains(&index) || self.stale_steps.contains(&index);
        self.primitive_calls.get(&step.place).filter(|_| is_access && !is_essential)
    }

    /// Names the objects. Those that the source does not name get letters: first those of `foremost`,
    /// and the rest in order of use.
    pub fn name_objects(&mut self, foremost: &[ObjectIndex]) {
        self.timeline.objects = self.names.iter().cloned().map(Option::unwrap_or_default).collect();
        let mut named = 0;
        // What only internal steps touch must not use up the short names.
        let shown =
            self.timeline.steps.iter().filter(|it| !it.is_internal && !self.events.is_empty());
        let shown = shown.filter_map(|step| match step.object {
            Some(Object::Memory(object)) => Some(object),
            _ => None,
        });
        for object in foremost.iter().copied().chain(shown).chain(0..self.addresses.len() as u32) {
            let name = &mut self.timeline.objects[object as usize];
            if name.is_empty() {
                *name = letter(named);
                named += 1;
            }
        }
    }
}

/// Adds steps and time slices to a draft, and enters what they name in its tables.
pub struct Builder<'a> {
    pub draft: Draft,
    /// The serial number that each step has in the log.
    pub serials: Vec<u64>,
    describer: &'a Describer<'a>,
    /// The first step of the time slice that is under way.
    slice_start: StepIndex,
    names: &'a Objects,
    /// By address and name, since one address may hold several objects in turn.
    objects: FxHashMap<(u64, Option<&'a str>), ObjectIndex>,
    locations: FxHashMap<Location, LocationIndex>,
    places: FxHashMap<Statement, PlaceIndex>,
    /// The places of events, which are lines of the user's.
    lines: FxHashMap<Location, PlaceIndex>,
    /// The await at which the latest step or pre-emption has left its actor, if it has.
    suspended_at: Option<PlaceIndex>,
}

impl<'a> Builder<'a> {
    pub fn new(describer: &'a Describer<'a>, names: &'a Objects) -> Self {
        let (draft, serials, objects, locations, places, lines, suspended_at) = Default::default();
        Self {
            draft,
            serials,
            describer,
            names,
            slice_start: 0,
            objects,
            locations,
            places,
            lines,
            suspended_at,
        }
    }

    /// Adds the step for `entry`, if it means anything to users. It is `action`, if that is given.
    pub fn push(&mut self, entry: &Entry, action: Option<Action>) -> Option<StepIndex> {
        let action = action.or_else(|| self.action(&entry.op, entry.kind))?;
        let has_values = action != Action::Notify;
        let mut value =
            |value: Option<u64>| Some(self.value(value.filter(|_| has_values)?, &entry.op));
        let (read, written) = (value(entry.read), value(entry.written));
        let (object, place) = (self.object(&entry.op), self.place(entry.op.statement));
        let step = Step {
            thread: entry.actor.0,
            action,
            object,
            place,
            read,
            written,
            is_stale: false,
            missed: None,
            is_internal: false,
        };
        Some(self.add_step(step, (bytes(&entry.op), self.role(&entry.op)), entry.serial))
    }

    /// The values of the stores that `stale` has read and missed, unless they are too wide.
    pub fn values(&mut self, stale: &StaleAccess) -> [Option<Value>; 2] {
        let (_, op) = &stale.access;
        [&stale.older, &stale.newer].map(|it| Some(self.value(it.value.try_into().ok()?, op)))
    }

    /// Notes that `step` is the access of `stale`.
    pub fn mark_stale(&mut self, step: StepIndex, stale: &StaleAccess) {
        let [older, newer] = self.values(stale);
        let step = &mut self.draft.timeline.steps[step as usize];
        (step.is_stale, step.missed) = (true, newer);
        if step.action != Action::Store {
            step.read = older;
        }
    }

    /// Adds the step for an `entry` inside an executor or an async primitive.
    pub fn push_internal(&mut self, entry: &Entry) {
        if let Some(step) = self.push(entry, None) {
            self.draft.timeline.steps[step as usize].is_internal = true;
        }
    }

    /// Adds the step for an `event` that happens at `entry`.
    pub fn push_event(&mut self, entry: &Entry, event: &Event) -> StepIndex {
        let (object, place) = (self.event_object(event), self.line(&event.line));
        let (thread, action) = (entry.actor.0, event.action);
        let step = Step {
            thread,
            action,
            object,
            place,
            read: None,
            written: None,
            is_stale: false,
            missed: None,
            is_internal: false,
        };
        let step = self.add_step(step, (bytes(&entry.op), Role::Ordinary), entry.serial);
        self.draft.events.insert(step);
        self.suspended_at = (entry.kind == EntryKind::Blocks).then_some(place);
        step
    }

    fn add_step(&mut self, step: Step, access: (Range<u64>, Role), serial: u64) -> StepIndex {
        self.draft.timeline.steps.push(step);
        self.draft.accesses.push(access);
        self.serials.push(serial);
        self.serials.len() as u32 - 1
    }

    /// The end of a time slice whose actor is suspended before `event`.
    pub fn suspension(&mut self, event: &Event) -> SliceEnding {
        let (object, place) = (self.event_object(event), self.line(&event.line));
        self.suspended_at = Some(place);
        SliceEnding::Preempted { place, before: Some(event.action), object, is_at_await: true }
    }

    fn event_object(&mut self, event: &Event) -> Option<Object> {
        Some(match event.object.as_ref()? {
            EventObject::Lock(address) => {
                Object::Memory(self.enter(*address, self.names.name_at(*address)))
            }
            EventObject::Task(task) => Object::Thread(task.0),
            EventObject::Callee(name) => {
                let callees = &mut self.draft.timeline.callees;
                let index = callees.iter().position(|known| known == name).unwrap_or_else(|| {
                    callees.push(name.clone());
                    callees.len() - 1
                });
                Object::Callee(index as u32)
            }
        })
    }

    /// The place that is just this `line` of the user's.
    pub fn line(&mut self, line: &Location) -> PlaceIndex {
        if let Some(&known) = self.lines.get(line) {
            return known;
        }
        let place = self.add_place(line.clone(), None, None, Origin::User);
        self.lines.insert(line.clone(), place);
        place
    }

    /// Puts a step where `participant` stands.
    pub fn move_step(&mut self, step: StepIndex, participant: &Participant) {
        let origin = self.draft.origins[self.draft.timeline.steps[step as usize].place as usize];
        let Participant { location, caller, .. } = participant.clone();
        self.draft.timeline.steps[step as usize].place =
            self.add_place(location, caller, None, origin);
    }

    /// How `slice` ends, in the terms of a timeline.
    pub fn ending(&mut self, LoggedSlice { end, pending, .. }: &LoggedSlice) -> SliceEnding {
        match end {
            SliceEnd::Preempted => {
                let before = self.action(pending, EntryKind::Done(Effect::Changed));
                let before =
                    before.or((self.role(pending) == Role::Signal).then_some(Action::Wait));
                let object = before.and_then(|_| self.object(pending));
                let place = self.place(pending.statement);
                SliceEnding::Preempted { place, before, object, is_at_await: false }
            }
            SliceEnd::Blocked => SliceEnding::Blocked,
            SliceEnd::GaveWay => SliceEnding::GaveWay,
            SliceEnd::Finished => SliceEnding::Finished,
            SliceEnd::Over => SliceEnding::Over,
        }
    }

    /// Ends the time slice that is under way. Without an `end` it is not shown. It extends the one
    /// before it, if that is the same actor's.
    pub fn close_slice(&mut self, ActorId(thread): ActorId, end: Option<SliceEnding>) {
        let (last, slices) = (self.serials.len() as u32, &mut self.draft.timeline.slices);
        let first = std::mem::replace(&mut self.slice_start, last);
        let suspended_at = self.suspended_at.take();
        if let Some(end) = end {
            let first = slices.pop_if(|it| it.thread == thread).map_or(first, |it| it.steps.start);
            slices.push(Slice { thread, steps: first..last, end, suspended_at });
        }
    }

    fn role(&self, op: &Op) -> Role {
        self.describer.target.symbols.info(op.statement.site).role
    }

    /// What it is to do `op`. `None` if that means nothing to users.
    fn action(&self, op: &Op, kind: EntryKind) -> Option<Action> {
        use OpKind::*;
        Some(match (op.kind, kind) {
            (_, EntryKind::TimesOut) => Action::TimeOut,
            (kind, EntryKind::Chooses(ChoiceKind::Spurious, _)) => match kind.is_atomic() {
                true => Action::FailSpuriously,
                false => Action::WakeSpuriously,
            },
            (Lock(_) | TryLock(_), EntryKind::Blocks) => Action::AwaitLock,
            (Join, EntryKind::Blocks) => Action::AwaitThread,
            (Sleep, _) => Action::Sleep,
            (Preempt, EntryKind::Blocks) => Action::Spin,
            (Preempt | Start, _) => return None,
            (Wait, _) | (_, EntryKind::Blocks) => Action::Wait,
            // A condition variable is a counter: a notification adds to it, and a wait reads it.
            (Update(Ordering::Relaxed), _) if self.role(op) == Role::Signal => Action::Notify,
            (Load(Ordering::Relaxed), _) if self.role(op) == Role::Signal => return None,
            (Read | VolatileRead, _) => Action::Read,
            (Write | VolatileWrite, _) => Action::Write,
            (Free, _) => Action::Free,
            (Return, _) => Action::Return,
            (Load(_), _) => Action::Load,
            (Store(_), _) => Action::Store,
            (Update(_), EntryKind::Done(Effect::None)) => Action::FailedUpdate,
            (Update(_), _) => Action::Update,
            (Lock(LockMode::Shared) | Acquired(LockMode::Shared), _) => Action::LockShared,
            (Lock(_) | Acquired(_), _) => Action::Lock,
            (TryLock(_), _) => Action::TryLock,
            (Unlock, _) => Action::Unlock,
            (Spawn, _) => Action::Spawn,
            (Join, _) => Action::Join,
            (Wake, _) => Action::Notify,
            (Notify, _) => Action::Wake,
            (Yield, _) => Action::Yield,
            (External, EntryKind::Done(_)) => Action::Call,
            _ => return None,
        })
    }

    fn object(&mut self, op: &Op) -> Option<Object> {
        match op.kind {
            OpKind::Spawn | OpKind::Join | OpKind::Notify => {
                Some(Object::Thread(op.address as u32))
            }
            OpKind::External => None,
            _ => (op.size > 0 || op.kind.is_atomic()).then(|| Object::Memory(self.memory(op))),
        }
    }

    /// The memory or the lock of `op`.
    pub fn memory(&mut self, op: &Op) -> ObjectIndex {
        self.enter(op.address, self.names.name(op))
    }

    fn enter(&mut self, address: u64, name: Option<&'a str>) -> ObjectIndex {
        *self.objects.entry((address, name)).or_insert_with(|| {
            self.draft.addresses.push(address);
            self.draft.names.push(name.map(str::to_owned));
            self.draft.addresses.len() as u32 - 1
        })
    }

    /// The `bits` that `op` has read or written.
    fn value(&mut self, bits: u64, op: &Op) -> Value {
        match ADDRESSES.contains(&bits) {
            true => Value::Pointer(self.enter(bits, self.names.pointee(bits))),
            false if op.size == 4 && Value::SMALL.contains(&(bits as i32).into()) => {
                Value::Number((bits as i32).into())
            }
            false => Value::Number(bits as i64),
        }
    }

    pub fn place(&mut self, statement: Statement) -> PlaceIndex {
        if let Some(&known) = self.places.get(&statement) {
            return known;
        }
        let (location, caller) = self.describer.places.of(statement);
        let frames = statement.frames(self.describer.target.symbols);
        let own = frames.iter().find(|frame| frame.file == location.file);
        let origin = own.map_or(Origin::Std, |frame| frame.origin);
        let in_std = frames.iter().take_while(|frame| frame.origin == Origin::Std);
        let within = in_std.last().filter(|_| origin != Origin::Std).map(describe::location);
        let index = self.add_place(location, caller, within, origin);
        // Of a crate and the lock that it wraps, it is the crate that the user has called.
        let below_user = frames.iter().take_while(|frame| frame.origin != Origin::User);
        let inner = below_user.filter(|frame| frame.origin == Origin::Dependency && frame.line > 0);
        let package = |frame: &Frame| frame.file.split('/').next().map(str::to_owned);
        let outermost = inner.clone().last().and_then(package);
        if let Some(called) = inner.clone().find(|it| package(it) == outermost)
            && inner.clone().next().and_then(package) != outermost
        {
            let called = self.location(describe::location(called));
            self.draft.called.insert(index, called);
        }
        let call = self.describer.places.speller.primitive_call(statement);
        self.draft.primitive_calls.extend(call.map(|call| (index, call)));
        self.places.insert(statement, index);
        index
    }

    fn add_place(
        &mut self,
        location: Location,
        caller: Option<Location>,
        within: Option<Location>,
        origin: Origin,
    ) -> PlaceIndex {
        let location = self.location(location);
        let caller = caller.map(|caller| self.location(caller));
        let user = caller.or((origin == Origin::User).then_some(location));
        let within = within.map(|within| self.location(within));
        self.draft.timeline.places.push(Place { location, user, within });
        self.draft.origins.push(origin);
        self.draft.timeline.places.len() as u32 - 1
    }

    fn location(&mut self, location: Location) -> LocationIndex {
        *self.locations.entry(location).or_insert_with_key(|location| {
            self.draft.timeline.locations.push(location.clone());
            self.draft.timeline.locations.len() as u32 - 1
        })
    }
}
