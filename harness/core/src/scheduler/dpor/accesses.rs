//! The access that each operation makes.

use super::history::Class;
use crate::engine::{ActorId, OpKind};
use crate::footprint::{Access, CLOCK, Footprint, SYSTEM, end_of};
use crate::symbols::{LockMode, Site};
use crate::trace::{Effect, Event};

/// What changes in a run's fair fallback, without any actor's doing.
pub fn outside() -> Footprint {
    let mut footprint = Footprint::default();
    [CLOCK, SYSTEM].into_iter().for_each(|object| footprint.add(Access::write(object)));
    footprint
}

/// The access that `event` makes, if any. Plain accesses order others only at `extra_points`.
pub fn of(
    Event { op, effect, quiet, .. }: Event,
    extra_points: &[Site],
) -> Option<(Access, Class)> {
    use OpKind::*;
    let is_point = || extra_points.contains(&op.statement.site);
    let (writes, class) = match op.kind {
        External => return Some((Access::write(SYSTEM), Class::Synchronising)),
        Join => return Some((Access::read(end_of(ActorId(op.address as u32))), Class::Incidental)),
        _ if op.size == 0 || op.kind == Return => return None,
        // The insides of `std` and of locks are trusted not to race.
        kind if kind.is_plain() && quiet => return None,
        kind if kind.is_plain() && !is_point() => (!kind.only_reads(), Class::Plain),
        Load(_) if !quiet => (false, Class::Load),
        // One that leaves the value as it was has only read it.
        Load(_) | Store(_) | Update(_) => {
            let writes = effect == Effect::Changed && !op.kind.only_reads();
            (writes, if quiet && !is_point() { Class::Incidental } else { Class::Synchronising })
        }
        Acquired(mode) => (mode == LockMode::Exclusive, Class::Synchronising),
        Read | Write | VolatileRead | VolatileWrite | Free | Lock(_) | TryLock(_) | Unlock
        | Wait | Wake => (!op.kind.only_reads(), Class::Synchronising),
        Reuse | Fence(_) | Start | Spawn | Notify | Sleep | Yield | Preempt | Dispose | Branch
        | Await | Handover | Return => {
            return None;
        }
    };
    Some((Access::of(&op, writes), class))
}
