//! A timeline as text, with a column for each thread.
//!
//! One thread runs at a time, so a row's text may run on over the columns to its right. The columns
//! can then be as narrow as it takes for all threads to fit.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::{Range, RangeInclusive};

use anstyle::Style;

use super::excerpts::{Excerpts, clip};
use super::labels::thread_name;
use super::numbers::{counted, grouped};
use super::printable;
use super::styles::{BOLD, DECISIVE, GUTTER, PREEMPTION};
use crate::timeline::{PlaceIndex, Slice, SliceEnding, ThreadIndex, Timeline};
use crate::{Finding, Location};

const DEFAULT_WIDTH: usize = 120;

/// The widest column, and the room for text that the last one keeps.
const MAX_PITCH: usize = 32;
const TEXT_WIDTH: usize = 56;

/// Unless steps are asked for, a timeline of more than [`ALL_STEPS`] shows only its start and those
/// around each decisive one.
const ALL_STEPS: usize = 1000;
const NEARBY_STEPS: u32 = 100;
const MAX_WINDOWS: usize = 8;

/// How to show a timeline.
#[derive(Clone, Debug)]
pub struct View {
    /// The width of the text, in columns.
    pub width: usize,
    /// Whether each step inside `std` or a dependency gets a row. Otherwise they fold into one row
    /// for the user's call.
    pub unfold: bool,
    /// The steps to show, from 1.
    pub steps: Option<RangeInclusive<u64>>,
}

impl View {
    /// The width that `COLUMNS` asks for, or else that of the `terminal`, or else a usual one.
    pub fn width_or(terminal: Option<usize>) -> usize {
        let asked = std::env::var("COLUMNS").ok().and_then(|text| text.trim().parse().ok());
        asked.filter(|&width| width > 0).or(terminal).unwrap_or(DEFAULT_WIDTH)
    }
}

/// The timeline of `finding`, as `view` has it.
pub fn timeline(finding: &Finding, view: &View) -> String {
    let kind = finding.kind;
    let Some(timeline) = finding.timeline.as_deref() else {
        return format!("the {kind} finding has no timeline: no short run shows it");
    };
    let windows = windows(timeline, view);
    let slices_in = |window: &Range<u32>| {
        let first = timeline
            .slices
            .partition_point(|slice| slice.steps.end < window.start + u32::from(window.start > 0));
        let end = window.end;
        timeline.slices[first..]
            .iter()
            .take_while(move |slice| slice.steps.start < end || slice.steps.end == end)
    };
    let mut threads: Vec<_> =
        windows.iter().flat_map(slices_in).map(|slice| slice.thread).collect();
    threads.sort_unstable();
    threads.dedup();

    let count = timeline.steps.len() as u32;
    let number_width = count.to_string().len();
    let width = view.width.saturating_sub(number_width + 3).max(1);
    let span = width
        .saturating_sub(TEXT_WIDTH)
        .max(width / 4)
        .min(MAX_PITCH * threads.len().saturating_sub(1));
    let offset = |lane: usize| lane * span / threads.len().saturating_sub(1).max(1);
    let mut table = Table {
        timeline,
        unfold: view.unfold,
        excerpts: Excerpts::new(&timeline.locations),
        offsets: threads.iter().enumerate().map(|(lane, &thread)| (thread, offset(lane))).collect(),
        guides: " ".repeat(span).chars().collect(),
        number_width,
        width,
        text: String::new(),
    };
    if span >= 2 * threads.len().saturating_sub(1) {
        (0..threads.len().saturating_sub(1)).for_each(|lane| table.guides[offset(lane)] = '│');
    }

    let (steps, slices) =
        (counted(count.into(), "step"), counted(timeline.slices.len() as u64, "turn"));
    table.remark(&format!("timeline[{kind}]: {steps} in {slices}"));
    if timeline.omitted > 0 {
        table.remark(&format!("({} earlier operations were not kept)", grouped(timeline.omitted)));
    }
    let mut shown = 0;
    for window in &windows {
        table.gap(shown..window.start);
        slices_in(window).for_each(|slice| table.slice(slice, window));
        shown = window.end;
    }
    table.gap(shown..count);
    table.text.truncate(table.text.trim_end().len());
    table.text
}

/// The ranges of steps to show, in order and apart.
fn windows(timeline: &Timeline, view: &View) -> Vec<Range<u32>> {
    let count = timeline.steps.len() as u32;
    let within = |number: u64| number.min(count.into()) as u32;
    let mut wanted = Vec::new();
    match &view.steps {
        Some(steps) => wanted.push(within(steps.start().saturating_sub(1))..within(*steps.end())),
        None if timeline.steps.len() <= ALL_STEPS => wanted.push(0..count),
        None => {
            let preempted = timeline
                .slices
                .iter()
                .filter(|slice| matches!(slice.end, SliceEnding::Preempted { .. }));
            let marks = timeline
                .decisive
                .iter()
                .copied()
                .take(MAX_WINDOWS / 2)
                .chain([0])
                .chain((0..count).filter(|&step| timeline.steps[step as usize].is_stale))
                .chain(preempted.map(|slice| slice.steps.end));
            let around = |step: u32| {
                step.saturating_sub(NEARBY_STEPS / 2)..(step + NEARBY_STEPS / 2).min(count)
            };
            wanted.extend(marks.take(MAX_WINDOWS).map(around));
        }
    }
    wanted.sort_unstable_by_key(|window| window.start);
    wanted.dedup_by(|next, window| {
        let touches = next.start <= window.end;
        if touches {
            window.end = window.end.max(next.end);
        }
        touches
    });
    wanted
}

