//! The `cargo racefuzz` command.

mod symbols;

fn main() {}
