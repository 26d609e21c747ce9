//! A shared variable whose reads and writes the solver can match up.

use std::marker::PhantomData;
use std::panic::Location;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use racefuzz_core::engine::{Op, OpKind, Ordering};
use racefuzz_core::symbolic::{Operator, SymbolicEvent, Values};
use racefuzz_core::trace::Effect;

use super::int::{Int, Integer};
use super::word::{self, Tag, Word};
use crate::debug::opaque_debug;
use crate::rt::{self, Caller, Current, Object, StepMode};

/// An atomic [`Int`]. Each access is a step, and is sequentially consistent.
///
/// The solver knows which value each read would find under any other schedule, and so can work out
/// a schedule together with the inputs.
pub struct Cell<T> {
    raw: RawCell,
    kind: PhantomData<T>,
}

impl<T: Integer> Cell<T> {
    /// A cell that holds `value`.
    pub fn new(value: impl Into<Int<T>>) -> Self {
        let Word { bits, tag } = value.into().word;
        let (bits, tag) = (AtomicU64::new(bits), AtomicU64::new(tag.0));
        let raw = RawCell { bits, tag, width: T::WIDTH, object: Object::new() };
        Self { raw, kind: PhantomData }
    }

    /// Reads the value.
    #[track_caller]
    pub fn load(&self) -> Int<T> {
        Int::of(self.raw.load(Location::caller()))
    }

    /// Writes `value`.
    #[track_caller]
    pub fn store(&self, value: impl Into<Int<T>>) {
        self.raw.store(value.into().word, Location::caller());
    }

    /// Writes `value`, and returns the one before.
    #[track_caller]
    pub fn swap(&self, value: impl Into<Int<T>>) -> Int<T> {
        let value = value.into().word;
        Int::of(self.raw.update(&|_| Some(value), Location::caller()))
    }

    /// Adds `value`, and returns the one before.
    #[track_caller]
    pub fn fetch_add(&self, value: impl Into<Int<T>>) -> Int<T> {
        let value = value.into().word;
        let sum = |old: Word| Some(old.combine(Operator::Add, value, T::WIDTH));
        Int::of(self.raw.update(&sum, Location::caller()))
    }

    /// Subtracts `value`, and returns the one before.
    #[track_caller]
    pub fn fetch_sub(&self, value: impl Into<Int<T>>) -> Int<T> {
        self.fetch_add(-value.into())
    }

    /// Writes `new` if it holds `current`. Returns what it held, as `Ok` if it wrote.
    #[track_caller]
    pub fn compare_exchange(
        &self,
        current: impl Into<Int<T>>,
        new: impl Into<Int<T>>,
    ) -> Result<Int<T>, Int<T>> {
        let (current, new) = (current.into(), new.into().word);
        let exchange = |old: Word| (old.bits == current.word.bits).then_some(new);
        let old = Int::of(self.raw.update(&exchange, Location::caller()));
        // This makes a branch of what has just been decided by the bits.
        if old == current { Ok(old) } else { Err(old) }
    }
}

impl<T: Integer> Default for Cell<T> {
    fn default() -> Self {
        Self::new(Int::default())
    }
}

// `Debug` leaves the value out, since reading it would be a step.
opaque_debug!([T] Cell<T>);

struct RawCell {
    bits: AtomicU64,
    /// It matters only in a run, where nothing comes between an access to it and one to the bits.
    tag: AtomicU64,
    width: u8,
    object: Object,
}

impl RawCell {
    fn load(&self, at: Caller) -> Word {
        let step = self.step(OpKind::Load(Ordering::SeqCst), at);
        let held = Word { bits: self.bits.load(SeqCst), tag: self.tag() };
        let Some(step @ (run, _)) = step else { return held };
        let (found, read) = held.read(run, self.width);
        self.record(step, held, Values { read: Some(read), ..self.values(run, held, None) }, None);
        found
    }

    fn store(&self, new: Word, at: Caller) {
        if let Some(step @ (run, _)) = self.step(OpKind::Store(Ordering::SeqCst), at) {
            let held = Word { bits: self.bits.load(Relaxed), tag: self.tag() };
            self.record(step, held, self.values(run, held, Some(new)), Some(new));
        }
        self.set_tag(new.tag);
        self.bits.store(new.bits, SeqCst);
    }

    /// Replaces the value by what `change` makes of it, if anything, and returns the one before.
    fn update(&self, change: &dyn Fn(Word) -> Option<Word>, at: Caller) -> Word {
        let Some(step @ (run, _)) = self.step(OpKind::Update(Ordering::SeqCst), at) else {
            let (tag, mut new) = (self.tag(), None);
            let (Ok(bits) | Err(bits)) = self.bits.try_update(SeqCst, SeqCst, |bits| {
                new = change(Word { bits, tag });
                new.map(|new| new.bits)
            });
            new.into_iter().for_each(|new| self.set_tag(new.tag));
            return Word { bits, tag };
        };
        let held = Word { bits: self.bits.load(SeqCst), tag: self.tag() };
        let (found, read) = held.read(run, self.width);
        let new = change(found);
        self.record(step, held, Values { read: Some(read), ..self.values(run, held, new) }, new);
        if let Some(new) = new {
            self.set_tag(new.tag);
            self.bits.store(new.bits, SeqCst);
        }
        found
    }

    /// Lets other threads go first. None if no run keeps a record.
    fn step(&self, kind: OpKind, at: Caller) -> Option<(Current, Op)> {
        let run = rt::current()?;
        let op = run.op(kind, &self.object, at);
        run.step(op);
        Some((word::recording()?, op))
    }

    fn values(&self, run: Current, held: Word, new: Option<Word>) -> Values {
        let before = held.term_or_constant(run, self.width);
        Values { before, read: None, written: new.map(|new| new.term(run, self.width)) }
    }

    /// A write counts as a change whatever its value, or the schedule would depend on the inputs in
    /// a way that no branch shows.
    fn record(&self, (run, op): (Current, Op), held: Word, values: Values, new: Option<Word>) {
        word::note(run, SymbolicEvent::Access(values));
        let effect = if new.is_some() { Effect::Changed } else { Effect::None };
        run.record(op, effect, StepMode::Step);
        run.with_run(|run, _| run.note_values(held.bits, new.map(|new| new.bits)));
        run.changed(op, new.is_some().into());
    }

    /// `cargo racefuzz` has no tags, and would take accesses to them for the program's own.
    fn tag(&self) -> Tag {
        if cfg!(racefuzz) { Tag::PLAIN } else { Tag(self.tag.load(Relaxed)) }
    }

    fn set_tag(&self, tag: Tag) {
        if !cfg!(racefuzz) {
            self.tag.store(tag.0, Relaxed);
        }
    }
}
