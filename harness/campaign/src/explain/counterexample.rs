//! Choosing the few steps of a timeline that explain its finding.
//!
//! A bug lies in what threads learn of each other around a pre-emption. So a counterexample has
//! the pre-emptions, the decisive steps, and the steps at which a value passes between threads or is
//! overwritten under a thread, with the most weight on those next to a pre-emption.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use racefuzz_core::symbols::{Origin, Role};
use racefuzz_report::timeline::{
    Action, Object, ObjectIndex, PlaceIndex, SliceEnding, Step, Value,
};
use racefuzz_report::{Counterexample, Location, Segment, SegmentEvent, Shortened, text};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::draft::Draft;

/// The most lines of a counterexample as text, and the most steps in it that are not essential.
const MAX_LINES: usize = 40;
const MAX_SUPPORTING: usize = 14;

/// Of a finding with more participants, only so many weigh more than its pre-emptions.
const MAX_DECISIVE: usize = 6;

/// No more than this many of the weightiest lines are looked at.
const MAX_WEIGHED: usize = 64;

/// A line of a counterexample, in the order of the run: a time slice, and one of its steps or else its end.
type Line = (usize, u32);
const END: u32 = u32::MAX;

/// Why a line should be in a counterexample.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// It passes a lock or a reference count on, or is inside `std`.
    Routine,
    /// It passes a value on, before the first pre-emption.
    Prelude,
    /// It passes a value on, or is why a time slice ends.
    Exchange,
    /// It is such a step next to a pre-emption, a notification, or a timeout.
    Edge,
    /// It is a pre-emption, a spurious event, a stale access, or a store that one has read or missed.
    Choice,
    Decisive,
}

/// The counterexample of `draft`, and its pre-emptions. This names the draft's objects.
pub fn select(draft: &mut Draft, shortened: Shortened) -> (Counterexample, u64) {
    let timeline = &draft.timeline;
    // The tasks that run after the last wait has begun are those that could have ended it.
    let is_hang = !timeline.waits.is_empty() && !draft.events.is_empty();
    let last = timeline.decisive.iter().max().copied().filter(|_| !is_hang).unwrap_or(END);
    let length = timeline.slices.partition_point(|slice| slice.steps.end <= last);
    let length = (length + 1).min(timeline.slices.len());
    let earlier = &timeline.slices[..length.saturating_sub(1)];
    let preemptions =
        earlier.iter().filter(|it| matches!(it.end, SliceEnding::Preempted { .. })).count();
    let mut example =
        Counterexample { shortened, switches: earlier.len() as u64, segments: Vec::new() };

    let mut weighed = weigh(draft, length, last);
    weighed.sort_unstable_by_key(|&(weight, line)| Reverse((weight, line)));
    // Names do not change how many lines there are, so the choice can do with any.
    draft.name_objects(&[]);
    let (mut lines, mut supporting) = (BTreeSet::new(), 0);
    for &(weight, line) in weighed.iter().take(MAX_WEIGHED) {
        if weight < Weight::Choice && supporting == MAX_SUPPORTING
            || weight == Weight::Routine && supporting >= MAX_SUPPORTING / 3
        {
            break;
        }
        lines.insert(line);
        example.segments = segments(draft, &lines);
        if text::counterexample_height(&example) > MAX_LINES {
            lines.remove(&line);
        } else {
            supporting += usize::from(weight < Weight::Choice);
        }
    }
    let mut foremost = draft.named_locks.clone();
    foremost.extend(lines.iter().flat_map(|&line| mentions(draft, line)));
    draft.name_objects(&foremost);
    example.segments = segments(draft, &lines);
    (example, preemptions as u64)
}

