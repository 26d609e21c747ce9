//! The results of all the analyses, with what it takes to put them into words.

use std::borrow::Cow;

use racefuzz_analysis::analyses::{Analysis, Finding, Findings, Worth};
use racefuzz_analysis::recording::{Event, Recording, Summary};
use racefuzz_core::candidate::CandidateKind;
use rustc_hash::FxHashMap;

pub struct Results<'a> {
    pub summary: &'a Summary,
    /// What the witnesses refer to.
    pub recording: Option<&'a Recording>,
    pub findings: &'a [(Analysis, Findings)],
}

/// What several analyses may have found alike.
pub struct Merged<'a> {
    pub shape: CandidateKind,
    /// As the analysis that knows most about it has it.
    pub finding: &'a Finding,
    pub analyses: Vec<&'static str>,
}

/// A stretch of a witness in which one thread runs.
pub struct Turn<'a> {
    pub thread: &'a str,
    pub events: usize,
    /// The location of the last.
    pub until: Cow<'a, str>,
}

impl Merged<'_> {
    pub fn verdict(&self) -> String {
        let worth = match self.finding.worth {
            Worth::Witnessed => "has a checked witness",
            Worth::Sound => {
                "sound for the trace: some race or deadlock can happen, if not this one"
            }
            Worth::Candidate => "only a candidate: it may be false",
            Worth::Refuted => "refuted",
        };
        format!("{worth}; found by {}", self.analyses.join(", "))
    }
}

impl<'a> Results<'a> {
    pub fn thread(&self, event: &Event) -> &'a str {
        self.summary.names.thread(event.thread)
    }

    pub fn object(&self, event: &Event) -> &'a str {
        event.op.space().map_or("", |space| self.summary.names.name(space, event.object))
    }

    pub fn location(&self, event: &Event) -> Cow<'a, str> {
        self.summary.names.location_name(event.location)
    }

    /// How many events of the witness are as recorded, and the turns that follow.
    pub fn turns(&self, finding: &Finding) -> Option<(usize, Vec<Turn<'a>>)> {
        let (witness, recording) = (finding.witness.as_ref()?, self.recording?);
        let turn = |(last, events)| Turn {
            thread: recording.thread(last),
            events,
            until: recording.location(last),
        };
        Some((witness.prefix(), witness.turns(recording).map(turn).collect()))
    }

    /// Each result once, best first. What any analysis has refuted is left out.
    pub fn merged(&self) -> Vec<Merged<'a>> {
        let (mut merged, mut places) = (Vec::<Merged<'_>>::new(), FxHashMap::default());
        for (analysis, findings) in self.findings {
            for (shape, findings) in [
                (CandidateKind::Race, &findings.races),
                (CandidateKind::Deadlock, &findings.deadlocks),
                (CandidateKind::Atomicity, &findings.atomicity_violations),
            ] {
                for finding in findings {
                    let mut key: Vec<_> =
                        finding.events.iter().map(|(_, e)| (e.object, e.location)).collect();
                    if shape == CandidateKind::Race {
                        key.sort_unstable();
                    }
                    let place = *places.entry((shape, key)).or_insert_with(|| {
                        merged.push(Merged { shape, finding, analyses: Vec::new() });
                        merged.len() - 1
                    });
                    let known = &mut merged[place];
                    if !known.analyses.contains(&analysis.name()) {
                        known.analyses.push(analysis.name());
                    }
                    if certainty(finding.worth) > certainty(known.finding.worth) {
                        known.finding = finding;
                    }
                }
            }
        }
        merged.retain(|result| result.finding.worth != Worth::Refuted);
        merged
            .sort_by_key(|result| (result.shape == CandidateKind::Atomicity, result.finding.worth));
        merged
    }
}

fn certainty(worth: Worth) -> u8 {
    match worth {
        Worth::Candidate => 0,
        Worth::Sound => 1,
        Worth::Refuted => 2,
        Worth::Witnessed => 3,
    }
}
