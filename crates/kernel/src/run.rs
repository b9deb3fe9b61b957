//! `warpbook-kernel run`: executes notebooks and decides where their outputs may be stored.

use crate::{
    files,
    init::project_notebooks,
    notebook::{self, Notebook},
    server::STACK_BYTES,
    session::{BuildDir, Session},
    setup::to_terminal,
};
use anyhow::{Context, Result, anyhow, ensure};
use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf, absolute},
    thread,
    time::Instant,
};

#[derive(clap::Args)]
pub struct Options {
    /// Notebooks, or folders of them [default: the project's notebooks]
    notebooks: Vec<PathBuf>,
    /// Write the executed notebooks here, under the same names, and not in place
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Fail rather than fall back on simulated data
    #[arg(long)]
    require_measured: bool,
}

pub fn run(build_dir: &BuildDir, options: &Options) -> Result<()> {
    if options.require_measured {
        // SAFETY: no other thread has started.
        unsafe { env::set_var("WARPBOOK_REQUIRE_MEASURED", "1") };
    }
    let paths = find_notebooks(&options.notebooks)?;
    let out = options.out.as_deref().map(absolute).transpose()?;
    let names: BTreeSet<_> = paths.iter().map(|path| path.file_name()).collect();
    ensure!(
        out.is_none() || names.len() == paths.len(),
        "two notebooks share a name; give each its own --out"
    );
    let aside = absolute("target/notebooks")?;

    let mut failed = 0;
    for path in &paths {
        let work = || run_one(build_dir, path, out.as_deref(), &aside);
        let result = thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
            worker.join().map_err(|_| anyhow!("the kernel crashed on {}", path.display()))?
        });
        if let Err(error) = result {
            eprintln!("error: {error:#}");
            failed += 1;
        }
    }
    ensure!(failed == 0, "{failed} of {} notebooks failed", paths.len());
    Ok(())
}

fn find_notebooks(named: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let named = if named.is_empty() { vec![project_notebooks()?] } else { named.to_vec() };
    let mut paths = Vec::new();
    for path in named {
        let path = absolute(path)?;
        if path.is_dir() {
            paths.extend(notebook::all_in(&path)?);
        } else {
            paths.push(path);
        }
    }
    Ok(paths)
}

fn run_one(build_dir: &BuildDir, path: &Path, out: Option<&Path>, aside: &Path) -> Result<()> {
    let mut notebook = Notebook::read(path)?;
    let (dir, name) = path.parent().zip(path.file_name()).context("a notebook is a file")?;
    let mut destination = out.unwrap_or(dir).join(name);
    let before = fs::read(&destination).ok();
    to_terminal(&format!("running {}", path.display()));
    let start = Instant::now();
    env::set_current_dir(dir)?;
    let mut session = Session::start(build_dir, Default::default(), &to_terminal)?;
    let result = notebook.execute(|code, frontend| session.execute(code, frontend));

    if let Some(reason) = notebook.skipped() {
        to_terminal(&format!("{}: {reason}", path.display()));
    }
    let reason_to_keep = if result.is_err() && before.is_some() {
        Some("a cell failed")
    } else if fs::read(&destination).ok() != before {
        Some("it was edited during the run")
    } else if Notebook::read(&destination).is_ok_and(|old| notebook.loses_measurements_of(&old)) {
        Some("it shows measured data, and this run was simulated or skipped")
    } else {
        None
    };
    if let Some(reason) = reason_to_keep {
        to_terminal(&format!("left {} as it is: {reason}", destination.display()));
        destination = aside.join(name);
    }
    files::write(&destination, notebook.into_bytes()?)?;
    to_terminal(&format!("wrote {} after {} s", destination.display(), start.elapsed().as_secs()));
    result.map_err(|(cell, failure)| anyhow!("{}, cell {cell}: {failure}", path.display()))
}
