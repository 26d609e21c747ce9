//! The results of all the analyses, with what it takes to put them into words.

use std::borrow::Cow;

use racefuzz_analysis::analyses::{Finding, Findings, Predictor, Soundness};
use racefuzz_analysis::trace::{Event, Recording, Summary};
use racefuzz_core::candidate::CandidateKind;
use rustc_hash::FxHashMap;

pub struct Results<'a> {
    pub summary: &'a Summary,
    /// What the witnesses refer to.
    pub recording: Option<&'a Recording>,
    pub findings: &'a [(Predictor, Findings)],
}

/// One result, which several analyses may have found.
pub struct Merged<'a> {
    pub kind: CandidateKind,
    /// The finding of the analysis that is most certain about it.
    pub finding: &'a Finding,
    pub analyses: Vec<&'static str>,
}

/// A stretch of a witness in which one thread runs.
pub struct TimeSlice<'a> {
    pub thread: &'a str,
    pub events: usize,
    /// The location of its last event.
    pub until: Cow<'a, str>,
}

impl Merged<'_> {
    pub fn verdict(&self) -> String {
        let soundness = match self.finding.soundness {
            Soundness::Witnessed => "has a checked witness",
            Soundness::Sound => {
                "sound for the trace: some race or deadlock can happen, if not this one"
            }
            Soundness::Candidate => "only a candidate: it may be false",
            Soundness::Refuted => "refuted",
        };
        format!("{soundness}; found by {}", self.analyses.join(", "))
    }
}

impl<'a> Results<'a> {
    pub fn thread(&self, event: &Event) -> &'a str {
        self.summary.names.thread(event.thread)
    }

    pub fn object(&self, event: &Event) -> &'a str {
        event.space().map_or("", |space| self.summary.names.name(space, event.object))
    }

    pub fn location(&self, event: &Event) -> Cow<'a, str> {
        self.summary.names.location_name(event.location)
    }

    /// How many events of the witness are as recorded, and the time slices that follow.
    pub fn time_slices(&self, finding: &Finding) -> Option<(usize, Vec<TimeSlice<'a>>)> {
        let (witness, recording) = (finding.witness.as_ref()?, self.recording?);
        let slice = |(last, events)| TimeSlice {
            thread: recording.thread(last),
            events,
            until: recording.location(last),
        };
        Some((witness.prefix(), witness.time_slices(recording).map(slice).collect()))
    }

    /// Each result once, best first. What any analysis has refuted is left out.
    pub fn merged(&self) -> Vec<Merged<'a>> {
        let (mut merged, mut places) = (Vec::<Merged<'_>>::new(), FxHashMap::default());
        for (analysis, findings) in self.findings {
            for (kind, findings) in [
                (CandidateKind::Race, &findings.races),
                (CandidateKind::Deadlock, &findings.deadlocks),
                (CandidateKind::Atomicity, &findings.atomicity_violations),
            ] {
                for finding in findings {
                    let mut key: Vec<_> =
                        finding.events.iter().map(|(_, e)| (e.object, e.location)).collect();
                    if kind == CandidateKind::Race {
                        key.sort_unstable();
                    }
                    let place = *places.entry((kind, key)).or_insert_with(|| {
                        merged.push(Merged { kind, finding, analyses: Vec::new() });
                        merged.len() - 1
                    });
                    let known = &mut merged[place];
                    if !known.analyses.contains(&analysis.name()) {
                        known.analyses.push(analysis.name());
                    }
                    if certainty(finding.soundness) > certainty(known.finding.soundness) {
                        known.finding = finding;
                    }
                }
            }
        }
        merged.retain(|result| result.finding.soundness != Soundness::Refuted);
        merged.sort_by_key(|result| {
            (result.kind == CandidateKind::Atomicity, result.finding.soundness)
        });
        merged
    }
}

/// Which of two verdicts on one result counts.
fn certainty(soundness: Soundness) -> u8 {
    match soundness {
        Soundness::Candidate => 0,
        Soundness::Sound => 1,
        Soundness::Refuted => 2,
        Soundness::Witnessed => 3,
    }
}
