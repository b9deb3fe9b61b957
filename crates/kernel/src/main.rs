//! The `warpbook-kernel` command: a Jupyter kernel over evcxr, its set-up, and a notebook runner.
//!
//! [`setup`] builds what a kernel needs. A [`session::Session`] evaluates cells. [`server`] puts a
//! session behind the Jupyter protocol, and [`run`] drives one through a notebook file.

mod files;
mod init;
mod notebook;
mod run;
mod server;
mod session;
mod setup;

use anyhow::Result;
use clap::{Parser, Subcommand};
use std::{ffi::OsString, path::PathBuf, process::ExitCode};

const EXAMPLES: &str = "Examples:
  warpbook-kernel lab --no-browser
  warpbook-kernel run 01-tour.ipynb --out executed
  warpbook-kernel init class --student";

/// A Jupyter kernel for Rust with the warpbook library ready to use.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Set up whatever is missing, then open JupyterLab on the notebooks
    Lab {
        /// The folder to open [default: the project's notebooks]
        #[arg(long)]
        dir: Option<PathBuf>,
        /// Passed on to JupyterLab, such as --no-browser or --port=8890
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        jupyter_args: Vec<OsString>,
    },
    /// Execute notebooks without Python and store their outputs
    Run(run::Options),
    /// Build the library and register the kernelspec `warpbook`
    Install,
    /// Build once for every user of this machine, in a folder that they can read
    Share {
        /// Such as /opt/warpbook
        dir: PathBuf,
    },
    /// Write the notebooks to a folder, with or without their solutions
    Init(init::Options),
    /// Remove the kernelspec and the builds; downloaded data stays
    Uninstall,
    /// Name anything that is missing, and its fix
    Doctor,
    /// Serve one Jupyter client (the kernelspec runs this)
    #[command(hide = true)]
    Serve { connection_file: PathBuf },
    #[command(hide = true)]
    Relay { library: PathBuf, listening: PathBuf },
    #[command(hide = true)]
    Runtime { library: PathBuf },
}

fn main() -> ExitCode {
    // evcxr's `:cache` runs this binary as a rustc wrapper.
    if std::env::var_os("EVCXR_RUSTC_WRAPPER").is_some() {
        evcxr::runtime_hook();
    }
    let command = Cli::parse().command;
    // SAFETY: no other thread has started.
    unsafe { setup::toolchain::clean_environment() };
    match dispatch(command) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(command: Command) -> Result<ExitCode> {
    // SAFETY: each arm calls this first, before any other thread starts.
    let build_dir = || unsafe { session::BuildDir::claim() };
    match command {
        Command::Lab { dir, jupyter_args } => {
            setup::lab(&dir.map_or_else(init::project_notebooks, Ok)?, &jupyter_args)?
        }
        Command::Run(options) => run::run(&build_dir()?, &options)?,
        Command::Install => setup::install()?,
        Command::Share { dir } => {
            // SAFETY: no other thread has started.
            unsafe { std::env::set_var("WARPBOOK_HOME", std::path::absolute(dir)?) };
            setup::share::share()?
        }
        Command::Init(options) => init::init(&options)?,
        Command::Uninstall => setup::uninstall()?,
        Command::Doctor => setup::doctor::doctor()?,
        Command::Serve { connection_file } => server::serve(build_dir()?, &connection_file)?,
        Command::Relay { library, listening } => return session::relay::relay(&library, &listening),
        Command::Runtime { library } => session::runtime::run_cells(&library)?,
    }
    Ok(ExitCode::SUCCESS)
}
