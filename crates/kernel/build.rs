//! Packs the workspace into the binary, so that an installed kernel needs no checkout.

use std::{env, fs, io, path::PathBuf};

#[path = "src/setup/tree.rs"]
mod tree;

const PACKED: [&str; 6] = ["Cargo.toml", "Cargo.lock", "crates", "data", "notebooks", "src"];

fn main() -> io::Result<()> {
    let var = |name| PathBuf::from(env::var_os(name).expect("cargo sets this variable"));
    let root = var("CARGO_MANIFEST_DIR").join("../..");

    // A debug build reads the checkout itself, so an edit there need not relink the kernel.
    println!("cargo::rerun-if-changed=build.rs");
    // Set in .cargo/config.toml. Cargo would not otherwise notice that the checkout has moved.
    println!("cargo::rerun-if-env-changed=WARPBOOK_CHECKOUT");
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        for entry in PACKED {
            println!("cargo::rerun-if-changed={}", root.join(entry).display());
        }
    }
    fs::write(var("OUT_DIR").join("workspace.pack"), tree::pack(&root, &PACKED)?)
}
