fn main() {
    if cfg!(feature = "other") {
        println!("the other build");
    }
    app::lose_an_update();
}
