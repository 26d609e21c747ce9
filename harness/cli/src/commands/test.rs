//! `test`.

use racefuzz_report::{Shard, text};

use crate::args::{Common, Fuzzing, Steering};
use crate::build::{self, Goal};
use crate::error::Error;
use crate::exit::Exit;
use crate::fuzz::{self, Mission};
use crate::printer;
use crate::wanted::{Filter, Wanted};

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
    fuzzing: Fuzzing,
    #[command(flatten)]
    steering: Steering,
    #[command(flatten)]
    common: Common,
}

pub fn run(Args { filter, list, fuzzing, steering, common, .. }: Args) -> Result<Exit, Error> {
    let wanted = Wanted::Tests(filter);
    if list {
        return print_list(&wanted, &common);
    }
    Ok(Exit::of(&fuzz::run(wanted, Mission::search(steering), &fuzzing, &common)?))
}

/// Prints names as libtest does, and their targets as cargo does.
fn print_list(wanted: &Wanted, common: &Common) -> Result<Exit, Error> {
    let build = build::build(&common.selection, Goal::Tests)?;
    let (groups, shard) = (wanted.select(&build)?, wanted.shard().unwrap_or(Shard::WHOLE));
    let mut announced = None;
    for (_, test) in groups.iter().flatten().enumerate().filter(|&(place, _)| shard.has(place)) {
        if announced.replace(&test.artifact.executable) != Some(&test.artifact.executable) {
            build::status("Listing", &test.artifact.target);
        }
        printer::say(format_args!("{}: test", text::printable(&test.name)));
    }
    Ok(Exit::Done)
}