struct Table<'a> {
    timeline: &'a Timeline,
    unfold: bool,
    excerpts: Excerpts,
    /// Where each thread's column begins.
    offsets: HashMap<ThreadIndex, usize>,
    /// What is drawn to the left of a column.
    guides: Vec<char>,
    number_width: usize,
    /// The columns beside the gutter.
    width: usize,
    text: String,
}

impl<'a> Table<'a> {
    fn remark(&mut self, text: &str) {
        let _ =
            writeln!(self.text, "{BOLD}{}{BOLD:#}", clip(text, self.width + self.number_width + 3));
    }

    fn gap(&mut self, steps: Range<u32>) {
        if !steps.is_empty() {
            self.remark(&format!("... steps {}..{} are left out", steps.start + 1, steps.end));
        }
    }

    fn row(
        &mut self,
        thread: ThreadIndex,
        step: Option<u32>,
        (mark, style): (char, Style),
        text: &str,
    ) {
        let offset = self.offsets[&thread];
        let guides: String = self.guides[..offset].iter().collect();
        let number = step.map_or(String::new(), |index| (index + 1).to_string());
        let text = clip(text.trim_end(), self.width - offset);
        let _ = writeln!(
            self.text,
            "{GUTTER}{number:>width$}{GUTTER:#} {style}{mark}{style:#} {GUTTER}{guides}{GUTTER:#}{style}{text}{style:#}",
            width = self.number_width
        );
    }

    /// The user's call that a step at `place` folds into, if it does.
    fn fold(&self, place: PlaceIndex) -> Option<&'a Location> {
        self.timeline.user_location(place).filter(|_| !self.unfold)
    }

    fn slice(&mut self, slice: &Slice, window: &Range<u32>) {
        let timeline = self.timeline;
        self.row(
            slice.thread,
            None,
            (' ', BOLD),
            &thread_name(&timeline.threads[slice.thread as usize]),
        );
        let mut at = [None; 2];
        let (mut index, end) =
            (slice.steps.start.max(window.start), slice.steps.end.min(window.end));
        while index < end {
            let step = &timeline.steps[index as usize];
            if step.is_internal && !self.unfold {
                index += 1;
                continue;
            }
            let is_decisive = timeline.decisive.contains(&index);
            let is_inside =
                |place| self.fold(place).is_some_and(|call| call != timeline.location(place));
            let joins = |&other: &u32| {
                let place = timeline.steps[other as usize].place;
                // What `std` does for a line of the user's has that line as its own location.
                let is_in_std =
                    timeline.places[place as usize].within.is_some() && self.fold(place).is_some();
                (is_inside(place) || is_in_std)
                    && self.fold(place) == self.fold(step.place)
                    && !timeline.decisive.contains(&other)
                    && !timeline.steps[other as usize].is_internal
                    && !timeline.steps[other as usize].is_stale
            };
            let length = (index..end).take_while(joins).count().max(1) as u32;
            let indent =
                self.sources(slice.thread, step.place, is_decisive || step.is_stale, &mut at);
            let labels =
                timeline.steps[index as usize..][..length as usize].iter().take(self.width / 8 + 1);
            let mut label = labels.map(|step| timeline.label(step)).collect::<Vec<_>>().join("; ");
            if length > 1 {
                label = format!("{}: {label}", counted(length.into(), "step"));
            } else if let Some(within) =
                timeline.places[step.place as usize].within.filter(|_| self.unfold)
            {
                let _ = write!(label, ", in `{}`", timeline.locations[within as usize].function);
            }
            let mark = if is_decisive { ('!', DECISIVE) } else { (' ', Style::new()) };
            self.row(
                slice.thread,
                Some(index),
                mark,
                &format!("{indent}{}", printable::line(&label)),
            );
            index += length;
        }
        match slice.end {
            _ if slice.steps.end > window.end => {}
            SliceEnding::Preempted { place, before, object, is_at_await } => {
                let indent = self.sources(slice.thread, place, true, &mut at);
                let label = printable::line(&timeline.preemption(before, object, is_at_await));
                self.row(slice.thread, None, ('>', PREEMPTION), &format!("{indent}{label}"));
            }
            SliceEnding::Finished => self.row(slice.thread, None, (' ', Style::new()), "  ends"),
            SliceEnding::Blocked | SliceEnding::GaveWay | SliceEnding::Over => {}
        }
    }

    /// Shows the lines of `place` that differ from those `shown` last: the user's, and the inner one
    /// unless it is folded. Gives the indentation of what happens there.
    fn sources(
        &mut self,
        thread: ThreadIndex,
        place: PlaceIndex,
        matters: bool,
        shown: &mut [Option<(&'a str, u32)>; 2],
    ) -> &'static str {
        let (user, own) = (self.timeline.user_location(place), self.timeline.location(place));
        let inner = Some(own)
            .filter(|&own| user.is_some_and(|user| user != own) && (matters || self.unfold));
        let mut is_new = false;
        for (depth, location) in [user.or(Some(own)), inner].into_iter().enumerate() {
            let line = location.map(|at| (at.file.as_str(), at.line));
            is_new |= std::mem::replace(&mut shown[depth], line) != line;
            if let Some(at) = location.filter(|_| is_new) {
                let text = format!(
                    "{}{}  {}",
                    "  ".repeat(depth + 1),
                    self.excerpts.place(at),
                    self.excerpts.line(at)
                );
                self.row(thread, None, (' ', Style::new().dimmed()), &text);
            }
        }
        if inner.is_some() { "      " } else { "    " }
    }
}
