//! Links each module crate that `Cargo.toml` lists.

fn main() {
    build_support::link_modules();
}
