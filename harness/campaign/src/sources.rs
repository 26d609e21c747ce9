//! Between the statements of one build and the anchors that name them in any build.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use racefuzz_core::engine::Op;
use racefuzz_core::symbols::{Statement, Symbols};
use racefuzz_core::trace::Trace;
use racefuzz_report::Location;
use racefuzz_report::files::candidates::Line;
use racefuzz_report::files::failure::{Access, Anchor, Likeness, Listing};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::describe::{Places, words};

/// A line, and the nearest one in the workspace if that is another.
pub type Spot = (Line, Option<Line>);

#[derive(Default)]
struct File {
    path: Option<PathBuf>,
    listing: OnceCell<Listing>,
    /// The lines that have been seen to run.
    lines: BTreeSet<u32>,
}

impl File {
    fn listing(&self) -> &Listing {
        self.listing.get_or_init(|| Listing::read(self.path.as_deref()))
    }
}

/// The statements that runs have been seen to execute, and their files.
pub struct Sources<'a> {
    places: Places<'a>,
    files: BTreeMap<String, File>,
    spots: FxHashMap<Statement, Option<Spot>>,
    /// What has been done at each spot, by which statements.
    operations: BTreeMap<Spot, BTreeSet<(&'static str, Statement)>>,
}

impl<'a> Sources<'a> {
    pub fn new(symbols: &'a dyn Symbols) -> Self {
        let (files, spots, operations) = Default::default();
        Self { places: Places::new(symbols), files, spots, operations }
    }

    /// Learns the statements of `trace`.
    pub fn absorb(&mut self, trace: &Trace) {
        let mut seen = FxHashSet::default();
        for op in trace.events.iter().filter(|event| !event.quiet).map(|event| &event.op) {
            if seen.insert((op.statement, op.kind)) {
                self.note(op);
            }
        }
    }

    /// Learns the statement of `op`, and gives its spot if it has a line.
    fn note(&mut self, op: &Op) -> Option<Spot> {
        if !self.spots.contains_key(&op.statement) {
            let (location, caller) = self.places.of(op.statement);
            let caller = caller.and_then(|caller| self.line(&caller));
            let spot = match self.line(&location) {
                Some(line) => Some((line, caller)),
                None => caller.map(|caller| (caller, None)),
            };
            self.spots.insert(op.statement, spot);
        }
        let spot = self.spots[&op.statement].clone()?;
        self.operations.entry(spot.clone()).or_default().insert((words(op.kind).0, op.statement));
        Some(spot)
    }

    /// Learns a location, and gives its line if it has one.
    pub fn line(&mut self, location: &Location) -> Option<Line> {
        let line = (location.line > 0).then_some(location.line)?;
        let file = self.files.entry(location.file.clone()).or_default();
        file.path = file.path.take().or_else(|| location.path.clone());
        file.lines.insert(line);
        Some(Line { file: location.file.clone(), line })
    }

    /// The anchor of a line that [`Self::line`] has given.
    pub fn anchor(&self, line: Line) -> Anchor {
        self.files[&line.file].listing().anchor(line)
    }

    /// `op` as a failure file names it, with its spot.
    pub fn access(&mut self, op: &Op) -> Option<(Access, Spot)> {
        let spot = self.note(op)?;
        let (at, caller) = (self.anchor(spot.0.clone()), spot.1.clone().map(|it| self.anchor(it)));
        Some((Access { at, caller, does: Some(words(op.kind).0.into()) }, spot))
    }

    /// The line that `anchor` stands for now. It may have moved to another file with its function,
    /// as it does with each version of a dependency.
    pub fn find(&self, anchor: &Anchor) -> Option<(Likeness, Line)> {
        let own = self.files.get_key_value(&anchor.line.file);
        if anchor.text.is_empty() || own.is_some_and(|(_, file)| file.listing().is_empty()) {
            return own.map(|_| (Likeness::Same, anchor.line.clone()));
        }
        let look = |(name, file): (&String, &File)| {
            let (likeness, line) =
                file.listing().find(anchor, |line| file.lines.contains(&line))?;
            Some((likeness, Line { file: name.clone(), line }))
        };
        let base = |file: &str| file.rsplit('/').next().map(str::to_owned);
        own.and_then(look).or_else(|| {
            let is_plausible = |(likeness, line): &(Likeness, Line)| {
                *likeness >= Likeness::Twin
                    || own.is_none() && base(&line.file) == base(&anchor.line.file)
            };
            self.files.iter().filter_map(look).filter(is_plausible).max()
        })
    }

    /// Whether any statement of the file that `anchor` was in has run.
    pub fn has_file_of(&self, anchor: &Anchor) -> bool {
        self.files.contains_key(&anchor.line.file)
    }

    /// Where `access` is now. If its caller is gone, any caller will do.
    pub fn locate(&self, access: &Access) -> Option<Spot> {
        let caller = access.caller.as_ref().and_then(|caller| self.find(caller));
        Some((self.find(&access.at)?.1, caller.map(|(_, line)| line)))
    }

    /// The statements at `spot` that do what `access` does.
    pub fn statements(&self, (line, caller): &Spot, access: &Access) -> BTreeSet<Statement> {
        let at_line = self.operations.range((line.clone(), None)..);
        let at_line = at_line.take_while(|((other, _), _)| other == line);
        let called = at_line.filter(|((_, other), _)| caller.is_none() || other == caller);
        let operations = called.flat_map(|(_, operations)| operations);
        let alike = operations.filter(|(does, _)| access.does.as_ref().is_none_or(|it| it == does));
        alike.map(|&(_, statement)| statement).collect()
    }
}
