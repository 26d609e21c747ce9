//! A line on standard error that follows a search, if that is a terminal.

use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use racefuzz_campaign::Progress;
use racefuzz_report::text;

/// The progress line. Dropping it clears the line.
pub struct ProgressLine(ProgressBar);

impl ProgressLine {
    pub fn new(tests: usize) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {pos}/{len} {wide_msg}");
        let line = ProgressBar::new(tests as u64)
            .with_style(style.expect("the template is well formed"))
            .with_finish(ProgressFinish::AndClear);
        if !line.is_hidden() {
            line.enable_steady_tick(Duration::from_millis(100));
        }
        Self(line)
    }

    /// Shows how far `test` has got.
    pub fn show(&self, test: &str, Progress { runs, predicted, findings }: Progress) {
        if !self.0.is_hidden() {
            let (test, [runs, predicted]) =
                (text::printable(test), [runs, predicted].map(HumanCount));
            self.0.set_message(format!("{test}: {runs} runs, {predicted} leads, {findings} found"));
        }
    }

    /// Counts a test as done, and hides the line while `print` prints its results.
    pub fn count(&self, print: impl FnOnce()) {
        self.0.inc(1);
        self.0.suspend(print);
    }
}
