//! Tells dependents where this source is, so that `cargo-racefuzz` can build its runtime from it.

fn main() {
    let source = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets it");
    // An absolute path, so that a checkout that has moved with its target folder is noticed.
    println!("cargo::rerun-if-changed={source}/build.rs");
    println!("cargo::metadata=source={source}");
}
