//! A build script that writes down what cargo tells it of the compiler.
//!
//! It is no module: the command puts it in a package of its own, for cargo to compile.

fn main() {
    let names = ["RUSTC", "RUSTC_WRAPPER", "CARGO_ENCODED_RUSTFLAGS"];
    let values = names.map(|name| std::env::var(name).unwrap_or_default());
    std::fs::write("told", values.join("\0")).unwrap();
    // Cargo runs a script that has failed again each time, and compiles nothing after it.
    std::process::exit(1);
}
