//! Choosing among a build's tests and programs.

use crate::build::Build;
use crate::error::Error;
use crate::subjects::Subject;

/// What to fuzz.
pub enum Wanted {
    Tests { filters: Vec<String>, exact: bool },
    Program { arguments: Vec<String> },
}

impl Wanted {
    /// The subjects of each executable that has any.
    pub fn select<'a>(&self, build: &'a Build) -> Result<Vec<Vec<Subject<'a>>>, Error> {
        let (filters, exact) = match self {
            Self::Tests { filters, exact } => (filters, *exact),
            Self::Program { arguments } => {
                let program = |artifact| vec![Subject::program(artifact, arguments.clone())];
                return Ok(build.artifacts.iter().map(program).collect());
            }
        };
        let mut groups =
            build.artifacts.iter().map(Subject::tests).collect::<Result<Vec<_>, _>>()?;
        let count = groups.iter().map(Vec::len).sum();
        let example = groups.iter().flatten().next().ok_or(Error::NoTests)?.name.clone();
        let matches = |name: &str, filter: &String| {
            if exact { name == filter } else { name.contains(filter) }
        };
        for tests in &mut groups {
            tests.retain(|test| {
                filters.is_empty() || filters.iter().any(|f| matches(&test.name, f))
            });
        }
        groups.retain(|tests| !tests.is_empty());
        if groups.is_empty() {
            return Err(Error::NoMatch {
                filters: format!("`{}`", filters.join("` or `")),
                count,
                example,
            });
        }
        Ok(groups)
    }
}