/// The lines that could be shown, from the first `length` time slices and up to step `last`.
fn weigh(draft: &Draft, length: usize, last: u32) -> Vec<(Weight, Line)> {
    let timeline = &draft.timeline;
    let exchanges = exchanges(draft, last);
    let is_preempted = |slice: usize| {
        slice + 1 < length && matches!(timeline.slices[slice].end, SliceEnding::Preempted { .. })
    };
    let first_preempted = (0..length).find(|&slice| is_preempted(slice)).unwrap_or(0);
    let (mut lines, mut interrupted) = (Vec::new(), FxHashSet::default());
    let mut unbegun = BTreeSet::new();
    for (number, slice) in timeline.slices[..length].iter().enumerate() {
        let (start, mut shown) = (lines.len(), FxHashSet::default());
        // A thread's last store before it is pre-empted matters even if nobody reads it.
        let announces = |&index: &u32| {
            matches!(timeline.steps[index as usize].action, Action::Store | Action::Update)
        };
        let external =
            || slice.steps.clone().filter(|&it| !timeline.steps[it as usize].is_internal);
        let announcement = external().rfind(announces).filter(|_| is_preempted(number));
        let last_shown = external().next_back();
        for index in slice.steps.clone().filter(|&index| index <= last) {
            let step = &timeline.steps[index as usize];
            if step.is_internal {
                continue;
            }
            if let (Action::SpawnTask, Some(Object::Thread(task))) = (step.action, step.object) {
                unbegun.insert(task);
            }
            // The task that would have seen or changed an atomic may not have run at all.
            let is_atomic = matches!(step.action, Action::Load | Action::Store | Action::Update);
            let is_exchange = exchanges[index as usize] || is_atomic && !draft.events.is_empty();
            let is_event = draft.events.contains(&index);
            let call = draft.primitive_call(index);
            let is_routine = draft.accesses[index as usize].1 == Role::RefCount
                || draft.origins[step.place as usize] == Origin::Std
                || step.action == Action::Unlock
                || call.is_some_and(|call| call.is_routine);
            // Why a time slice ends is of interest only if something in it is.
            let ends_slice = index + 1 == slice.steps.end
                && lines.len() > start
                && matches!(slice.end, SliceEnding::Blocked | SliceEnding::GaveWay);
            let weight = match is_exchange || ends_slice || announcement == Some(index) {
                _ if timeline.decisive.iter().take(MAX_DECISIVE).any(|&it| it == index) => {
                    Weight::Decisive
                }
                _ if draft.stale_steps.contains(&index) => Weight::Choice,
                _ if matches!(step.action, Action::WakeSpuriously | Action::FailSpuriously) => {
                    Weight::Choice
                }
                _ if step.action == Action::TimeOut => Weight::Edge,
                // A task that begins before its elders may do its harm by that alone.
                _ if step.action == Action::Begin => {
                    let overtakes = unbegun.first().is_some_and(|&elder| elder < step.thread);
                    unbegun.remove(&step.thread);
                    if overtakes { Weight::Edge } else { continue }
                }
                _ if is_event => {
                    let is_last = is_preempted(number) && last_shown == Some(index);
                    let Some(weight) = of_event(step.action, is_last) else { continue };
                    weight
                }
                false => continue,
                true if is_routine => Weight::Routine,
                true if number < first_preempted => Weight::Prelude,
                true if step.action == Action::Notify => Weight::Edge,
                true => Weight::Exchange,
            };
            // One line of source says one thing, however many accesses or iterations are behind it.
            // A load of a new value says more, though, since that may be what ends a loop.
            let at = shown_at(draft, step.place);
            let loaded = step.read.filter(|_| step.action == Action::Load && call.is_none());
            let writes = writes(step) && call.is_none();
            let caller = timeline.user_location(step.place);
            let event = is_event.then_some((step.action, step.object));
            let is_new = shown.insert((&at.file, at.line, caller, writes, loaded, event));
            if is_new || weight >= Weight::Choice || step.action == Action::TimeOut {
                lines.push((weight, (number, index)));
            }
        }
        if interrupted.remove(&slice.thread) {
            promote(lines[start..].iter_mut());
        }
        if is_preempted(number) {
            promote(lines[start..].iter_mut().rev());
            lines.push((Weight::Choice, (number, END)));
            interrupted.insert(slice.thread);
        }
    }
    lines
}

/// The weight of a task's event, which `is_last` before a pre-emption or not. None if it tells nothing.
fn of_event(action: Action, is_last: bool) -> Option<Weight> {
    use Action::*;
    match action {
        Pending | Delay | Select(1..) | Abort | Cancel | Wake => Some(Weight::Edge),
        Unlock if !is_last => None,
        Join | AwaitThread => None,
        SpawnTask | Drop => Some(Weight::Prelude),
        _ => Some(Weight::Exchange),
    }
}

/// Gives more weight to the first two exchanges among `lines`, which lead away from a pre-emption.
fn promote<'a>(lines: impl Iterator<Item = &'a mut (Weight, Line)>) {
    lines.filter(|line| line.0 == Weight::Exchange).take(2).for_each(|line| line.0 = Weight::Edge);
}

/// The line at which a step at `place` is shown.
fn shown_at(draft: &Draft, place: PlaceIndex) -> &Location {
    let called = draft.called.get(&place).map(|&at| &draft.timeline.locations[at as usize]);
    called.unwrap_or(draft.timeline.location(place))
}

fn writes(step: &Step) -> bool {
    use Action::*;
    matches!(step.action, Write | Store | Update | Free | Return | Notify | Lock)
}

