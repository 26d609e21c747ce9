//! Leaves out bookkeeping, and keeps the order that it gave the program's events.
//!
//! The end of a scope, an `unpark` and the last drop of an `Arc` order threads through a release and
//! an acquisition of an atomic word. Each such happens-before edge is put back, from the releasing
//! thread's last kept event to the acquiring thread's next one, as the first of these that fits:
//!
//! | If | Edge |
//! |---|---|
//! | The releasing thread does nothing more | A join |
//! | The acquiring thread does nothing in between | A notification |
//! | Otherwise | A store to a variable of the edge's own, and a load of it |
//!
//! Which thread drops the last reference is chance. So what that thread acquires counts only if the
//! destructor, or the free that ends it, has an event that is kept. Otherwise a handle that a parent
//! drops after its child has ended would order the child before all that the parent does next.

use std::collections::BTreeMap;

use racefuzz_core::engine::OpKind;
use racefuzz_core::engine::Ordering::SeqCst;
use racefuzz_core::symbols::Role;
use rustc_hash::FxHashMap;

use super::bookkeeping::Treatment;
use super::{Object, Run, origin};
use crate::trace::Event;

/// The `drafts` that are kept, with the edges between them. It may add to `objects`.
pub(super) fn keep_order(
    run: &Run<'_>,
    drafts: &[Event],
    treatments: &[Treatment],
    objects: &mut Vec<Object>,
) -> Vec<Event> {
    let threads = vec![ThreadState::default(); run.actors.len()];
    let (words, signals, kept) = Default::default();
    let mut order = Order { run, objects, threads, words, signals, kept };
    let all = || (0..).zip(drafts.iter().copied().zip(treatments));
    for (index, (draft, treatment)) in all() {
        match treatment {
            Treatment::Keep if draft.op != OpKind::Branch => {
                ordered_threads(draft).for_each(|thread| order.threads[thread].last = Some(index));
            }
            Treatment::KeepOrder if draft.op.is_atomic() => {
                order.words.entry(draft.object).or_default().last_access = origin(draft);
            }
            _ => {}
        }
    }
    // A free is an event for each piece of its block, and ends a destructor only after the last.
    let mut freed = Vec::new();
    for (index, (draft, treatment)) in all() {
        match treatment {
            Treatment::Keep => order.keep(index, draft),
            Treatment::KeepOrder if run.event(draft).op.kind == OpKind::Free => {
                freed.push(draft.object);
            }
            Treatment::KeepOrder => order.synchronise(draft),
            Treatment::Omit => {}
        }
        if drafts.get(index as usize + 1).is_none_or(|&next| origin(next) != origin(draft)) {
            freed
                .drain(..)
                .for_each(|word| order.threads[usize::from(draft.thread)].end_destructor(word));
        }
    }
    order.kept.sort_by_key(|&(place, _)| place);
    order.kept.into_iter().map(|(_, draft)| draft).collect()
}

/// The threads whose later events come after `draft`.
fn ordered_threads(draft: Event) -> impl Iterator<Item = usize> {
    let woken = matches!(draft.op, OpKind::Spawn | OpKind::Notify).then_some(draft.object as usize);
    woken.into_iter().chain([usize::from(draft.thread)])
}

/// Where an event goes, relative to the draft with some index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Before,
    At,
    After,
}

/// A happens-before edge from another thread.
#[derive(Clone, Copy)]
struct Edge {
    /// The index of the latest kept draft that the edge puts first.
    source: u32,
    /// The origins of the release and, once there is one, of the acquisition.
    release: u32,
    acquisition: u32,
}

/// The latest edge from each thread.
#[derive(Clone, Default)]
struct Edges(BTreeMap<usize, Edge>);

impl Edges {
    fn extend(&mut self, edges: impl IntoIterator<Item = (usize, Edge)>) {
        for (thread, edge) in edges {
            let known = self.0.entry(thread).or_insert(edge);
            if edge.source > known.source {
                *known = edge;
            }
        }
    }

    fn iter(&self) -> impl Iterator<Item = (usize, Edge)> {
        self.0.iter().map(|(&thread, &edge)| (thread, edge))
    }
}

/// An atomic word that is left out.
#[derive(Default)]
struct Word {
    released: Edges,
    /// The origin of its last atomic access in the run.
    last_access: u32,
}

#[derive(Clone, Default)]
struct ThreadState {
    /// The indices of its latest kept draft so far, and of its last in the run. Its fork and its
    /// notifications count, and branches do not.
    latest: Option<u32>,
    last: Option<u32>,
    /// The edges that it has acquired since its latest kept draft.
    pending: Edges,
    /// For each destructor that it is in, the count that fell to zero and the edges pending before.
    destructors: Vec<(u32, Edges)>,
    /// For each other thread, the index of the latest draft that is already ordered before it.
    known: FxHashMap<usize, u32>,
    is_joined: bool,
}

