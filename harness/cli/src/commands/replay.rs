//! `replay`.

mod views;

use racefuzz::campaign;
use racefuzz::plan::{Seed, SubjectKind};
use racefuzz::report::TestReport;

use self::views::Views;
use crate::args::Common;
use crate::build::{self, Build, Goal};
use crate::error::Error;
use crate::exit::Exit;
use crate::interrupt;
use crate::printer::Printer;
use crate::subjects::{Image, Subject, fingerprint};
use crate::worker::{Limits, Pool};

/// Repeat the run of a finding
#[derive(clap::Args)]
pub struct Args {
    /// The word that the finding's report gave
    #[arg(value_name = "SEED")]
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
    let seed: Seed = word.parse().map_err(|cause| Error::Seed { word, cause })?;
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
    let subject = find(&seed, &build)?;
    let image = Image::load(subject.artifact, &build)?;
    interrupt::catch()?;
    let pool = Pool::new(&subject, &image, limits);
    let test = campaign::replay(&subject.target(&image), &seed, &mut pool.executor(None));
    printer.test(TestReport { target: subject.artifact.target.clone(), ..test.clone() });
    views.print_timelines(&test);
    let exit = Exit::of(&printer.finish()?);
    if let Some(gdb) = gdb {
        views.debug(&gdb, &test, &pool)?;
    }
    Ok(exit)
}

/// The test or program that `seed` is for.
fn find<'a>(seed: &Seed, build: &'a Build) -> Result<Subject<'a>, Error> {
    let mut failure = Error::OtherTarget;
    for artifact in &build.artifacts {
        let subjects = match &seed.subject.kind {
            SubjectKind::Test => Subject::tests(artifact)?,
            SubjectKind::Bin(arguments) | SubjectKind::Example(arguments) => {
                vec![Subject::program(artifact, arguments.clone())]
            }
        };
        let fingerprint = fingerprint(artifact)?;
        for subject in subjects {
            match subject.in_seeds(fingerprint) {
                named if named == seed.subject => return Ok(subject),
                named if named.name == seed.subject.name => {
                    failure = Error::OtherBuild(subject.name)
                }
                _ => {}
            }
        }
    }
    Err(failure)
}
