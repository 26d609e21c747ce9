//! Logged operations in users' terms: actions, named objects, values and places.

use std::ops::Range;

use racefuzz_core::engine::{Op, OpKind, Ordering};
use racefuzz_core::log::{Entry, EntryKind};
use racefuzz_core::symbols::{Frame, LockMode, Origin, Role, Statement, Symbols};
use racefuzz_core::trace::Effect;
use racefuzz_report::Location;
use racefuzz_report::timeline::{
    Action, LocationIndex, Object, ObjectIndex, Place, PlaceIndex, Step, Timeline, Value,
};
use rustc_hash::FxHashMap;

use crate::parties::Places;

/// Where 64-bit systems put heaps, stacks and images. A number in this range is taken for an address.
const ADDRESSES: Range<u64> = 1 << 40..1 << 47;

/// Fills in a timeline's tables.
pub struct Tables<'a> {
    pub timeline: Timeline,
    /// The address of each object.
    pub addresses: Vec<u64>,
    /// Whose code each place's location is.
    pub origins: Vec<Origin>,
    /// The places whose step is passed on from one dependency to another, with the line in the first.
    pub called: FxHashMap<PlaceIndex, LocationIndex>,
    symbols: &'a dyn Symbols,
    source: &'a Places<'a>,
    objects: FxHashMap<u64, ObjectIndex>,
    locations: FxHashMap<Location, LocationIndex>,
    places: FxHashMap<Statement, PlaceIndex>,
}

impl<'a> Tables<'a> {
    pub fn new(symbols: &'a dyn Symbols, source: &'a Places<'a>) -> Self {
        Self {
            timeline: Timeline::default(),
            addresses: Vec::new(),
            origins: Vec::new(),
            called: FxHashMap::default(),
            symbols,
            source,
            objects: FxHashMap::default(),
            locations: FxHashMap::default(),
            places: FxHashMap::default(),
        }
    }

    pub fn role(&self, op: &Op) -> Role {
        self.symbols.info(op.statement.site).role
    }

    /// The step for `entry`, which is `action`.
    pub fn step(&mut self, entry: &Entry, action: Action) -> Step {
        let has_values = action != Action::Notify;
        let mut value = |value: Option<u64>| Some(self.value(value.filter(|_| has_values)?));
        let (read, written) = (value(entry.read), value(entry.written));
        let (object, place) = (self.object(&entry.op), self.place(entry.op.statement));
        Step { thread: entry.actor.0, action, object, place, read, written }
    }

    /// What it is to do `op`. None if that means nothing to users.
    pub fn action(&self, op: &Op, happening: EntryKind) -> Option<Action> {
        use OpKind::*;
        Some(match (op.kind, happening) {
            (_, EntryKind::TimesOut) => Action::TimeOut,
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

    pub fn object(&mut self, op: &Op) -> Option<Object> {
        match op.kind {
            OpKind::Spawn | OpKind::Join | OpKind::Notify => {
                Some(Object::Thread(op.address as u32))
            }
            OpKind::External => None,
            _ => (op.size > 0).then(|| Object::Memory(self.memory(op.address))),
        }
    }

    pub fn memory(&mut self, address: u64) -> ObjectIndex {
        *self.objects.entry(address).or_insert_with(|| {
            self.addresses.push(address);
            self.addresses.len() as u32 - 1
        })
    }

    fn value(&mut self, bits: u64) -> Value {
        match ADDRESSES.contains(&bits) {
            true => Value::Pointer(self.memory(bits)),
            false => Value::Number(bits as i64),
        }
    }

    pub fn place(&mut self, statement: Statement) -> PlaceIndex {
        if let Some(&known) = self.places.get(&statement) {
            return known;
        }
        let (location, caller) = self.source.of(statement);
        let frames = statement.frames(self.symbols);
        let own = frames.iter().find(|frame| frame.file == location.file);
        let origin = own.map_or(Origin::Std, |frame| frame.origin);
        let in_std = frames.iter().take_while(|frame| frame.origin == Origin::Std);
        let within = in_std.last().filter(|_| origin != Origin::Std).map(located);
        let index = self.add_place(location, caller, within, origin);
        // Of a crate and the lock that it wraps, it is the crate that the user has called.
        let below_user = frames.iter().take_while(|frame| frame.origin != Origin::User);
        let inner = below_user.filter(|frame| frame.origin == Origin::Dependency && frame.line > 0);
        let package = |frame: &Frame| frame.file.split('/').next().map(str::to_owned);
        let outermost = inner.clone().last().and_then(package);
        if let Some(called) = inner.clone().find(|it| package(it) == outermost)
            && inner.clone().next().and_then(package) != outermost
        {
            let called = self.location(located(called));
            self.called.insert(index, called);
        }
        self.places.insert(statement, index);
        index
    }

    pub fn add_place(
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
        self.timeline.places.push(Place { location, user, within });
        self.origins.push(origin);
        self.timeline.places.len() as u32 - 1
    }

    fn location(&mut self, location: Location) -> LocationIndex {
        *self.locations.entry(location).or_insert_with_key(|location| {
            self.timeline.locations.push(location.clone());
            self.timeline.locations.len() as u32 - 1
        })
    }
}

fn located(frame: &Frame) -> Location {
    let Frame { function, file, line, column, path, .. } = frame.clone();
    Location { function, file, line, column, path }
}

/// Names the objects of `timeline`: first those of `foremost`, and the rest in order of use.
pub fn name_objects(timeline: &mut Timeline, count: usize, foremost: &[ObjectIndex]) {
    timeline.objects = vec![String::new(); count];
    let mut named = 0;
    for object in foremost.iter().copied().chain(0..count as u32) {
        let name = &mut timeline.objects[object as usize];
        if name.is_empty() {
            *name = crate::parties::letter(named);
            named += 1;
        }
    }
}
