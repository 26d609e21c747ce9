//! Tells dependents where this source is, so that `cargo-racefuzz` can build its runtime from it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=source={}", env!("CARGO_MANIFEST_DIR"));
}
