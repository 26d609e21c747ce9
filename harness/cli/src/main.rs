//! The `cargo racefuzz` command.

fn main() {}
