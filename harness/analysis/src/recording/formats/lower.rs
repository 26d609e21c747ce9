//! Says with plain accesses and mutexes what STD and RapidBin have no operations for.
//!
//! | Ours | Theirs |
//! |---|---|
//! | An atomic access | The access, inside a lock of the variable's own |
//! | A notification | An atomic write by the notifier, and a read of it by the woken thread |
//! | A read lock | A mutex for each reader. A writer takes them all |

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::recording::{Error, Event, Names, Op, Source, Space, Summary, Thread};

pub(super) struct Lowered<'a> {
    source: Source<'a>,
    /// For each atomic variable, its lock.
    guards: FxHashMap<u32, u32>,
    /// For each thread that is woken, the variable through which.
    signals: FxHashMap<u32, u32>,
    /// For each lock, the mutex of each of its readers.
    readers: FxHashMap<u32, BTreeMap<Thread, u32>>,
}

/// A new variable or lock, whose name is `name` or begins with it.
fn invent(names: &mut Names, space: Space, mut name: String) -> u32 {
    let next = names.count(space) as u32;
    while names.intern(space, &name) != next {
        name.push('_');
    }
    next
}

impl<'a> Lowered<'a> {
    /// Adds the names that it needs to `summary`, and a warning if it needs any.
    pub fn new(source: Source<'a>, summary: &mut Summary) -> Result<Self, Error> {
        let names = &mut summary.names;
        let (mut guards, mut signals) = (FxHashMap::default(), FxHashMap::default());
        let mut readers: FxHashMap<u32, BTreeMap<Thread, u32>> = FxHashMap::default();
        let mut guard = |names: &mut Names, variable| {
            guards.entry(variable).or_insert_with(|| {
                let name = format!("atomic.{}", names.name(Space::Variable, variable));
                invent(names, Space::Lock, name)
            });
        };
        source.scan_verbatim(&mut |batch| {
            for &Event { thread, op, object, .. } in batch {
                if op.is_atomic() {
                    guard(names, object);
                } else if op == Op::Notify {
                    let new = || {
                        invent(names, Space::Variable, format!("{}wake.{object}", Names::INTERNAL))
                    };
                    let signal = *signals.entry(object).or_insert_with(new);
                    guard(names, signal);
                } else if op.is_shared() {
                    readers.entry(object).or_default().entry(thread).or_insert_with(|| {
                        let name = format!("{}.reader.{thread}", names.name(Space::Lock, object));
                        invent(names, Space::Lock, name)
                    });
                }
            }
            Ok(())
        })?;
        if !(guards.is_empty() && readers.is_empty()) {
            let warning = "the format has no atomics, notifications or read locks, so mutexes \
                           stand in for them";
            summary.warnings.push(warning.to_owned());
        }
        Ok(Self { source, guards, signals, readers })
    }

    pub fn scan(&self, emit: &mut dyn FnMut(Event) -> Result<(), Error>) -> Result<(), Error> {
        // A thread that has ended must get no further event.
        let (mut modes, mut joined) = (FxHashMap::default(), FxHashSet::default());
        let mut out = Vec::new();
        self.source.scan_verbatim(&mut |batch| {
            for &event in batch {
                match event.op {
                    op if op.is_atomic() => self.atomic(event, &mut out),
                    Op::Notify if joined.contains(&event.object) => {}
                    Op::Notify => {
                        let (thread, object) =
                            (event.object as Thread, self.signals[&event.object]);
                        self.atomic(Event { op: Op::Store, object, ..event }, &mut out);
                        self.atomic(Event { thread, op: Op::Load, object, ..event }, &mut out);
                    }
                    op if op.space() == Some(Space::Lock) => {
                        self.lock(event, &mut modes, &mut out);
                    }
                    op => {
                        joined.extend((op == Op::Join).then_some(event.object));
                        out.push(event);
                    }
                }
                out.drain(..).try_for_each(&mut *emit)?;
            }
            Ok(())
        })
    }

    fn atomic(&self, event: Event, out: &mut Vec<Event>) {
        let object = self.guards[&event.object];
        out.push(Event { op: Op::Acquire, object, ..event });
        out.extend(event.op.reads().then_some(Event { op: Op::Read, ..event }));
        out.extend(event.op.writes().then_some(Event { op: Op::Write, ..event }));
        out.push(Event { op: Op::Release, object, ..event });
    }

    /// `modes` has, for each thread and read/write lock, whether each hold is a reader's.
    fn lock(
        &self,
        event: Event,
        modes: &mut FxHashMap<(Thread, u32), Vec<bool>>,
        out: &mut Vec<Event>,
    ) {
        let op = match event.op {
            Op::Release => Op::Release,
            op if op.acquires() => Op::Acquire,
            _ => Op::Request,
        };
        let on = |object| Event { op, object, ..event };
        let Some(readers) = self.readers.get(&event.object) else {
            return out.push(on(event.object));
        };
        let modes = modes.entry((event.thread, event.object)).or_default();
        modes.extend((op == Op::Acquire).then_some(event.op.is_shared()));
        let all = [event.object].into_iter().chain(readers.values().copied()).map(on);
        match op {
            _ if event.op.is_shared() => out.push(on(readers[&event.thread])),
            Op::Release if modes.pop() == Some(true) => out.push(on(readers[&event.thread])),
            Op::Release => out.extend(all.rev()),
            Op::Acquire => out.extend(all),
            _ => out.push(on(event.object)),
        }
    }
}
