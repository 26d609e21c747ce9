//! Lays labels out on the source, file by file.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Element, Level, Origin, Padding, Snippet};

use super::labels::{self, Label, group_by};
use super::printable;
use super::source::Source;
use crate::Location;

/// Shows every label under its line, or under the name of its place if the line cannot be read.
pub fn show(labels: &[Label<'_>]) -> Vec<Element<'static>> {
    let mut elements = Vec::new();
    for ((file, path), labels) in
        group_by(labels, |label| (&label.location.file, &label.location.path))
    {
        let source = path.as_deref().and_then(Source::read);
        let span = |at: &Location| source.as_ref()?.span(at.line, at.column);

        let (mut annotations, mut unreadable) = (Vec::new(), Vec::new());
        for (span, labels) in group_by(labels, |label| span(label.location)) {
            match span {
                Some(span) => annotations.extend(underline(span, &labels)),
                None => unreadable = labels,
            }
        }
        if let Some(source) = source.filter(|_| !annotations.is_empty()) {
            let snippet = Snippet::source(source.text().to_owned()).path(printable::line(file));
            elements.push(snippet.annotations(annotations).into());
        }
        for (location, labels) in group_by(unreadable, |label| label.location) {
            // The renderer parts a snippet from what precedes it, but not a bare place.
            if !elements.is_empty() {
                elements.push(Padding.into());
            }
            elements.push(place(location).into());
            elements.push(Level::NOTE.no_name().message(labels::merge(&labels).join("\n")).into());
        }
    }
    elements
}

fn underline(span: Range<usize>, labels: &[&Label<'_>]) -> Vec<Annotation<'static>> {
    let is_primary = labels.iter().any(|label| label.primary);
    let kind = if is_primary { AnnotationKind::Primary } else { AnnotationKind::Context };
    labels::merge(labels).into_iter().map(|text| kind.span(span.clone()).label(text)).collect()
}

/// As much of `file:line:column` as is known, or else the function.
fn place(location: &Location) -> Origin<'static> {
    let Location { function, file, line, column, .. } = location;
    Origin::path(printable::line(&match (line, column) {
        _ if file.is_empty() && function.is_empty() => "an unknown place".to_owned(),
        _ if file.is_empty() => format!("in `{function}`"),
        (0, _) => file.clone(),
        (_, 0) => format!("{file}:{line}"),
        _ => format!("{file}:{line}:{column}"),
    }))
}
