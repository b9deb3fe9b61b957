//! `warpbook-kernel doctor`: what is in place, what is missing, and the fix.

use super::{jupyter, kernelspec, library::Library, rust_src, share, source::Source, toolchain::Toolchain};
use crate::files;
use anyhow::{Result, ensure};
use std::path::PathBuf;

const INSTALL: &str = "run `cargo lab` or `warpbook-kernel install`";

pub fn doctor() -> Result<()> {
    let mut missing = 0;
    let mut check = |name: &str, found: Option<String>, fix: &str| match found {
        Some(detail) => println!("ok       {name}: {detail}"),
        None => {
            missing += 1;
            println!("MISSING  {name}: {fix}");
        }
    };
    let shown = |path: Option<PathBuf>| path.map(|path| path.display().to_string());

    let toolchain = Toolchain::find().ok();
    let release = toolchain.as_ref().map(|toolchain| toolchain.release.clone());
    check("rustc", release, "install Rust from https://rustup.rs");
    check("cargo", shown(which::which("cargo").ok()), "install Rust from https://rustup.rs");
    check("C compiler", shown(which::which("cc").ok()), "install gcc or clang (Debian: build-essential)");
    let writable = files::lock("doctor").and_then(|_| files::home()).ok();
    check("cache folder", shown(writable), "set WARPBOOK_HOME to a folder you can write to");
    if let Some(library) = share::library() {
        let fix = library.as_ref().err().map(ToString::to_string).unwrap_or_default();
        check("the class's build", shown(library.ok()), &fix);
    } else if let Some(toolchain) = &toolchain {
        let shared_std = toolchain.has_shared_std().then(|| toolchain.host.clone());
        check("shared std", shared_std, "this Rust has no shared libstd; use one from https://rustup.rs");
        check("rust-src", shown(rust_src::find(toolchain)), &format!("{INSTALL}; or {}", rust_src::FIX));
        let built =
            Source::find().ok().filter(|source| Library::is_built(source, toolchain).unwrap_or(false));
        check(
            "library build",
            built.map(|source| format!("up to date with {}", source.root.display())),
            INSTALL,
        );
    }
    if share::library().is_none() {
        check("kernelspec", shown(kernelspec::find()), INSTALL);
        check(
            "JupyterLab",
            shown(jupyter::find()),
            "run `cargo lab` or `warpbook-kernel lab`, which install it",
        );
    }
    ensure!(missing == 0, "{missing} of the checks above failed");
    Ok(())
}
