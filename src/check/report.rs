//! What a campaign found, as users of the library see it.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;

use anstream::adapter::strip_str;
use racefuzz_report::TestReport;
use racefuzz_report::text::{self, Severity, View};
pub use racefuzz_report::verification::Verdict;
pub use racefuzz_report::{Kind, Status};

use super::invocation::{self, Invocation};

const WAKERS_OUTSIDE: &str = "a wake-up from a thread that `std` started, or from an I/O reactor, \
                              does not reach a run; if one is due, use `cargo racefuzz test`";

/// The result of a campaign or a replay. It displays as diagnostics in the manner of rustc.
#[derive(Clone)]
#[must_use = "a report does not fail a test by itself; `Config::check` does"]
pub struct Report {
    seed: Option<u64>,
    invocation: Invocation,
    /// Whether each diagnostic is followed by its timeline.
    pub(super) shows_timelines: bool,
    test: TestReport,
    findings: Vec<Finding>,
    warnings: Vec<Finding>,
}

/// One bug: something that happened in a run, and again when that was replayed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of bug it is.
    pub kind: Kind,
    /// What happened.
    pub message: String,
    /// The word that replays the run, for `RACEFUZZ_REPLAY` or [`Config::replay`](crate::Config::replay).
    pub seed: String,
    /// A hash of the run's sequence of threads and operations. A replay has the same one.
    pub schedule: String,
    /// The first run that showed it, from 1.
    pub first_run: u64,
    /// The values of the test's [inputs](crate::input) in that run, by name, as JSON has them.
    pub inputs: BTreeMap<String, String>,
    /// Each thread's part in it, the decisive one first.
    pub sites: Vec<Site>,
    /// The failure file that has it, if any does.
    pub file: Option<std::path::PathBuf>,
    /// How many pre-emptions its shortest schedule has. None if it has no such schedule.
    pub preemptions: Option<u64>,
}

/// One thread's part in a [`Finding`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The thread's name, or its spawn path such as `thread 2.1` or `task 1`.
    pub thread: String,
    /// What it does there: `read`, `write`, `lock`, `holds`, `panic`, ….
    pub access: String,
    /// The source file.
    pub file: String,
    /// The line, from 1; 0 if unknown.
    pub line: u32,
}

impl Finding {
    fn new(finding: &racefuzz_report::Finding) -> Self {
        let site = |participant: &racefuzz_report::Participant| Site {
            thread: participant.thread.clone(),
            access: participant.access.clone(),
            file: participant.location.file.clone(),
            line: participant.location.line,
        };
        let inputs = finding.inputs.iter().map(|(name, value)| (name.clone(), value.to_string()));
        Self {
            kind: finding.kind,
            message: finding.message.clone(),
            seed: finding.seed.clone(),
            schedule: finding.schedule.clone(),
            first_run: finding.first_run,
            inputs: inputs.collect(),
            sites: finding.sites.iter().map(site).collect(),
            file: finding.file.as_ref().map(Into::into),
            preemptions: finding.preemptions,
        }
    }
}

impl Report {
    pub(super) fn new(seed: Option<u64>, invocation: Invocation, mut test: TestReport) -> Self {
        test.target = invocation::target();
        // The campaign's advice names the command's flag.
        let notes = test.warnings.iter_mut().flat_map(|warning| &mut warning.notes);
        for advice in notes.chain(&mut test.reason) {
            *advice = advice.replace("`--max-steps`", "`Config::max_steps`");
        }
        for finding in test.findings.iter_mut().filter(|finding| finding.kind == Kind::Deadlock) {
            if finding.sites.iter().any(|participant| participant.access == "wait") {
                finding.notes.push(WAKERS_OUTSIDE.into());
            }
        }
        let findings = test.findings.iter().map(Finding::new).collect();
        let warnings = test.warnings.iter().map(Finding::new).collect();
        Self { seed, invocation, shows_timelines: false, test, findings, warnings }
    }

    pub(super) fn error(name: String, reason: String) -> Self {
        Self::without_runs(name, Status::Error, reason)
    }

    pub(super) fn left_to_the_command(name: String) -> Self {
        Self::without_runs(name, Status::Skipped, "`cargo racefuzz` does the search".into())
    }

    fn without_runs(name: String, status: Status, reason: String) -> Self {
        let test = TestReport { name, status, reason: Some(reason), ..TestReport::default() };
        Self::new(None, Invocation::Methods, test)
    }

    /// The test's name.
    pub fn name(&self) -> &str {
        &self.test.name
    }

    pub(super) fn target(&self) -> &str {
        &self.test.target
    }

    /// How the search ended.
    pub fn status(&self) -> Status {
        self.test.status
    }

    /// The answer, if the test was to be [verified](crate::verify).
    pub fn verdict(&self) -> Option<Verdict> {
        self.test.verdict
    }

