fn main() {
    println!("cargo::rustc-env=SEEN_FROM_SCRIPT=yes");
    println!("cargo::rerun-if-changed=build.rs");
}