impl ThreadState {
    fn end_destructor(&mut self, count: u32) {
        if let Some(depth) = self.destructors.iter().rposition(|&(word, _)| word == count) {
            self.pending = std::mem::take(&mut self.destructors[depth].1);
            self.destructors.truncate(depth);
        }
    }
}

struct Order<'a> {
    run: &'a Run<'a>,
    objects: &'a mut Vec<Object>,
    threads: Vec<ThreadState>,
    words: FxHashMap<u32, Word>,
    /// The variable that stands for the edges from a thread and a source.
    signals: FxHashMap<(usize, u32), u32>,
    kept: Vec<((u32, Side), Event)>,
}

impl Order<'_> {
    /// Follows an access to a word that is left out.
    fn synchronise(&mut self, draft: Event) {
        let (event, thread) = (self.run.event(draft), usize::from(draft.thread));
        let (OpKind::Load(order) | OpKind::Store(order) | OpKind::Update(order)) = event.op.kind
        else {
            return;
        };
        let (own, word) = (&mut self.threads[thread], self.words.entry(draft.object).or_default());

        // Rust's last drop acquires by a fence. In C++ every drop acquires, but only the last needs
        // to.
        let is_count = self.run.role(event) == Role::RefCount;
        let mut later =
            self.run.events[origin(draft) as usize + 1..].iter().map(|next| next.op.kind);
        let next = later.find(|&kind| kind != OpKind::Branch);
        let is_last_drop = matches!(next, Some(OpKind::Fence(order)) if order.acquires())
            || is_count && order.acquires() && origin(draft) == word.last_access;
        let acquires = draft.reads() && order.acquires() && !is_count;
        if acquires {
            own.destructors.clear();
        } else if is_last_drop {
            own.destructors.push((draft.object, own.pending.clone()));
        }
        if acquires || is_last_drop {
            let acquired = |(from, edge)| (from, Edge { acquisition: origin(draft), ..edge });
            own.pending.extend(word.released.iter().map(acquired));
        }
        if draft.writes() && order.releases() {
            let edge = |source| Edge { source, release: origin(draft), acquisition: origin(draft) };
            word.released.extend(own.pending.iter().chain(own.latest.map(|it| (thread, edge(it)))));
        }
    }

    /// Adds one of the program's events, after the edges that lead to it.
    fn keep(&mut self, index: u32, draft: Event) {
        let (thread, other) = (usize::from(draft.thread), draft.object as usize);
        if draft.op == OpKind::Branch {
            // A join makes all the reads of its thread count, as a branch would.
            let is_needed = !self.threads[thread].is_joined;
            return self.kept.extend(is_needed.then_some(((index, Side::At), draft)));
        }
        self.threads[thread].destructors.clear();
        for (from, edge) in std::mem::take(&mut self.threads[thread].pending).0 {
            self.add_edge(from, thread, edge, index);
        }
        self.kept.push(((index, Side::At), draft));
        ordered_threads(draft).for_each(|ordered| self.threads[ordered].latest = Some(index));
        match draft.op {
            OpKind::Spawn | OpKind::Notify => _ = self.threads[other].known.insert(thread, index),
            OpKind::Join => {
                let inherited = self.threads[other].pending.clone();
                let acquired = |(from, edge)| (from, Edge { acquisition: origin(draft), ..edge });
                self.threads[thread].pending.extend(inherited.iter().map(acquired));
                self.threads[thread].known.insert(other, index);
            }
            _ => {}
        }
    }

    /// Orders the source of `edge` before the draft at `index`, unless they are ordered already.
    fn add_edge(&mut self, from: usize, to: usize, edge: Edge, index: u32) {
        let known = &mut self.threads[to].known;
        if from == to || known.get(&from).is_some_and(|&known| known >= edge.source) {
            return;
        }
        known.insert(from, edge.source);
        let run = self.run;
        let release =
            |op, object| ((edge.source, Side::After), run.draft(edge.release, op, object));
        let acquisition =
            |op, object| ((index, Side::Before), run.draft(edge.acquisition, op, object));
        if self.threads[from].last == Some(edge.source) {
            self.threads[from].is_joined = true;
            self.kept.push(acquisition(OpKind::Join, from as u32));
        } else if self.threads[to].latest < Some(edge.source) {
            self.kept.push(release(OpKind::Notify, to as u32));
        } else {
            let signal = *self.signals.entry((from, edge.source)).or_insert_with(|| {
                let signal = self.objects.len() as u32;
                self.objects.push(Object::default());
                self.kept.push(release(OpKind::Store(SeqCst), signal));
                signal
            });
            self.kept.push(acquisition(OpKind::Load(SeqCst), signal));
            self.kept.extend(self.run.has_branches.then(|| acquisition(OpKind::Branch, 0)));
        }
    }
}
