//! Single messages. Results go to standard output, and all else to standard error.

use std::fmt::Display;
use std::io::Write;

use clap::builder::styling::AnsiColor;
use racefuzz_report::text::printable;

/// Says why the command could not do its job.
pub fn error(error: &anyhow::Error) {
    anstream::eprintln!("{}", labelled("error", AnsiColor::BrightRed, &format!("{error:#}")));
}

/// Prints a warning that belongs to no report.
pub fn warn(warning: &str) {
    anstream::eprintln!("{}", labelled("warning", AnsiColor::Yellow, warning));
}

/// Prints a line of progress that lines up with cargo's.
pub fn status(verb: &str, message: &str) {
    let style = AnsiColor::BrightGreen.on_default().bold();
    anstream::eprintln!("{style}{verb:>12}{style:#} {message}");
}

/// Prints a result. A closed pipe is no error, since the files and the exit status still matter.
pub fn say(text: impl Display) {
    let _ = writeln!(anstream::stdout(), "{text}");
}

/// `label: message`, in the style of rustc.
pub fn labelled(label: &str, colour: AnsiColor, message: &str) -> String {
    let style = colour.on_default().bold();
    format!("{style}{label}{style:#}: {}", printable(message))
}

/// `1 test` or `2 tests`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
