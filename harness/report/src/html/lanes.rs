//! A finding's run as the page draws it. Steps are columns of numbers, so that a million are small.

use serde::Serialize;

use super::places::{Interner, PlaceId, Places};
use crate::text::printable;
use crate::timeline::{Action, SliceEnding, Timeline};
use crate::{Counterexample, Finding};

#[derive(Default, Serialize)]
pub struct Lanes {
    threads: Vec<String>,
    /// What steps do in words, and whether that is a `read`, a `write` or something `other`.
    labels: Vec<(String, &'static str)>,
    /// For each step, its thread, its index in `labels`, and its place.
    thread: Vec<u32>,
    label: Vec<u32>,
    place: Vec<PlaceId>,
    /// The steps' numbers in the run, unless they simply count from 1.
    numbers: Option<Vec<u64>>,
    /// Each pre-emption: the step that it precedes, its thread, its index in `labels`, its place.
    preemptions: Vec<[u32; 4]>,
    /// Each lock's name, the step that takes it, and the one that releases it.
    holds: Vec<(String, u32, Option<u32>)>,
    decisive: Vec<u32>,
    waits: Vec<Wait>,
    omitted: u64,
}

#[derive(Serialize)]
struct Wait {
    thread: u32,
    label: String,
    lock: Option<String>,
    on: Vec<u32>,
}

impl Lanes {
    /// The timeline of `finding`. JSON has none, so for a merged report it is the story's steps.
    pub fn of(finding: &Finding, places: &mut Places) -> Option<Self> {
        let lanes = match (&finding.timeline, &finding.story) {
            (Some(timeline), _) => Self::of_timeline(timeline, places),
            (None, story) => Self::of_story(story.as_ref()?, places),
        };
        (!lanes.thread.is_empty()).then_some(lanes)
    }

    fn of_timeline(timeline: &Timeline, places: &mut Places) -> Self {
        let location = |index: u32| &timeline.locations[index as usize];
        let places: Vec<_> = (timeline.places.iter())
            .map(|at| {
                places.shown(location(at.location), at.user.map(location), at.within.map(location))
            })
            .collect();
        let lock = |index: u32| printable(&timeline.objects[index as usize]);
        let (steps, mut labels) = (&timeline.steps, Interner::default());
        let label =
            steps.iter().map(|it| labels.index((timeline.label(it), class(it.action)))).collect();
        let preemptions = timeline.turns.iter().filter_map(|turn| {
            let SliceEnding::Preempted { place, before, object } = turn.end else { return None };
            let label = labels.index((timeline.preemption(before, object), "other"));
            Some([turn.steps.end, turn.thread, label, places[place as usize]])
        });
        let waits = timeline.waits.iter().map(|wait| Wait {
            thread: wait.thread,
            label: printable(&wait.label),
            lock: wait.lock.map(lock),
            on: wait.on.clone(),
        });
        Self {
            threads: timeline.threads.iter().map(|name| printable(name)).collect(),
            thread: steps.iter().map(|step| step.thread).collect(),
            label,
            place: steps.iter().map(|step| places[step.place as usize]).collect(),
            numbers: None,
            preemptions: preemptions.collect(),
            labels: printable_labels(labels),
            holds: timeline.holds.iter().map(|it| (lock(it.lock), it.from, it.until)).collect(),
            decisive: timeline.decisive.clone(),
            waits: waits.collect(),
            omitted: timeline.omitted,
        }
    }

    fn of_story(story: &Counterexample, places: &mut Places) -> Self {
        let (mut lanes, mut numbers) = (Self::default(), Vec::new());
        let (mut threads, mut labels) = (Interner::default(), Interner::default());
        for chapter in &story.turns {
            let thread = threads.index(printable(&chapter.thread));
            for beat in &chapter.steps {
                let (index, label) =
                    (numbers.len() as u32, labels.index((beat.label.clone(), "other")));
                let place = places.shown(&beat.location, beat.caller.as_ref(), None);
                let Some(number) = beat.step else {
                    lanes.preemptions.push([index, thread, label, place]);
                    continue;
                };
                numbers.push(number);
                lanes.thread.push(thread);
                lanes.label.push(label);
                lanes.place.push(place);
                lanes.decisive.extend(beat.decisive.then_some(index));
            }
        }
        lanes.decisive.reverse();
        let (threads, labels) = (threads.into_list(), printable_labels(labels));
        Self { threads, labels, numbers: Some(numbers), ..lanes }
    }
}

fn printable_labels(labels: Interner<(String, &'static str)>) -> Vec<(String, &'static str)> {
    labels.into_list().into_iter().map(|(label, class)| (printable(&label), class)).collect()
}

fn class(action: Action) -> &'static str {
    match action {
        Action::Read | Action::Load | Action::FailedUpdate => "read",
        Action::Write | Action::Store | Action::Update | Action::Free => "write",
        _ => "other",
    }
}
