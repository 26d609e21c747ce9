//! Putting tests' reports, which come in any order, into the order of the suite.

use std::ptr;

use racefuzz_report::TestReport;

use crate::output::Reporter;
use crate::subjects::Subject;

/// The reports of a suite, on their way to the reporter.
pub struct Results<'a> {
    reporter: &'a mut Reporter,
    subjects: Vec<&'a Subject<'a>>,
    reports: Vec<Option<TestReport>>,
    /// How many reports have been printed, if each waits for those before it.
    printed: Option<usize>,
}

impl<'a> Results<'a> {
    /// The reports are printed `in_order`, or else as they come. Files always have them in order.
    pub fn new(reporter: &'a mut Reporter, subjects: Vec<&'a Subject<'a>>, in_order: bool) -> Self {
        let reports = vec![None; subjects.len()];
        let results = Self { reporter, subjects, reports, printed: in_order.then_some(0) };
        let announced = if in_order { 1 } else { results.subjects.len() };
        (0..announced).for_each(|index| results.announce(index));
        results
    }

    /// Takes the report of the test at `index`.
    pub fn add(&mut self, index: usize, report: TestReport) {
        let report = self.reports[index].insert(report);
        let Some(mut next) = self.printed else { return self.reporter.show(report) };
        while let Some(Some(report)) = self.reports.get(next) {
            self.reporter.show(report);
            next += 1;
            self.announce(next);
        }
        self.printed = Some(next);
    }

    /// Announces a target, if its tests begin at `index`.
    fn announce(&self, index: usize) {
        let Some(first) = self.subjects.get(index) else { return };
        let is_in_target = |subject: &&&Subject<'_>| ptr::eq(subject.artifact, first.artifact);
        if !self.subjects[..index].last().is_some_and(|before| is_in_target(&before)) {
            let count = self.subjects[index..].iter().take_while(is_in_target).count();
            self.reporter.announce(&first.artifact.target, count);
        }
    }

    /// Hands all reports over, and prints those that waited for a test which an interrupt cancelled.
    pub fn finish(self) {
        let unprinted = self.printed.map_or(&[][..], |printed| &self.reports[printed..]);
        unprinted.iter().flatten().for_each(|report| self.reporter.show(report));
        self.reporter.report.tests.extend(self.reports.into_iter().flatten());
    }
}
