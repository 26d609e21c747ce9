//! The selected tests of one crate, by what is expected of them.

use anyhow::Result;

use crate::benchmarks::Filter;
use crate::command::{Campaign, Racefuzz};
use crate::fixture::Fixture;
use crate::report::Test;

pub struct Suite {
    pub fixture: Fixture,
    pub bugs: Vec<String>,
    pub correct: Vec<String>,
}

impl Suite {
    pub fn new(racefuzz: &Racefuzz, fixture: Fixture, filter: &Filter) -> Result<Self> {
        // A real bug's test is known without the cost of a build.
        let mut tests =
            if fixture.is_real() { vec!["bug".into()] } else { racefuzz.list(&fixture)? };
        tests.retain(|test| filter.admits(&fixture.label(test)));
        let (bugs, correct) = tests.into_iter().partition(|test| fixture.has_bug(test));
        Ok(Self { fixture, bugs, correct })
    }

    pub fn is_empty(&self) -> bool {
        self.bugs.is_empty() && self.correct.is_empty()
    }

    /// Searches `tests` in one use of the command, which takes longer to start than to find a bug.
    pub fn fuzz(
        &self,
        racefuzz: &Racefuzz,
        tests: &[String],
        campaign: Campaign,
    ) -> Result<Vec<Test>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        eprintln!("fuzzing {} with seed {}", self.fixture.name, campaign.seed);
        racefuzz
            .test(&self.fixture, &Vec::from_iter(tests.iter().map(String::as_str)), campaign)
            .run()
    }

    /// The name of a test's row.
    pub fn row(&self, test: &str) -> String {
        format!("`{}`", self.fixture.label(test))
    }
}
