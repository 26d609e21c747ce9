//! `replay`.

mod views;

use racefuzz_campaign::regressions::{Replayed, ReplayedError};
use racefuzz_core::plan::SubjectKind;

use self::views::Views;
use crate::args::Common;
use crate::build::{self, Build, Goal};
use crate::error::Error;
use crate::exit::Exit;
use crate::interrupt;
use crate::printer::Printer;
use crate::subjects::{Image, Subject, fingerprint};
use crate::worker::{Limits, Pool};

const EXAMPLES: &str = "\
Examples:
  cargo racefuzz replay SEED                             Repeat a run, in the build that found it
  cargo racefuzz replay racefuzz-regressions/NAME.yaml   Try a saved failure, in any build
  cargo racefuzz replay SEED --html run.html             Look through the run in a browser
  cargo racefuzz replay SEED -- ./queue                  Repeat a run that `exec` found";

/// Repeat the run of a finding
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The word that the finding's report gave, or its failure file
    #[arg(value_name = "SEED|FILE")]
    word: String,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    views: Views,
    /// The program that `exec` was given, and its arguments
    #[arg(last = true, value_name = "PROGRAM")]
    program: Vec<String>,
}

pub fn run(Args { word, limits, mut common, views, program }: Args) -> Result<Exit, Error> {
    let replayed: Replayed = word.parse().map_err(|error| match error {
        ReplayedError::Seed(cause) => Error::Seed { word, cause },
        ReplayedError::File(cause) => cause.into(),
    })?;
    let seed = replayed.seed();
    // The seed has the arguments, so they may be left out.
    if let [_, given @ ..] = &program[..]
        && let SubjectKind::Bin(arguments) = &seed.subject.kind
        && !given.is_empty()
        && given != arguments
    {
        return Err(Error::OtherArguments(arguments.clone()));
    }
    common.selection.program = program;
    let gdb = views.debugger()?;
    let mut printer = Printer::new(&common, None)?;
    let goal = match seed.subject.kind {
        SubjectKind::Test => Goal::Tests,
        SubjectKind::Bin(_) => Goal::Bins,
        SubjectKind::Example(_) => Goal::Examples,
    };
    let build = build::build(&common.selection, goal)?;
    printer.scope.workspace_folder = build.folder_in_repository();
    let subject = find(&replayed, &build)?;
    let image = Image::load(subject.artifact, &build)?;
    interrupt::catch()?;
    let pool = Pool::new(&subject, &image, limits);
    let test = replayed.run(&subject.target(&image), &mut pool.executor(None));
    printer.test(subject.complete(test.clone(), &image));
    views.print_timelines(&test);
    let exit = Exit::of(&printer.finish()?);
    if let Some(gdb) = gdb {
        views.debug(&gdb, &test, &pool)?;
    }
    Ok(exit)
}

/// The test or program that `replayed` is for.
fn find<'a>(replayed: &Replayed, build: &'a Build) -> Result<Subject<'a>, Error> {
    let seed = replayed.seed();
    let mut failure = match replayed {
        Replayed::Seed(_) => Error::OtherTarget,
        Replayed::File(saved) => Error::OtherSubject {
            file: saved.file.clone(),
            test: saved.failure.test.clone(),
            target: saved.failure.target.clone(),
        },
    };
    for artifact in &build.artifacts {
        let subjects = match &seed.subject.kind {
            SubjectKind::Test => Subject::tests(artifact)?,
            SubjectKind::Bin(arguments) | SubjectKind::Example(arguments) => {
                vec![Subject::program(artifact, arguments.clone())]
            }
        };
        let fingerprint = fingerprint(artifact)?;
        for subject in subjects {
            match (replayed, subject.in_seeds(fingerprint)) {
                (Replayed::File(saved), _) if subject.has(saved) => return Ok(subject),
                (Replayed::Seed(_), named) if named == seed.subject => return Ok(subject),
                (Replayed::Seed(_), named) if named.name == seed.subject.name => {
                    failure = Error::OtherBuild(subject.name)
                }
                _ => {}
            }
        }
    }
    Err(failure)
}
