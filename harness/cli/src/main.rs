//! The `cargo racefuzz` command.

mod build;
mod symbols;

fn main() {}
