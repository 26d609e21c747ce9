//! What a program says of itself: regions that are meant to be atomic, conditions that some run
//! should meet, and choices that it leaves to the seed. Both ways in pass them on to here.

mod region;

use serde::{Deserialize, Serialize};

use self::region::Region;
use super::symbolic::Record;
use super::{Act, Input, Leak, Run};
use crate::engine::{Op, OpKind, ThreadId};
use crate::symbols::{Site, Statement};
use crate::trace::Event;

/// One wait in this many ends for no reason; see [`Run::wakes_spuriously`].
const SPURIOUS_ONE_IN: usize = 32;

/// What came of a run's annotations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Annotated {
    /// The first intrusion into the regions of each name.
    pub intrusions: Vec<Intrusion>,
    /// The conditions that were evaluated.
    pub conditions: Vec<Condition>,
    /// The inputs that it asked for, in order.
    pub inputs: Vec<Input>,
    /// What it did with symbolic integers. Only the shims keep this, so it never leaves a process.
    #[serde(skip)]
    pub symbolic: Option<Box<Record>>,
    /// The oldest thing that it made and did not free.
    pub leak: Option<Leak>,
    /// Whether the program asked for a random value.
    pub drew: bool,
    /// The latest wait that was left to chance, and ended for no reason.
    pub spurious_wake_up: Option<Act>,
}

impl Annotated {
    /// Whether runs differ even without threads.
    pub fn varies(&self) -> bool {
        self.drew || !self.inputs.is_empty()
    }

    /// Whether a finding may come of it, for which the run's threads must be known.
    pub fn may_be_reported(&self) -> bool {
        !self.intrusions.is_empty()
            || self.leak.is_some()
            || self.conditions.iter().any(|condition| !condition.held)
    }
}

/// Operations of another thread that can be put neither before a region nor after it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intrusion {
    /// The region's name.
    pub region: String,
    /// The region's earlier operation.
    pub before: Act,
    /// The other thread's operations that conflict with the earlier and with the later one. They
    /// may be one and the same.
    pub between: [Act; 2],
    /// The region's later operation.
    pub after: Act,
}

/// One `sometimes!`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition {
    /// Its file, line and column. A statement would not do, since inlining makes several of one.
    pub place: String,
    /// Its source text, or the user's words for it.
    pub text: String,
    /// Its first evaluation.
    pub at: Act,
    /// Whether it was ever true.
    pub held: bool,
}

impl Condition {
    /// Whether both are the same `sometimes!`.
    pub fn is(&self, other: &Self) -> bool {
        self.place == other.place && self.text == other.text
    }
}

/// The annotations of a run in progress.
#[derive(Default)]
pub(super) struct Annotations {
    /// The regions that threads are in, in the order in which they were entered.
    open: Vec<Region>,
    pub seen: Annotated,
}

impl Annotations {
    /// Whether [`Self::watch`] must hear of every event.
    #[inline]
    pub fn is_watching(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn is_in_region(&self, thread: ThreadId) -> bool {
        self.open.iter().any(|region| region.owner == thread)
    }

    #[cold]
    pub fn watch(&mut self, event: Event) {
        let intrusions = &mut self.seen.intrusions;
        for intrusion in self.open.iter_mut().filter_map(|region| region.watch(event)) {
            if intrusions.iter().all(|known| known.region != intrusion.region) {
                intrusions.push(intrusion);
            }
        }
    }
}

impl Run {
    /// Whether primitives may do what they are allowed to for no reason. An exhaustive search would
    /// have no end if they did.
    #[inline]
    pub fn allows_spurious(&mut self) -> bool {
        self.navigator().is_none()
    }

    /// Whether a wait that may end for no reason does so. It never does while the program's state
    /// is compared with itself, since chance would keep a livelock from repeating.
    pub fn wakes_spuriously(&mut self, wait: Act) -> bool {
        let wakes = match self.allows_spurious() {
            true => !self.is_probing() && self.engine.one_in(SPURIOUS_ONE_IN),
            false => self.is_planned_spurious(wait),
        };
        if wakes {
            self.annotations.seen.spurious_wake_up = Some(wait);
        }
        wakes
    }

    /// Notes that `thread` enters a region that is meant to be atomic. This may turn
    /// [`Self::is_recording`] on. Operations at the sites that it `ignores` cannot break it.
    pub fn enter_region(&mut self, thread: ThreadId, name: &str, ignores: fn(Site) -> bool) {
        self.annotations.open.push(Region::new(thread, name, ignores));
    }

    /// Notes that `thread` leaves its innermost region.
    pub fn leave_region(&mut self, thread: ThreadId) {
        let open = &mut self.annotations.open;
        if let Some(index) = open.iter().rposition(|region| region.owner == thread) {
            open.remove(index);
        }
    }

    /// Notes an evaluation of the `sometimes!` at `place`.
    pub fn sometimes(
        &mut self,
        (thread, at): (ThreadId, Statement),
        place: &str,
        text: &str,
        held: bool,
    ) {
        let conditions = &mut self.annotations.seen.conditions;
        match conditions.iter_mut().find(|known| known.place == place && known.text == text) {
            Some(known) => known.held |= held,
            None => conditions.push(Condition {
                place: place.into(),
                text: text.into(),
                at: (thread, Op::bare(OpKind::External, at)),
                held,
            }),
        }
    }

    /// Notes what the run has not freed so far.
    pub fn note_leak(&mut self, leak: Option<Leak>) {
        self.annotations.seen.leak = leak;
    }

    /// Random bits that the program has asked for by name.
    pub fn draw(&mut self) -> u64 {
        self.annotations.seen.drew = true;
        let mut bytes = [0; 8];
        self.read_random(&mut bytes);
        u64::from_le_bytes(bytes)
    }
}
