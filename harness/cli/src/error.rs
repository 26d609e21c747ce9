//! Why a command could not do its job.

use std::io;
use std::path::PathBuf;

use racefuzz_campaign::regressions::StoreError;
use racefuzz_core::plan::SeedError;

use crate::{build, symbols};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Debugger(#[from] crate::worker::debugger::Error),
    #[error(transparent)]
    Build(#[from] build::Error),
    #[error(transparent)]
    Symbols(#[from] symbols::Error),
    #[error("cannot list the tests of {target}: {cause}")]
    List { target: String, cause: String },
    #[error("RUST_TEST_THREADS is `{0}`, and must be a whole number from 1")]
    TestThreads(String),
    #[error("the selected targets have no tests")]
    NoTests,
    #[error("no test matches {filters}; there are {count}, such as `{example}`")]
    NoMatch { filters: String, count: usize, example: String },
    #[error(
        "{count} tests match, and a trace is of one; choose it by a longer filter, with `--exact` \
         or by its target:{names}"
    )]
    SeveralTests { count: usize, names: String },
    #[error("cannot record `{name}`: {cause}")]
    Record { name: String, cause: String },
    #[error("`--branches` needs a build of its own, so it works only for what cargo builds")]
    BranchesOfPrebuilt,
    #[error("`{word}` is not a seed: {cause}")]
    Seed { word: String, cause: SeedError },
    #[error(
        "this seed is from another build of `{0}`; replay it with the same source, dependencies, \
         features, toolchain and racefuzz, or search again"
    )]
    OtherBuild(String),
    #[error(
        "this seed is from another build: none of the selected targets has its test or program; \
         pass the same selection flags as to the command that found it"
    )]
    OtherTarget,
    #[error("this seed is from a run with other arguments: {0:?}")]
    OtherArguments(Vec<String>),
    #[error(transparent)]
    FailureFile(#[from] StoreError),
    #[error("{0}\nmend or delete that file, or search with `--no-regressions`")]
    Regressions(StoreError),
    #[error(
        "`{file}` is for `{test}` in {target}, which is not among the selected targets; if it is \
         still there, pass the flags that select it"
    )]
    OtherSubject { file: String, test: String, target: String },
    #[error("cannot read `{}`: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write `{}`: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("`{}` is named for two results; give each a file of its own", .0.display())]
    Shared(PathBuf),
    #[error("`{}` is read, and would be replaced by the result; give that another name", .0.display())]
    Overwrite(PathBuf),
    #[error("`{}`: {cause}", path.display())]
    Invalid { path: PathBuf, cause: String },
    #[error("cannot start a thread: {0}")]
    Threads(io::Error),
    #[error("cannot catch Ctrl-C: {0}")]
    Signals(io::Error),
}
