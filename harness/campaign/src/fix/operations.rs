//! The atomic operations in the source whose orderings a user could change.

use racefuzz_core::engine::Ordering;
use racefuzz_core::plan::Strengthening;
use racefuzz_core::symbols::{Origin, Role, Site, Statement};
use racefuzz_core::trace::Trace;
use racefuzz_report::{AtomicOperation, Location, OrderingChange};
use rustc_hash::FxHashSet;

use crate::describe::{Places, atomic_operation};

/// For each of some [`Operations`], the ordering that it is to have at least. Those beyond the end
/// stay as they are.
pub type Orderings = Vec<Ordering>;

/// The site of an access, and the innermost call outside the standard library that leads there.
type Call = (Site, Site);

fn call(statement: Statement) -> Call {
    (statement.site, statement.via)
}

/// One ordering that is written in the source.
struct Operation {
    location: Location,
    kind: AtomicOperation,
    is_users: bool,
    /// The weakest ordering that it has been seen to have. A parameter may give it several.
    written: Ordering,
    /// Where it is in the executable. Inlining, generics and a parameter for the ordering make copies.
    sites: Vec<Call>,
}

/// The operations that traces have shown, in order of first sight.
pub struct Operations<'a> {
    places: &'a Places<'a>,
    all: Vec<Operation>,
    seen: FxHashSet<(Call, AtomicOperation)>,
}

impl<'a> Operations<'a> {
    pub fn new(places: &'a Places<'a>) -> Self {
        Self { places, all: Vec::new(), seen: FxHashSet::default() }
    }

    /// Takes in the sites of `trace`. True if any that could be changed is new. A trace has
    /// strengthened orderings only at sites that are known already.
    pub fn learn(&mut self, trace: &Trace) -> bool {
        let (mut new, mut is_any_new) = (FxHashSet::default(), false);
        for event in &trace.events {
            let Some((kind, ordering)) = atomic_operation(event.op.kind, event.as_done().kind)
            else {
                continue;
            };
            let site = call(event.op.statement);
            if !self.seen.contains(&(site, kind)) && new.insert((site, kind, ordering)) {
                is_any_new |= self.add(event.op.statement, kind, ordering);
            }
        }
        self.seen.extend(new.into_iter().map(|(site, kind, _)| (site, kind)));
        is_any_new
    }

    fn add(&mut self, statement: Statement, kind: AtomicOperation, written: Ordering) -> bool {
        let kind = match self.places.symbols().info(statement.site).role {
            _ if written == Ordering::SeqCst || statement.via == Site::NONE => return false,
            Role::RefCount | Role::Bookkeeping => return false,
            _ if self.reads_a_count(statement) => AtomicOperation::ReferenceCount,
            _ if self.is_programs_own(statement) => kind,
            _ => return false,
        };
        let (location, caller) = self.places.of(statement);
        let place = |at: &Location| (at.file.clone(), at.line, at.column);
        let is_same =
            |it: &&mut Operation| it.kind == kind && place(&it.location) == place(&location);
        if let Some(known) = self.all.iter_mut().find(is_same) {
            known.written = meet(known.written, written);
            known.sites.push(call(statement));
        } else {
            let is_users = caller.is_none() && self.places.involves_user(statement);
            self.all.push(Operation {
                location,
                kind,
                is_users,
                written,
                sites: vec![call(statement)],
            });
        }
        true
    }

    /// Whether `statement` is a call of `strong_count` or `weak_count`.
    fn reads_a_count(&self, statement: Statement) -> bool {
        let frames = statement.frames(self.places.symbols());
        let called = frames.iter().take_while(|frame| frame.origin == Origin::Std).last();
        called.is_some_and(|it| it.file == "alloc/src/sync.rs" && it.function.contains("_count"))
    }

    /// Whether the ordering at `statement` is written outside the standard library. Between such code
    /// and the access there are only the library's atomic types, and no lock, channel or the like.
    fn is_programs_own(&self, statement: Statement) -> bool {
        let frames = statement.frames(self.places.symbols());
        let in_std = frames.iter().take_while(|frame| frame.origin == Origin::Std).count();
        in_std < frames.len() && frames[..in_std].iter().all(|frame| frame.file.contains("atomic"))
    }

    /// The indices of all operations, those of the user's own code first.
    pub fn by_preference(&self) -> Vec<usize> {
        let mut indices: Vec<_> = (0..self.all.len()).collect();
        indices.sort_by_key(|&index| !self.all[index].is_users);
        indices
    }

    /// Every operation with `SeqCst`.
    pub fn strongest(&self) -> Orderings {
        vec![Ordering::SeqCst; self.all.len()]
    }

    /// The ordering that operation `index` has if it is to have `least`. A load cannot release, and a
    /// store cannot acquire.
    pub fn effective(&self, index: usize, least: Ordering) -> Ordering {
        let Operation { kind, written, .. } = self.all[index];
        written.join(match kind {
            // A `SeqCst` fence after a load does not make that load `SeqCst`.
            AtomicOperation::ReferenceCount => meet(least, Ordering::Acquire),
            _ if least == Ordering::SeqCst => least,
            AtomicOperation::Load | AtomicOperation::FailedExchange => {
                meet(least, Ordering::Acquire)
            }
            AtomicOperation::Store => meet(least, Ordering::Release),
            AtomicOperation::Update | AtomicOperation::Fence => least,
        })
    }

    /// The operations that `orderings` change, each with its new ordering.
    fn changed(&self, orderings: &[Ordering]) -> impl Iterator<Item = (&Operation, Ordering)> {
        let new = orderings.iter().enumerate().map(|(index, &least)| self.effective(index, least));
        self.all.iter().zip(new).filter(|(operation, to)| operation.written != *to)
    }

    /// `orderings` as a plan has them.
    pub fn strengthenings(&self, orderings: &[Ordering]) -> Vec<Strengthening> {
        let at_sites = self.changed(orderings).flat_map(|(operation, to)| {
            let on_failure = operation.kind == AtomicOperation::FailedExchange;
            operation.sites.iter().map(move |&(site, via)| Strengthening {
                site,
                via,
                on_failure,
                to,
            })
        });
        at_sites.collect()
    }

    /// `orderings` as a report has them.
    pub fn changes(&self, orderings: &[Ordering]) -> Vec<OrderingChange> {
        let change = |(operation, to): (&Operation, Ordering)| OrderingChange {
            location: operation.location.clone(),
            operation: operation.kind,
            from: operation.written,
            to,
        };
        let mut changes: Vec<_> = self.changed(orderings).map(change).collect();
        changes.sort_by_key(|OrderingChange { location: at, operation, .. }| {
            (at.file.clone(), at.line, at.column, *operation)
        });
        changes
    }
}

/// The strongest ordering that is no stronger than either.
fn meet(a: Ordering, b: Ordering) -> Ordering {
    match a.join(b) {
        joined if joined == a => b,
        joined if joined == b => a,
        _ => Ordering::Relaxed,
    }
}
