//! The commands. Each is a file with an `Args` and a `run`.

mod merge;
mod replay;
mod run;
mod test;

use clap::Subcommand;

use crate::error::Error;
use crate::exit::Exit;

#[derive(Subcommand)]
pub enum Command {
    Test(test::Args),
    Run(run::Args),
    Replay(replay::Args),
    Merge(merge::Args),
}

impl Command {
    pub fn run(self) -> Result<Exit, Error> {
        match self {
            Self::Test(args) => test::run(args),
            Self::Run(args) => run::run(args),
            Self::Replay(args) => replay::run(args),
            Self::Merge(args) => merge::run(args),
        }
    }
}
