fn main() {
    build_support::link_modules();
}
