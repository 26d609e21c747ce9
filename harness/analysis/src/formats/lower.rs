//! Expresses with plain accesses and mutexes what STD and RapidBin have no operations for.
//!
//! | Ours | Theirs |
//! |---|---|
//! | An atomic access | The access, inside a lock of the variable's own |
//! | A notification | An atomic write by the notifier, and a read of it by the woken thread |
//! | A read lock | A mutex for each reader. A writer takes them all |

use std::collections::BTreeMap;

use racefuzz_core::engine::OpKind;
use racefuzz_core::engine::Ordering::SeqCst;
use racefuzz_core::symbols::LockMode::Exclusive;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::trace::{Error, Event, Names, Source, Space, Summary, Thread};

/// A trace in the operations that all formats have.
pub(super) struct Lowered<'a> {
    source: &'a dyn Source,
    /// For each atomic variable, its lock.
    guards: FxHashMap<u32, u32>,
    /// For each thread that is woken, the variable through which it is woken.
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
    pub fn new(source: &'a dyn Source, summary: &mut Summary) -> Result<Self, Error> {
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
            for event @ &Event { thread, op, object, .. } in batch {
                if op.is_atomic() {
                    guard(names, object);
                } else if op == OpKind::Notify {
                    let new = || {
                        invent(names, Space::Variable, format!("{}wake.{object}", Names::INTERNAL))
                    };
                    let signal = *signals.entry(object).or_insert_with(new);
                    guard(names, signal);
                } else if event.is_shared() {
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
                    OpKind::Notify if joined.contains(&event.object) => {}
                    OpKind::Notify => {
                        let (thread, object) =
                            (event.object as Thread, self.signals[&event.object]);
                        self.atomic(Event { op: OpKind::Store(SeqCst), object, ..event }, &mut out);
                        self.atomic(
                            Event { thread, op: OpKind::Load(SeqCst), object, ..event },
                            &mut out,
                        );
                    }
                    _ if event.space() == Some(Space::Lock) => {
                        self.lock(event, &mut modes, &mut out);
                    }
                    op => {
                        joined.extend((op == OpKind::Join).then_some(event.object));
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
        out.push(Event { op: OpKind::Acquired(Exclusive), object, ..event });
        out.extend(event.reads().then_some(Event { op: OpKind::Read, ..event }));
        out.extend(event.writes().then_some(Event { op: OpKind::Write, ..event }));
        out.push(Event { op: OpKind::Unlock, object, ..event });
    }

    /// `modes` has, for each thread and read/write lock, whether each hold is a reader's.
    fn lock(
        &self,
        event: Event,
        modes: &mut FxHashMap<(Thread, u32), Vec<bool>>,
        out: &mut Vec<Event>,
    ) {
        let op = match event.op {
            OpKind::Unlock => OpKind::Unlock,
            _ if event.acquires() => OpKind::Acquired(Exclusive),
            _ => OpKind::Lock(Exclusive),
        };
        let on = |object| Event { op, object, ..event };
        let Some(readers) = self.readers.get(&event.object) else {
            return out.push(on(event.object));
        };
        let modes = modes.entry((event.thread, event.object)).or_default();
        modes.extend(event.acquires().then_some(event.is_shared()));
        let all = [event.object].into_iter().chain(readers.values().copied()).map(on);
        match op {
            _ if event.is_shared() => out.push(on(readers[&event.thread])),
            OpKind::Unlock if modes.pop() == Some(true) => out.push(on(readers[&event.thread])),
            OpKind::Unlock => out.extend(all.rev()),
            OpKind::Acquired(_) => out.extend(all),
            _ => out.push(on(event.object)),
        }
    }
}
