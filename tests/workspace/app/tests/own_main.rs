fn main() {
    app::lose_an_update();
}
