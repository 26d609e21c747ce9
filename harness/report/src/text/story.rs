//! A finding's story, as a note to its diagnostic.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::excerpts::{Excerpts, clip, pad};
use super::labels::thread_name;
use super::numbers::counted;
use super::printable;
use crate::{Counterexample, Location, SegmentEvent, Shortened};

pub const GUTTER: Style = AnsiColor::BrightBlue.on_default().bold();
pub const DECISIVE: Style = AnsiColor::BrightRed.on_default().bold();
pub const PREEMPTION: Style = AnsiColor::Yellow.on_default().bold();
pub const BOLD: Style = Style::new().bold();

/// The most columns for what happens, and for a line of source.
const LABEL_WIDTH: usize = 48;
const SOURCE_WIDTH: usize = 64;

enum Row<'a> {
    Thread(&'a str),
    Skipped(u64),
    /// The user's call that the next steps are inside.
    Call(&'a Location),
    SegmentEvent(&'a SegmentEvent),
}

fn rows(story: &Counterexample) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for chapter in &story.turns {
        rows.extend((chapter.skipped > 0).then_some(Row::Skipped(chapter.skipped)));
        rows.push(Row::Thread(&chapter.thread));
        let mut inside = None;
        for beat in &chapter.steps {
            let call = beat.caller.as_ref().map(|caller| (&caller.file, caller.line));
            if std::mem::replace(&mut inside, call) != call {
                rows.extend(beat.caller.as_ref().map(Row::Call));
            }
            rows.push(Row::SegmentEvent(beat));
        }
    }
    rows
}

/// How many lines `story` takes as text, at most.
pub fn story_height(story: &Counterexample) -> usize {
    // Its title with a blank line below, and a remark on how short it is.
    rows(story).len() + 3
}

/// The title and the body of `story`, whose run has so many `preemptions`.
pub fn show(story: &Counterexample, preemptions: u64) -> (String, String) {
    let rows = rows(story);
    let beats = || story.turns.iter().flat_map(|chapter| &chapter.steps);
    let mut excerpts =
        Excerpts::new(beats().flat_map(|beat| [&beat.location].into_iter().chain(&beat.caller)));
    let cells: Vec<_> = rows.iter().map(|row| cells(row, &mut excerpts)).collect();
    let width =
        |column: usize| cells.iter().flatten().map(|row| row[column].width()).max().unwrap_or(0);
    let (label_width, place_width) = (width(0), width(1));

    let needs = match preemptions {
        0 => "no pre-emption".into(),
        count => counted(count, "pre-emption"),
    };
    let mut text = String::new();
    for (row, cells) in rows.iter().zip(&cells) {
        let (mark, style) = match row {
            Row::SegmentEvent(beat) if beat.decisive => ('!', DECISIVE),
            Row::SegmentEvent(beat) if beat.step.is_none() => ('>', PREEMPTION),
            _ => (' ', Style::new()),
        };
        let _ = match (row, cells) {
            (Row::Thread(name), _) => writeln!(text, "{BOLD}{}{BOLD:#}", thread_name(name)),
            (Row::Skipped(turns), _) => writeln!(text, "({} left out)", counted(*turns, "turn")),
            (_, None) => Ok(()),
            (_, Some([label, place, source])) => {
                let (label, place) = (pad(label, label_width), pad(place, place_width));
                writeln!(
                    text,
                    "{style}{mark}{label}{style:#}  {place} {GUTTER}|{GUTTER:#} {source}"
                )
            }
        };
    }
    let remark = match story.shortened {
        Shortened::Fully => "",
        Shortened::OutOfBudget => "the budget for shortening it ran out, so fewer may do",
        Shortened::OutOfTime => "shortening it was cut off, so fewer may do",
        Shortened::No => "this is the run as it was found; it could not be shortened",
    };
    (format!("how it happens, with {needs}"), (text + remark).trim_end().into())
}

/// What happens, where, and the source there.
fn cells(row: &Row<'_>, excerpts: &mut Excerpts) -> Option<[String; 3]> {
    let (label, location) = match row {
        Row::Call(location) => (" in this call:".into(), *location),
        Row::SegmentEvent(beat) => {
            let indent = if beat.caller.is_some() { "   " } else { " " };
            (format!("{indent}{}", printable::line(&beat.label)), &beat.location)
        }
        Row::Thread(_) | Row::Skipped(_) => return None,
    };
    let source = clip(excerpts.line(location), SOURCE_WIDTH);
    Some([clip(&label, LABEL_WIDTH), excerpts.place(location), source])
}
