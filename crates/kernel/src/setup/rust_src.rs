//! The standard library's source, from which rust-analyzer infers the types of a cell's variables.

use super::{
    Report, call, step,
    toolchain::{Toolchain, user_setting},
};
use crate::files;
use anyhow::{Context, Result};
use std::{
    path::PathBuf,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

const LIBRARY: &str = "lib/rustlib/src/rust/library";
/// rustup waits for ever where its server cannot be reached.
const RUSTUP_LIMIT: Duration = Duration::from_secs(45);

pub const FIX: &str = "run `rustup component add rust-src`, or install your distribution's rust-src \
    package, or point RUST_SRC_PATH at the `library` folder of Rust's source";

fn private_prefix(toolchain: &Toolchain) -> Result<PathBuf> {
    Ok(files::kernel_home()?.join(format!("rust-src-{}", toolchain.release)))
}

pub fn find(toolchain: &Toolchain) -> Option<PathBuf> {
    let candidates = [
        user_setting("RUST_SRC_PATH").map(PathBuf::from),
        Some(toolchain.sysroot.join(LIBRARY)),
        private_prefix(toolchain).ok().map(|prefix| prefix.join(LIBRARY)),
    ];
    candidates.into_iter().flatten().find(|dir| dir.join("core/src/lib.rs").exists())
}

pub fn ensure(toolchain: &Toolchain, report: Report) -> Result<PathBuf> {
    let _lock = files::lock("rust-src")?;
    if let Some(dir) = find(toolchain) {
        return Ok(dir);
    }
    step(report, "installing rust-src", "under a minute", || {
        if !from_rustup() {
            report("rustup could not supply rust-src; trying conda-forge");
            if let Err(error) = from_conda(toolchain) {
                report(&format!("{error:#}"));
            }
        }
        find(toolchain).with_context(|| format!("rust-src is missing; {FIX}"))
    })
}

fn from_rustup() -> bool {
    let mut rustup = Command::new("rustup");
    rustup.args(["component", "add", "rust-src"]).stdin(Stdio::null()).stderr(Stdio::null());
    let Ok(mut child) = rustup.spawn() else { return false };
    let deadline = Instant::now() + RUSTUP_LIMIT;
    while Instant::now() < deadline && matches!(child.try_wait(), Ok(None)) {
        thread::sleep(Duration::from_millis(100));
    }
    let _ = child.kill();
    child.wait().is_ok_and(|status| status.success())
}

fn from_conda(toolchain: &Toolchain) -> Result<()> {
    let conda = ["micromamba", "mamba", "conda"].into_iter().find_map(|name| which::which(name).ok());
    call(
        Command::new(conda.context("none of micromamba, mamba and conda is installed")?)
            .args(["create", "--yes", "--quiet", "--no-deps", "--override-channels"])
            .args(["--channel", "conda-forge", "--prefix"])
            .arg(private_prefix(toolchain)?)
            .arg(format!("rust-src={}", toolchain.release)),
    )?;
    Ok(())
}
