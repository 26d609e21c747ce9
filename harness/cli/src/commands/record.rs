//! `record`.

use std::hash::{BuildHasher, RandomState};

use racefuzz_analysis::analyses::Predictor;
use racefuzz_campaign::{Bounds, Budget, Settings};
use racefuzz_report::text::printable;

use super::convert::Destination;
use crate::build::{self, Build, Goal, Pipeline, Selection};
use crate::error::Error;
use crate::exit::Exit;
use crate::inputs::Project;
use crate::subjects::{Image, Subject};
use crate::wanted::{Filter, Wanted};
use crate::worker::{Limits, Pool};
use crate::{fuzz, interrupt, printer};

/// How many names an error lists when several tests match.
const NAMES_LISTED: usize = 10;

const EXAMPLES: &str = "\
Examples:
  cargo racefuzz record pool::returns -o run.rft   Record one run of a test
  cargo racefuzz record -o run.rft -- ./queue 4    Or of a program built with `cc`";

/// Save the trace of one run, for `predict`
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Record the one test whose name contains this
    #[arg(value_name = "FILTER", conflicts_with = "program")]
    filter: Option<String>,
    /// Take the filter as a whole name
    #[arg(long, requires = "filter")]
    exact: bool,
    #[command(flatten)]
    destination: Destination,
    /// Record the first run of the campaign with this seed [default: fresh, and printed]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Record branches too, so that more can be predicted. It takes a build of its own
    #[arg(long)]
    branches: bool,
    /// Cut the run short after this many steps [default: 100000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_steps: Option<u64>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    selection: Selection,
    /// The arguments of a --bin or --example. Otherwise a program built with `cc` or `c++`, and its
    /// arguments
    #[arg(last = true, value_name = "PROGRAM")]
    program: Vec<String>,
}

pub fn run(mut args: Args) -> Result<Exit, Error> {
    let file = args.destination.open()?;
    let (goal, wanted) = args.choose()?;
    let pipeline = if args.branches { Pipeline::Branches } else { Pipeline::Ordinary };
    let build = build::build_with(pipeline, &args.selection, goal)?;
    let subject = only_subject(&wanted, &build)?;
    let image = Image::load(subject.artifact, &build)?;

    let mut chosen = Project::read(&build.workspace_root)?.overrides(&subject.name);
    chosen.max_steps = args.max_steps.or(chosen.max_steps);
    let seed = args.seed.unwrap_or_else(|| RandomState::new().hash_one(()) >> 32);
    let settings = Settings {
        seed,
        budget: Budget { runs: Some(1), time: None },
        strategy: chosen.strategy.unwrap_or_default(),
        verifies: false,
        bounds: Bounds::new(None, Bounds::USUAL_LOOPS, false),
        solver: Default::default(),
        predictor: Predictor::Hybrid,
        config: fuzz::world(&chosen),
        keep_going: false,
        given: None,
        saved: &[],
        is_suppressed: &|_| false,
    };
    interrupt::catch()?;
    let pool = Pool::new(&subject, &image, args.limits);
    let recording =
        racefuzz_campaign::record(&subject.target(&image), &settings, &mut pool.executor(None))
            .map_err(|cause| Error::Record {
                name: subject.name.clone(),
                cause: cause.to_string(),
            })?;

    args.destination.write(&file, &recording, recording.summary.clone())?;
    printer::say(format_args!(
        "recorded {} events of `{}` with seed {seed} in `{}`",
        recording.events().len(),
        printable(&subject.name),
        args.destination.output.display(),
    ));
    Ok(Exit::Done)
}

impl Args {
    /// What to build and record. A filter always means a test, also one in a binary.
    fn choose(&mut self) -> Result<(Goal, Wanted), Error> {
        let names_a_program = !(self.selection.bin.is_empty() && self.selection.example.is_empty());
        let words = std::mem::take(&mut self.program);
        let arguments = match (self.filter.take(), words.split_first()) {
            (None, _) if names_a_program => words,
            (None, Some(_)) if self.branches => return Err(Error::BranchesOfPrebuilt),
            (None, Some((_, arguments))) => {
                self.selection.program.clone_from(&words);
                arguments.to_vec()
            }
            (filter, _) => {
                let (filters, exact) = (Vec::from_iter(filter), self.exact);
                let filter = Filter { filters, exact, ..Filter::default() };
                return Ok((Goal::Tests, Wanted::Tests(filter)));
            }
        };
        Ok((Goal::Program, Wanted::Program { arguments }))
    }
}

fn only_subject<'a>(wanted: &Wanted, build: &'a Build) -> Result<Subject<'a>, Error> {
    let subjects: Vec<_> = wanted.select(build)?.into_iter().flatten().collect();
    <[_; 1]>::try_from(subjects).map(|[subject]| subject).map_err(|subjects| {
        let line = |test: &Subject<'_>| {
            format!("\n  {} in {}", printable(&test.name), test.artifact.target)
        };
        let mut names: String = subjects.iter().take(NAMES_LISTED).map(line).collect();
        if subjects.len() > NAMES_LISTED {
            names += &format!("\n  and {} more", subjects.len() - NAMES_LISTED);
        }
        Error::SeveralTests { count: subjects.len(), names }
    })
}
