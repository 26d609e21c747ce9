//! What a timeline shows of each actor, and of each entry of the log.

use racefuzz_core::engine::{ActorId, ActorKind, Op, OpKind};
use racefuzz_core::log::Entry;
use racefuzz_core::run::ActorInfo;
use racefuzz_core::symbols::Site;
use racefuzz_report::{Kind, Location};
use rustc_hash::FxHashMap;

use super::FailingRun;
use super::folding::{Event, EventObject, Folding};
use super::sharing::{Sharing, bytes};
use crate::describe::Places;

/// The step that an entry makes.
pub enum Shown {
    Step(Entry),
    /// It is inside an executor or an async primitive.
    Internal(Entry),
}

pub struct Visibility<'a> {
    /// By id.
    actors: Vec<bool>,
    sharing: Sharing,
    /// The parts of threads' stacks that their tasks take turns on, as the end for each start.
    shared_stacks: FxHashMap<u64, u64>,
    folding: Option<&'a Folding<'a>>,
    /// The crates whose insides are not folded, because the finding is about their memory.
    open_crates: Vec<&'a str>,
    places: &'a Places<'a>,
}

impl<'a> Visibility<'a> {
    pub fn new(
        FailingRun { outcome, found, .. }: &'a FailingRun,
        entries: &[Entry],
        folding: Option<&'a Folding<'a>>,
        places: &'a Places<'a>,
    ) -> Self {
        let is_shown = |(id, actor): (ActorId, &ActorInfo)| {
            let is_executors =
                actor.kind == ActorKind::Worker || folding.is_some_and(|it| it.is_idle(id));
            let has_part = found.steps.iter().any(|step| step.0 == id);
            id == ActorId::ROOT || actor.lineage.parent.is_some() && (!is_executors || has_part)
        };
        let actors = (0..).map(ActorId).zip(&outcome.actors).map(is_shown).collect();
        use Kind::{Crash, DataRace, DoubleFree, UseAfterFree};
        let is_about_memory =
            matches!(found.finding.kind, DataRace | UseAfterFree | DoubleFree | Crash);
        let sites = found.finding.sites.iter().filter(|_| is_about_memory);
        let open_crates = sites.map(|site| crate_of(&site.location)).collect();
        let mut shared_stacks = FxHashMap::default();
        let events = outcome.trace.iter().flat_map(|trace| &trace.events);
        let of_tasks = events.filter(|it| outcome.actors[it.actor.index()].kind == ActorKind::Task);
        // An allocation is a reuse too, but one with a place in the program.
        for reuse in
            of_tasks.filter(|it| it.op.kind == OpKind::Reuse && it.op.statement.site == Site::NONE)
        {
            let end = shared_stacks.entry(reuse.op.address).or_default();
            *end = bytes(&reuse.op).end.max(*end);
        }
        Self { actors, sharing: Sharing::of(entries), shared_stacks, folding, open_crates, places }
    }

    /// Whether the timeline has `actor`. It leaves out a test harness, and the threads and tasks that
    /// an executor has for its own use, unless they have a part in the finding.
    pub fn shows(&self, actor: ActorId) -> bool {
        self.actors[actor.index()]
    }

    /// The event at `entry`, which has this `index`.
    pub fn event(&self, index: usize, entry: &Entry) -> Option<&'a Event> {
        let event = self.folding?.event(index).filter(|_| self.shows(entry.actor))?;
        match event.object {
            Some(EventObject::Task(task)) if !self.shows(task) => None,
            _ => Some(event),
        }
    }

    /// The step that `entry`, which has this `index`, makes besides its event.
    pub fn step(&self, index: usize, &(mut entry): &Entry) -> Option<Shown> {
        if !self.shows(entry.actor) || !self.sharing.shows(&entry) {
            return None;
        }
        if self.places.is_incidental(entry.op.statement) {
            return Some(Shown::Internal(entry));
        }
        let Some(folding) = self.folding else { return Some(Shown::Step(entry)) };
        let is_just_event = entry.op.size == 0 && folding.event(index).is_some();
        if is_just_event || self.places.is_await(entry.op) || self.is_temporary(entry.op) {
            return None;
        }
        let Some(call) = folding.calls.around(index) else { return Some(Shown::Step(entry)) };
        if !call.is_users {
            entry.op.statement.caller = Site::NONE;
        }
        let is_open = self.open_crates.contains(&crate_of(&self.places.of(entry.op.statement).0));
        Some(if is_open { Shown::Step(entry) } else { Shown::Internal(entry) })
    }

    /// Whether `op` accesses a local that lasts for one poll, and so only seems to be shared.
    fn is_temporary(&self, op: Op) -> bool {
        let is_inside = |(&start, &end): (&u64, &u64)| (start..end).contains(&op.address);
        op.kind.is_plain() && self.shared_stacks.iter().any(is_inside)
    }
}

/// The folder of the crate that `location` is in.
fn crate_of(location: &Location) -> &str {
    location.file.split('/').next().unwrap_or_default()
}
