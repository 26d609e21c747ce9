//! `test`.

use anyhow::Result;
use racefuzz_report::text;

use crate::build::{self, Selection};
use crate::exit::Exit;
use crate::fuzz::{self, Options, Purpose};
use crate::output::{say, status};
use crate::subjects::{Filter, SubjectSpec};

const EXAMPLES: &str = "\
Examples:
  cargo racefuzz test                                  Fuzz every test for a few seconds
  cargo racefuzz test pool --time 1m                   Fuzz those with `pool` in their names for longer
  cargo racefuzz test --html report.html               Get a page with a timeline of each finding
  cargo racefuzz test --total-time 10m --junit j.xml   Share ten minutes out among all, as in CI";

/// Fuzz a crate's tests
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    /// List the tests, and fuzz none
    #[arg(long)]
    list: bool,
    /// `cargo test`'s flags that change nothing here, so that a CI line can keep them
    #[arg(long, hide = true, action = clap::ArgAction::Count, aliases = ["nocapture", "no-capture", "show-output"])]
    no_fail_fast: u8,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(Args { filter, list, options, selection, .. }: Args) -> Result<Exit> {
    let spec = SubjectSpec::Tests(filter);
    if list {
        return print_list(&spec, &selection);
    }
    fuzz::run(&spec, &selection, &options, &Purpose::FindBugs)
}

/// Prints names as libtest does, and their targets as cargo does.
fn print_list(spec: &SubjectSpec, selection: &Selection) -> Result<Exit> {
    let build = build::build(selection, spec.goal(), &|name| spec.admits_doctest(name))?;
    let mut announced = None;
    for test in spec.in_shard(spec.select(&build)?.iter().flatten()) {
        if announced.replace(&test.artifact.executable) != Some(&test.artifact.executable) {
            status("Listing", &test.artifact.target);
        }
        say(format_args!("{}: test", text::printable(&test.name)));
    }
    Ok(Exit::Done)
}
