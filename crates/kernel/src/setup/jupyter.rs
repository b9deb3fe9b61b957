//! Finding, installing and starting JupyterLab.

use super::{Report, call, kernelspec, step};
use crate::files;
use anyhow::{Context, Result, ensure};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

const REQUIREMENT: &str = "jupyterlab>=4.2,<5";

fn private_env() -> Result<PathBuf> {
    Ok(files::kernel_home()?.join("jupyter"))
}

/// The user's own JupyterLab if it runs, otherwise the private one if its installation finished.
pub fn find() -> Option<PathBuf> {
    let runs = |program: &PathBuf| {
        Command::new(program).arg("--version").output().is_ok_and(|out| out.status.success())
    };
    let private = private_env().ok().filter(|env| env.join("installed").exists());
    let candidates = [which::which("jupyter-lab").ok(), private.map(|env| env.join("bin/jupyter-lab"))];
    candidates.into_iter().flatten().find(runs)
}

pub fn ensure(report: Report) -> Result<PathBuf> {
    let _lock = files::lock("jupyter")?;
    if let Some(program) = find() {
        return Ok(program);
    }
    let env = private_env()?;
    step(report, "installing JupyterLab into a private environment", "about a minute", || {
        let _ = fs::remove_dir_all(&env);
        call(Command::new("python3").args(["-m", "venv"]).arg(&env)).context(
            "JupyterLab needs Python 3.9 or later with its venv module (on Debian and Ubuntu: \
             apt install python3-venv); `warpbook-kernel run` needs neither",
        )?;
        call(Command::new(env.join("bin/python")).args(["-m", "pip", "install", "--quiet", REQUIREMENT]))
            .context("pip could not install JupyterLab; check the network, or put your own on PATH")?;
        files::write(&env.join("installed"), REQUIREMENT)
    })?;
    Ok(env.join("bin/jupyter-lab"))
}

/// JupyterLab on `dir`, listening on loopback behind a token.
pub fn command(program: &Path, dir: &Path) -> Result<Command> {
    ensure!(dir.is_dir(), "{} is not a folder; create it, or name another with --dir", dir.display());
    let mut command = Command::new(program);
    command.current_dir(dir).args(["--ip=127.0.0.1", "--ServerApp.root_dir=."]);
    command.arg(format!("--MappingKernelManager.default_kernel_name={}", kernelspec::NAME));
    // Jupyter makes a token of its own and prints the link. An empty variable would turn that off.
    if env::var_os("JUPYTER_TOKEN").is_some_and(|token| token.is_empty()) {
        command.env_remove("JUPYTER_TOKEN");
    }
    // SAFETY: geteuid has no preconditions.
    if unsafe { libc::geteuid() } == 0 {
        command.arg("--allow-root");
    }
    Ok(command)
}
