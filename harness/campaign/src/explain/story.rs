//! Choosing the few steps of a timeline that explain its finding.
//!
//! A bug lies in what threads learn of each other around a pre-emption. So a story has the
//! pre-emptions, the decisive steps, and the steps at which a value passes between threads or is
//! overwritten under one, with the most weight on those next to a pre-emption.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use racefuzz_core::symbols::{Origin, Role};
use racefuzz_report::timeline::{
    Action, Object, ObjectIndex, PlaceIndex, SliceEnding, Step, Value,
};
use racefuzz_report::{Counterexample, Location, Segment, SegmentEvent, Shortened, text};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::steps::name_objects;
use super::timeline::Draft;

/// The most lines of a story as text, and the most steps in it that are not essential.
const MAX_LINES: usize = 40;
const MAX_SUPPORTING: usize = 14;

/// Of a finding with more parties, only so many are told before its pre-emptions are.
const MAX_DECISIVE: usize = 6;

/// No more than this many of the weightiest lines are looked at.
const MAX_CANDIDATES: usize = 64;

/// A line of a story, in the order of the run: a turn, and one of its steps or else its end.
type Line = (usize, u32);
const END: u32 = u32::MAX;

/// Why a line should be in a story.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// It passes a lock or a reference count on, or is inside `std`.
    Routine,
    /// It passes a value on, before the first pre-emption.
    Prelude,
    /// It passes a value on, or is why a turn ends.
    Exchange,
    /// It is such a step next to a pre-emption, a notification, or a timeout.
    Edge,
    Preemption,
    Decisive,
}

/// The story of `draft`, and its pre-emptions. This names the draft's objects.
pub fn tell(draft: &mut Draft, shortened: Shortened) -> (Counterexample, u64) {
    let timeline = &draft.timeline;
    let last = timeline.decisive.iter().max().copied().unwrap_or(END);
    let length = timeline.turns.partition_point(|turn| turn.steps.end <= last);
    let length = (length + 1).min(timeline.turns.len());
    let earlier = &timeline.turns[..length.saturating_sub(1)];
    let preemptions =
        earlier.iter().filter(|it| matches!(it.end, SliceEnding::Preempted { .. })).count();
    let mut story = Counterexample { shortened, switches: earlier.len() as u64, turns: Vec::new() };

    let mut candidates = weigh(draft, length, last);
    candidates.sort_unstable_by_key(|&(weight, line)| Reverse((weight, line)));
    // Names do not change how many lines there are, so the choice can do with any.
    name_objects(&mut draft.timeline, draft.addresses.len(), &[]);
    let (mut lines, mut supporting) = (BTreeSet::new(), 0);
    for &(weight, line) in candidates.iter().take(MAX_CANDIDATES) {
        if weight < Weight::Preemption && supporting == MAX_SUPPORTING
            || weight == Weight::Routine && supporting >= MAX_SUPPORTING / 3
        {
            break;
        }
        lines.insert(line);
        story.turns = chapters(draft, &lines);
        if text::story_height(&story) > MAX_LINES {
            lines.remove(&line);
        } else {
            supporting += usize::from(weight < Weight::Preemption);
        }
    }
    let mut foremost = draft.named_locks.clone();
    foremost.extend(lines.iter().flat_map(|&line| mentions(draft, line)));
    name_objects(&mut draft.timeline, draft.addresses.len(), &foremost);
    story.turns = chapters(draft, &lines);
    (story, preemptions as u64)
}

/// The lines that could be told, from the first `length` turns and up to step `last`.
fn weigh(draft: &Draft, length: usize, last: u32) -> Vec<(Weight, Line)> {
    let timeline = &draft.timeline;
    let exchanges = exchanges(draft, last);
    let is_preempted = |turn: usize| {
        turn + 1 < length && matches!(timeline.turns[turn].end, SliceEnding::Preempted { .. })
    };
    let first_preempted = (0..length).find(|&turn| is_preempted(turn)).unwrap_or(0);
    let (mut lines, mut interrupted) = (Vec::new(), FxHashSet::default());
    for (number, turn) in timeline.turns[..length].iter().enumerate() {
        let (start, mut told) = (lines.len(), FxHashSet::default());
        // What a thread has announced before it is pre-empted matters most if nobody looks.
        let announces = |&index: &u32| {
            matches!(timeline.steps[index as usize].action, Action::Store | Action::Update)
        };
        let announcement = turn.steps.clone().rfind(announces).filter(|_| is_preempted(number));
        for index in turn.steps.clone().filter(|&index| index <= last) {
            let step = &timeline.steps[index as usize];
            let is_routine = draft.touches[index as usize].1 == Role::RefCount
                || draft.origins[step.place as usize] == Origin::Std
                || step.action == Action::Unlock;
            // Why a turn ends is of interest only if something in it is.
            let ends_turn = index + 1 == turn.steps.end
                && lines.len() > start
                && matches!(turn.end, SliceEnding::Blocked | SliceEnding::GaveWay);
            let weight = match exchanges[index as usize] || ends_turn || announcement == Some(index)
            {
                _ if timeline.decisive.iter().take(MAX_DECISIVE).any(|&it| it == index) => {
                    Weight::Decisive
                }
                _ if step.action == Action::TimeOut => Weight::Edge,
                false => continue,
                true if is_routine => Weight::Routine,
                true if number < first_preempted => Weight::Prelude,
                true if step.action == Action::Notify => Weight::Edge,
                true => Weight::Exchange,
            };
            // One line of source says one thing, however many accesses or laps are behind it. A new
            // value is news, though, if it is what ends a loop.
            let at = told_at(draft, step.place);
            let news = step.read.filter(|_| step.action == Action::Load);
            let is_new = told.insert((
                &at.file,
                at.line,
                timeline.user_location(step.place),
                writes(step),
                news,
            ));
            if is_new || weight == Weight::Decisive || step.action == Action::TimeOut {
                lines.push((weight, (number, index)));
            }
        }
        let is_exchange = |line: &&mut (Weight, Line)| line.0 == Weight::Exchange;
        if interrupted.remove(&turn.thread) {
            lines[start..]
                .iter_mut()
                .filter(is_exchange)
                .take(2)
                .for_each(|line| line.0 = Weight::Edge);
        }
        if is_preempted(number) {
            lines[start..]
                .iter_mut()
                .rev()
                .filter(is_exchange)
                .take(2)
                .for_each(|line| line.0 = Weight::Edge);
            lines.push((Weight::Preemption, (number, END)));
            interrupted.insert(turn.thread);
        }
    }
    lines
}

