fn main() {
    println!("cargo::rerun-if-changed=src/tally.c");
    cc::Build::new().file("src/tally.c").compile("tally");
}