/// For each step up to `last`, whether it directly follows or precedes another thread's conflicting
/// step on its object.
fn exchanges(draft: &Draft, last: u32) -> Vec<bool> {
    /// The last write, and each thread's latest read since.
    #[derive(Default)]
    struct History(Option<usize>, SmallVec<[usize; 2]>);

    let steps = &draft.timeline.steps;
    let mut marks = vec![false; steps.len()];
    let mut objects = BTreeMap::<u64, History>::new();
    for (index, step) in steps.iter().enumerate().take((last as usize).saturating_add(1)) {
        let bytes = draft.accesses[index].0.clone();
        let is_access = matches!(step.object, Some(Object::Memory(_))) && !step.is_internal;
        if !is_access || step.action == Action::Unlock {
            continue;
        }
        objects.entry(bytes.start).or_default();
        for History(write, reads) in objects.range_mut(bytes).map(|(_, history)| history) {
            let earlier = write.iter().chain(reads.iter().filter(|_| writes(step)));
            for &other in earlier.filter(|&&other| steps[other].thread != step.thread) {
                // Every use of a block comes before its free, which makes none of them special.
                marks[other] |= !matches!(step.action, Action::Free | Action::Return);
                marks[index] = true;
            }
            // What a thread stores comes of what it has loaded.
            for &own in reads.iter().filter(|_| step.action == Action::Store) {
                marks[own] |= marks[index];
            }
            reads.retain(|read| !writes(step) && steps[*read].thread != step.thread);
            if writes(step) { *write = Some(index) } else { reads.push(index) }
        }
    }
    marks
}

/// The objects that `line` names, in that order.
fn mentions(draft: &Draft, (slice, index): Line) -> impl Iterator<Item = ObjectIndex> + use<> {
    let (object, values) =
        match (draft.timeline.steps.get(index as usize), draft.timeline.slices[slice].end) {
            (Some(_), _) if draft.primitive_call(index).is_some() => (None, [None; 2]),
            (Some(step), _) => (step.object, [step.read, step.written]),
            (None, SliceEnding::Preempted { object, .. }) => (object, [None; 2]),
            (None, _) => (None, [None; 2]),
        };
    let own = if let Some(Object::Memory(object)) = object { Some(object) } else { None };
    let pointee =
        |value| if let Some(Value::Pointer(object)) = value { Some(object) } else { None };
    own.into_iter().chain(values.into_iter().filter_map(pointee))
}

fn segments(draft: &Draft, lines: &BTreeSet<Line>) -> Vec<Segment> {
    let timeline = &draft.timeline;
    let mentioned: BTreeSet<_> = lines.iter().flat_map(|&line| mentions(draft, line)).collect();
    let (mut segments, mut previous) = (Vec::<Segment>::new(), None);
    for &(number, index) in lines {
        let slice = &timeline.slices[number];
        if previous != Some(number) {
            let skipped = previous.map_or(0, |previous| number - previous - 1) as u64;
            let thread = timeline.threads[slice.thread as usize].clone();
            segments.push(Segment { thread, skipped, steps: Vec::new() });
        }
        previous = Some(number);
        let event = |place: PlaceIndex, label| {
            // A decisive step stays on the line that the finding names.
            let decisive = timeline.decisive.contains(&index);
            let location = if decisive { timeline.location(place) } else { shown_at(draft, place) };
            SegmentEvent {
                step: (index != END).then(|| u64::from(index) + 1),
                label,
                decisive,
                location: location.clone(),
                caller: timeline.user_location(place).filter(|user| *user != location).cloned(),
            }
        };
        let event = match (timeline.steps.get(index as usize), slice.end) {
            (Some(step), _) => event(
                step.place,
                match draft.primitive_call(index) {
                    Some(call) => call.phrase.clone(),
                    None => timeline.label(step) + &sequel(draft, index, &mentioned),
                },
            ),
            (None, SliceEnding::Preempted { place, before, object, is_at_await }) => event(
                place,
                match draft.primitive_calls.get(&place) {
                    Some(call) => format!("is pre-empted as it {}", call.phrase),
                    None => timeline.preemption(before, object, is_at_await),
                },
            ),
            (None, _) => continue,
        };
        segments.last_mut().into_iter().for_each(|segment| segment.steps.push(event.clone()));
    }
    segments
}

/// What more to say of a step: what else goes with a freed block, or that a loop never ends.
fn sequel(draft: &Draft, index: u32, mentioned: &BTreeSet<ObjectIndex>) -> String {
    let block = &draft.accesses[index as usize].0;
    let step = &draft.timeline.steps[index as usize];
    let is_inside = |&&object: &&ObjectIndex| {
        block.contains(&draft.addresses[object as usize])
            && step.object != Some(Object::Memory(object))
    };
    let inside = mentioned.iter().filter(is_inside);
    let mut names: Vec<_> =
        inside.map(|&object| &draft.timeline.objects[object as usize][..]).collect();
    names.sort_unstable();
    let is_stuck = draft.timeline.decisive.contains(&index)
        && draft.timeline.waits.iter().any(|it| (it.thread, it.place) == (step.thread, step.place));
    match step.action {
        Action::AwaitLock
        | Action::AwaitThread
        | Action::Wait
        | Action::Suspend
        | Action::AwaitPoll
            if is_stuck =>
        {
            ", for ever".into()
        }
        _ if is_stuck => ", again and again".into(),
        Action::Free | Action::Return if !names.is_empty() => {
            format!(", and with it {}", names.join(", "))
        }
        _ => String::new(),
    }
}