/// The line at which a step at `place` is told.
fn told_at(draft: &Draft, place: PlaceIndex) -> &Location {
    let called = draft.called.get(&place).map(|&at| &draft.timeline.locations[at as usize]);
    called.unwrap_or(draft.timeline.location(place))
}

fn writes(step: &Step) -> bool {
    use Action::*;
    matches!(step.action, Write | Store | Update | Free | Notify | Lock)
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
        let bytes = draft.touches[index].0.clone();
        if !matches!(step.object, Some(Object::Memory(_))) || step.action == Action::Unlock {
            continue;
        }
        objects.entry(bytes.start).or_default();
        for History(write, reads) in objects.range_mut(bytes).map(|(_, history)| history) {
            let earlier = write.iter().chain(reads.iter().filter(|_| writes(step)));
            for &other in earlier.filter(|&&other| steps[other].thread != step.thread) {
                // Every use of a block comes before its free, which makes none of them special.
                marks[other] |= step.action != Action::Free;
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
fn mentions(draft: &Draft, (turn, index): Line) -> impl Iterator<Item = ObjectIndex> + use<> {
    let (object, values) =
        match (draft.timeline.steps.get(index as usize), draft.timeline.turns[turn].end) {
            (Some(step), _) => (step.object, [step.read, step.written]),
            (None, SliceEnding::Preempted { object, .. }) => (object, [None; 2]),
            (None, _) => (None, [None; 2]),
        };
    let own = if let Some(Object::Memory(object)) = object { Some(object) } else { None };
    let pointee =
        |value| if let Some(Value::Pointer(object)) = value { Some(object) } else { None };
    own.into_iter().chain(values.into_iter().filter_map(pointee))
}

fn chapters(draft: &Draft, lines: &BTreeSet<Line>) -> Vec<Segment> {
    let timeline = &draft.timeline;
    let mentioned: BTreeSet<_> = lines.iter().flat_map(|&line| mentions(draft, line)).collect();
    let (mut chapters, mut previous) = (Vec::<Segment>::new(), None);
    for &(number, index) in lines {
        let turn = &timeline.turns[number];
        if previous != Some(number) {
            let skipped = previous.map_or(0, |previous| number - previous - 1) as u64;
            let thread = timeline.threads[turn.thread as usize].clone();
            chapters.push(Segment { thread, skipped, steps: Vec::new() });
        }
        previous = Some(number);
        let beat = |place: PlaceIndex, label| {
            // A decisive step stays on the line that the finding names.
            let location = match timeline.decisive.contains(&index) {
                true => timeline.location(place),
                false => told_at(draft, place),
            };
            SegmentEvent {
                step: (index != END).then(|| u64::from(index) + 1),
                label,
                decisive: timeline.decisive.contains(&index),
                location: location.clone(),
                caller: timeline.user_location(place).filter(|user| *user != location).cloned(),
            }
        };
        let beat = match (timeline.steps.get(index as usize), turn.end) {
            (Some(step), _) => {
                beat(step.place, timeline.label(step) + &sequel(draft, index, &mentioned))
            }
            (None, SliceEnding::Preempted { place, before, object }) => {
                beat(place, timeline.preemption(before, object))
            }
            (None, _) => continue,
        };
        chapters.last_mut().into_iter().for_each(|chapter| chapter.steps.push(beat.clone()));
    }
    chapters
}

/// What more to say of a step: what else goes with a freed block, or that a loop never ends.
fn sequel(draft: &Draft, index: u32, mentioned: &BTreeSet<ObjectIndex>) -> String {
    let block = &draft.touches[index as usize].0;
    let is_inside = |&&object: &&ObjectIndex| {
        (block.start + 1..block.end).contains(&draft.addresses[object as usize])
    };
    let inside = mentioned.iter().filter(is_inside);
    let mut names: Vec<_> =
        inside.map(|&object| &draft.timeline.objects[object as usize][..]).collect();
    names.sort_unstable();
    let step = &draft.timeline.steps[index as usize];
    let is_stuck = draft.timeline.decisive.contains(&index)
        && draft.timeline.waits.iter().any(|it| (it.thread, it.place) == (step.thread, step.place));
    match step.action {
        Action::AwaitLock | Action::AwaitThread | Action::Wait if is_stuck => ", for ever".into(),
        _ if is_stuck => ", again and again".into(),
        Action::Free if !names.is_empty() => format!(", and with it {}", names.join(", ")),
        _ => String::new(),
    }
}
