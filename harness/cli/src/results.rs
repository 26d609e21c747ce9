//! Putting tests' reports, which come in any order, into the order of the suite.

use std::ptr;

use racefuzz_report::TestReport;

use crate::printer::Printer;
use crate::subjects::Subject;

/// The reports of a suite, on their way to the printer.
pub struct Results<'a> {
    printer: &'a mut Printer,
    subjects: Vec<&'a Subject<'a>>,
    reports: Vec<Option<TestReport>>,
    /// How many reports have been printed, if each waits for those before it.
    printed: Option<usize>,
}

impl<'a> Results<'a> {
    /// Results that are printed `in_order`, or else as they come. The files have them in order anyway.
    pub fn new(printer: &'a mut Printer, subjects: Vec<&'a Subject<'a>>, in_order: bool) -> Self {
        let reports = vec![None; subjects.len()];
        let results = Self { printer, subjects, reports, printed: in_order.then_some(0) };
        let announced = if in_order { 1 } else { results.subjects.len() };
        (0..announced).for_each(|place| results.announce(place));
        results
    }

    /// Takes the report of the test at `place`.
    pub fn add(&mut self, place: usize, report: TestReport) {
        let report = self.reports[place].insert(report);
        let Some(mut next) = self.printed else { return self.printer.show(report) };
        while let Some(Some(report)) = self.reports.get(next) {
            self.printer.show(report);
            next += 1;
            self.announce(next);
        }
        self.printed = Some(next);
    }

    /// Announces a target, if its tests begin at `place`.
    fn announce(&self, place: usize) {
        let Some(first) = self.subjects.get(place) else { return };
        let is_of_it = |subject: &&&Subject<'_>| ptr::eq(subject.artifact, first.artifact);
        if !self.subjects[..place].last().is_some_and(|before| is_of_it(&before)) {
            let count = self.subjects[place..].iter().take_while(is_of_it).count();
            self.printer.begin(&first.artifact.target, count);
        }
    }

    /// Hands all reports over. An interrupt leaves gaps, behind which some are yet to be printed.
    pub fn finish(self) {
        let unprinted = self.printed.map_or(&[][..], |printed| &self.reports[printed..]);
        unprinted.iter().flatten().for_each(|report| self.printer.show(report));
        self.printer.report.tests.extend(self.reports.into_iter().flatten());
    }
}
