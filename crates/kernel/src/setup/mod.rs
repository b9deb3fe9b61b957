//! Everything a kernel needs before it starts. Each step does nothing if its result is in place.

pub mod analysis;
pub mod doctor;
pub mod extra;
mod jupyter;
pub mod kernelspec;
pub mod library;
mod outline;
mod rust_src;
pub mod share;
pub mod source;
pub mod toolchain;
mod tree;

use crate::files;
use anyhow::{Context, Result, bail};
use library::Library;
use source::Source;
use std::{ffi::OsString, fs, os::unix::process::CommandExt, path::Path, process::Command, time::Instant};
use toolchain::Toolchain;

/// Receives a line for the user when a slow step starts or ends.
pub type Report<'a> = &'a dyn Fn(&str);

pub fn to_terminal(line: &str) {
    eprintln!("warpbook: {line}");
}

/// Runs a slow step, saying what it is, how long it should take and how long it took.
fn step<T>(report: Report, what: &str, estimate: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    report(&format!("{what} ({estimate})"));
    let start = Instant::now();
    let result = work()?;
    report(&format!("{what}: done in {} s", start.elapsed().as_secs()));
    Ok(result)
}

/// Runs `command` with its messages on the terminal, and fails if it does.
fn call(command: &mut Command) -> Result<Vec<u8>> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command
        .stderr(std::process::Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {name}"))?;
    if !output.status.success() {
        bail!("{name} failed ({}); its messages are on the terminal", output.status);
    }
    Ok(output.stdout)
}

/// The warm build: all that evaluating a cell needs.
pub fn prepare(report: Report) -> Result<Library> {
    match share::library() {
        Some(dir) => Library::open(dir?),
        None => Library::ensure(&Source::find()?, &Toolchain::find()?, report),
    }
}

pub fn install() -> Result<()> {
    prepare(&to_terminal)?;
    let spec = kernelspec::install(&kernelspec::data_dir()?, "WARPBOOK_HOME")?;
    to_terminal(&format!("the kernel is ready; its kernelspec is in {}", spec.display()));
    Ok(())
}

pub fn uninstall() -> Result<()> {
    for dir in [kernelspec::dir()?, files::kernel_home_as_named()?] {
        if dir.exists() {
            fs::remove_dir_all(&dir).with_context(|| format!("cannot remove {}", dir.display()))?;
            to_terminal(&format!("removed {}", dir.display()));
        }
    }
    Ok(())
}

pub fn lab(dir: &Path, jupyter_args: &[OsString]) -> Result<()> {
    // First, so that a missing Python shows before the long build and not after it.
    let jupyter = jupyter::ensure(&to_terminal)?;
    install()?;

    to_terminal(&format!("opening JupyterLab on {}; Ctrl-C stops it", dir.display()));
    let error = jupyter::command(&jupyter, dir)?.args(jupyter_args).exec();
    Err(error).with_context(|| format!("cannot run {}", jupyter.display()))
}
