//! `completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use crate::exit::Exit;
use crate::output;

const EXAMPLES: &str = "\
Examples:
  cargo racefuzz completions bash > ~/.local/share/bash-completion/completions/cargo-racefuzz
  cargo racefuzz completions zsh > ~/.zfunc/_cargo-racefuzz
  cargo racefuzz completions fish > ~/.config/fish/completions/cargo-racefuzz.fish";

/// Print a script that completes `cargo-racefuzz` in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell that will read it
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(Args { shell }: Args) -> Exit {
    // The generator panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cargo-racefuzz", &mut script);
    // In some names of the script for bash, the generator takes our hyphen to start a subcommand.
    let script =
        String::from_utf8_lossy(&script).replace("cargo__subcmd__racefuzz", "cargo__racefuzz");
    output::say(script.trim_end());
    Exit::Done
}
