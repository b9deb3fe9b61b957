//! The process that holds a notebook's variables and runs its compiled cells.
//!
//! It stands in for evcxr's own runtime, which cannot flush a cell's last partial line, load from a
//! path with a space in it, or tell the kernel when a cell begins.

use super::relay::{BEGIN, END, MARKER_VARIABLE};
use anyhow::{Context, Result};
use libloading::Library;
use std::{ffi::c_void, io, path::Path};

type Cell = extern "C" fn(variables: *mut c_void) -> *mut c_void;

pub fn run_cells(library: &Path) -> Result<()> {
    let marker = std::env::var(MARKER_VARIABLE)?;
    let flush: extern "C" fn() = load(library, "warpbook_flush")?;
    let mut variables = std::ptr::null_mut();
    for line in io::stdin().lines() {
        let line = line?;
        let request = line.strip_prefix("LOAD_AND_RUN ").and_then(|rest| rest.rsplit_once(' '));
        let (path, name) = request.with_context(|| format!("unexpected request {line:?}"))?;
        let cell: Cell = load(Path::new(path), name)?;
        println!("{marker}{BEGIN}");
        variables = cell(variables);
        flush();
        println!("{marker}{END}");
    }
    Ok(())
}

/// The function `name` from the shared object at `path`, which is never unloaded: variables hold
/// pointers into the cell that made them.
fn load<F: Copy>(path: &Path, name: &str) -> Result<F> {
    // SAFETY: the kernel compiled the object, and the function has the signature that callers name.
    unsafe {
        let object = Library::new(path).with_context(|| format!("cannot load {}", path.display()))?;
        Ok(*Box::leak(Box::new(object)).get::<F>(name.as_bytes())?)
    }
}