    /// Whether the search was exhaustive, and has left out nothing within its bounds.
    pub fn is_complete(&self) -> bool {
        self.test.exploration.as_ref().is_some_and(|exploration| exploration.complete)
    }

    /// Whether the search has ended because nothing was left to try.
    pub fn is_exhausted(&self) -> bool {
        self.test.exhausted
    }

    /// Whether a test with this report passes: it is clean, or has nothing concurrent in it.
    pub fn passed(&self) -> bool {
        matches!(self.status(), Status::Clean | Status::Skipped)
    }

    /// Why the test is skipped, inconclusive or an error.
    pub fn reason(&self) -> Option<&str> {
        self.test.reason.as_deref()
    }

    /// The campaign's seed, for [`Config::seed`](crate::Config::seed). A replay has none.
    pub fn seed(&self) -> Option<u64> {
        self.seed
    }

    /// How many runs the search made.
    pub fn runs(&self) -> u64 {
        self.test.runs
    }

    /// How many steps those runs took in all.
    pub fn steps(&self) -> u64 {
        self.test.steps
    }

    /// The bugs, in the order in which they were confirmed.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// What is worth a look but fails no test, such as a thread that may spin for ever.
    pub fn warnings(&self) -> &[Finding] {
        &self.warnings
    }

    /// For each finding and then each warning, every step of its shortest run, as text of at most
    /// `width` columns with one for each thread. Of a long run it has the steps around the decisive
    /// ones.
    pub fn timelines(&self, width: usize) -> Vec<String> {
        let view = View { width, unfold: true, steps: None };
        let all = self.test.findings.iter().chain(&self.test.warnings);
        all.map(|finding| strip_str(&text::timeline(finding, &view)).to_string()).collect()
    }

    /// The report in the format of `cargo racefuzz test --json`.
    pub fn to_json(&self) -> String {
        let json = serde_json::to_string_pretty(&self.whole());
        json.expect("a report has only strings as keys") + "\n"
    }

    /// The report as the web page of `cargo racefuzz test --html`.
    #[cfg(feature = "html")]
    pub fn to_html(&self) -> String {
        let mut page = Vec::new();
        racefuzz_report::html::write(&mut page, &self.whole(), &|seed| {
            self.invocation.replay(seed)
        })
        .expect("a vector takes any page");
        String::from_utf8_lossy(&page).into_owned()
    }

    fn whole(&self) -> racefuzz_report::Report {
        racefuzz_report::Report {
            version: racefuzz_report::VERSION,
            seed: self.seed,
            interrupted: false,
            warnings: Vec::new(),
            tests: vec![self.test.clone()],
        }
    }

    /// Fails the calling test unless it has passed.
    #[track_caller]
    pub(super) fn enforce(&self) {
        assert!(self.passed(), "{self}");
        self.show_remarks();
    }

    /// [`Self::enforce`] for a model, which may stop at a budget that its user has set; its report then
    /// says so.
    #[track_caller]
    pub(super) fn enforce_as_model(&self) {
        let TestReport { status, cut_short, exploration, .. } = &self.test;
        let gap = exploration.as_ref().and_then(|exploration| exploration.gap.as_ref());
        assert!(!matches!(status, Status::Findings | Status::Error) && *cut_short == 0, "{self}");
        if let Some(gap) = gap {
            panic!("{self}\n\nthe model cannot be searched exhaustively: {gap}");
        }
        self.show_remarks();
    }

    fn show_remarks(&self) {
        let TestReport { warnings, regressions, exploration, .. } = &self.test;
        if !warnings.is_empty() || !regressions.is_empty() || exploration.is_some() {
            // Unlike `eprintln!`, this is not captured, and so is seen although the test passes.
            let _ = writeln!(std::io::stderr(), "{self}");
        }
    }

    /// The findings and warnings, each with a blank line after it.
    pub(super) fn diagnostics(&self) -> String {
        let test = &self.test;
        let errors = test.findings.iter().map(|finding| (finding, Severity::Error));
        let warnings = test.warnings.iter().map(|finding| (finding, Severity::Warning));
        let show = |(finding, severity): (&racefuzz_report::Finding, _)| {
            let replay = self.invocation.replay(&finding.seed);
            format!("{}\n\n", strip_str(&text::finding(finding, severity, test, &replay)))
        };
        let timelines = self.shows_timelines.then(|| self.timelines(View::width_or(None)));
        let mut timelines = timelines.into_iter().flatten().map(|timeline| timeline + "\n\n");
        errors.chain(warnings).map(|it| show(it) + &timelines.next().unwrap_or_default()).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.diagnostics(), strip_str(&text::test_line(&self.test)))?;
        self.seed
            .map_or(Ok(()), |seed| write!(f, "\ncampaign seed: {}", self.invocation.campaign(seed)))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
