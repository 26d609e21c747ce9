//! `cc` and `c++`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process;

use anyhow::{Context, Result};

use crate::build::{self, Language};
use crate::error::could_not;
use crate::exit::Exit;

pub const EXAMPLES: &str = "\
Examples:
  cargo racefuzz cc queue.c -o queue      Build a C program, for `exec`
  cargo racefuzz c++ pool.cpp -o pool     The same for C++
  make CC='cargo racefuzz cc'             Build a whole project
  cargo racefuzz cc --sample -O2 queue.c  Build it for the sampler instead";

const SAMPLE: &str = "--sample";

#[derive(clap::Args)]
pub struct Args {
    /// The compiler's arguments
    #[arg(value_name = "ARGS", trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// Becomes the compiler, so that its output, exit status and signals are the command's.
pub fn run(language: Language, Args { mut arguments }: Args) -> Result<Exit> {
    if arguments.iter().any(|word| word == SAMPLE) {
        arguments.retain(|word| word != SAMPLE);
        // There is work left to do after linking, so here only the status can be passed on.
        let status = build::run_for_sampling(language, arguments)?;
        process::exit(status.code().unwrap_or(1));
    }
    let mut compiler = build::instrumented(language, arguments)?;
    Err(compiler.exec()).with_context(could_not("run", compiler.get_program()))
}
