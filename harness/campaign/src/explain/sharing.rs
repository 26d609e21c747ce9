//! Which logged operations are worth a step of the timeline.

use std::collections::BTreeMap;
use std::ops::Range;

use racefuzz_core::engine::{ActorId, Op, OpKind};
use racefuzz_core::log::Entry;
use racefuzz_core::symbols::Site;
use rustc_hash::FxHashMap;

/// The memory that `op` accesses.
pub fn bytes(op: &Op) -> Range<u64> {
    op.address..op.address.saturating_add(op.size.into())
}

/// Who uses each word of memory.
pub struct Sharing(BTreeMap<u64, Users>);

#[derive(Clone, Copy)]
struct Users {
    first: ActorId,
    several: bool,
    written: bool,
}

impl Sharing {
    /// Of a larger access, only so many words count.
    const WORDS: usize = 8;

    fn words(op: &Op) -> Range<u64> {
        op.address / 8..bytes(op).end.div_ceil(8)
    }

    pub fn of(entries: &[Entry]) -> Self {
        let mut words = FxHashMap::default();
        for Entry { actor, op, .. } in
            entries.iter().filter(|it| it.op.size > 0 && it.op.kind != OpKind::Free)
        {
            for word in Self::words(op).take(Self::WORDS) {
                let users = words.entry(word).or_insert(Users {
                    first: *actor,
                    several: false,
                    written: false,
                });
                users.several |= users.first != *actor;
                users.written |= !op.kind.only_reads();
            }
        }
        Self(words.into_iter().collect())
    }

    /// Whether `entry` belongs in a timeline. An operation with no code but `std`'s on the stack
    /// does not: it is part of a thread's start or end.
    pub fn shows(&self, Entry { actor, op, .. }: &Entry) -> bool {
        let mut users = self.0.range(Self::words(op)).map(|(_, users)| users);
        op.statement.via != Site::NONE
            && match op.kind {
                OpKind::Free => users.any(|users| users.several || users.first != *actor),
                kind if kind.is_plain() => {
                    users.take(Self::WORDS).any(|it| it.several && it.written)
                }
                _ => true,
            }
    }
}
