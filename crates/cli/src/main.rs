//! The `warpbook` command: parses arguments, calls the library, prints.

mod advise;
mod audit;
mod device;
mod examples;
mod fit;
mod gemm;
mod input;
mod measure;
mod occupancy;
mod predict;
mod rank;
mod report;
mod roofline;
mod transfer;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use std::{
    env,
    error::Error,
    ffi::OsString,
    io::{self, Write},
    path::Path,
    process::{self, ExitCode},
};
use warpbook::{Table, datasets, table::Format};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Model GPU kernel performance.
#[derive(Parser)]
#[command(name = "warpbook", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Open JupyterLab on the notebooks (runs `warpbook-kernel lab`)
    #[command(disable_help_flag = true)]
    Lab {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Write the notebooks to a folder (runs `warpbook-kernel init`)
    #[command(disable_help_flag = true)]
    Init {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Reproduce published studies, and write their tables and figures
    Report(report::Options),
    /// List or fetch the public data sets
    #[command(subcommand)]
    Data(Data),
    /// Print a profiler's or tuner's output, or any table, with standard names and units
    Import(input::Options),
    /// Find the rows of a timing table that cannot be true
    Audit(audit::Options),
    /// Fit a model to a table, and print held-out scores and importances
    Fit(fit::Options),
    /// Add a saved model's predictions to a table
    Predict(predict::Options),
    /// List the catalogue, or one device's figures with their sources
    Devices {
        /// A name in the catalogue, or a TOML file
        name: Option<String>,
        #[command(flatten)]
        output: Output,
    },
    /// How many blocks an SM holds, and what limits them
    Occupancy(occupancy::Options),
    /// Place kernels on a device's roofline
    Roofline(roofline::Options),
    /// Predict matrix products and convolutions from hardware figures
    #[command(subcommand)]
    Gemm(gemm::Command),
    /// Predict kernels' times on another GPU, with intervals
    Transfer(transfer::Options),
    /// Predict a vector operation's speedup over one CPU thread, with an interval
    Speedup(transfer::Speedup),
    /// Rank a tuner's candidates, and prune its search
    #[command(subcommand)]
    Rank(rank::Command),
    /// Choose a CUDA or HIP kernel's block and grid from its source
    Advise(Box<advise::Options>),
    /// Time kernels on this machine's GPU or CPU
    #[command(subcommand)]
    Measure(measure::Command),
    /// Print a script that completes these commands in your shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
enum Data {
    /// Show each data set with its credit, licence and whether it is cached
    List(Output),
    /// Download data sets into the cache
    Fetch {
        /// Which data sets [default: all]
        names: Vec<String>,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(Args)]
struct Output {
    /// text, csv, json, markdown, latex or html
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Output {
    fn print(&self, table: &Table) -> Result<()> {
        print(&table.render(self.format)?)
    }
}

fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        // The reader has seen enough, as with `| head`.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

/// Refuses an `--out` that is the input itself.
fn protect(input: &Path, out: Option<&Path>) -> Result<()> {
    match (input.canonicalize(), out.map(Path::canonicalize)) {
        (Ok(real), Some(Ok(out))) if real == out => {
            Err(format!("{}: --out would overwrite the data; choose another name", input.display()).into())
        }
        _ => Ok(()),
    }
}

fn main() -> ExitCode {
    let matches = examples::add(Cli::command()).get_matches();
    run(Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command).unwrap_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
    )
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Lab { args } => return kernel("lab", &args),
        Command::Init { args } => return kernel("init", &args),
        Command::Report(options) => report::report(&options)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "warpbook", &mut script);
            print(&String::from_utf8_lossy(&script))?
        }
        Command::Data(Data::List(output)) => output.print(&datasets::list()?)?,
        Command::Data(Data::Fetch { names, output }) => return fetch(names, &output),
        Command::Import(options) => input::import(&options)?,
        Command::Audit(options) => audit::audit(&options)?,
        Command::Fit(options) => fit::fit(&options)?,
        Command::Predict(options) => predict::predict(&options)?,
        Command::Devices { name, output } => device::devices(name.as_deref(), &output)?,
        Command::Occupancy(options) => occupancy::occupancy(&options)?,
        Command::Roofline(options) => roofline::roofline(&options)?,
        Command::Gemm(command) => gemm::gemm(&command)?,
        Command::Transfer(options) => transfer::transfer(&options)?,
        Command::Speedup(options) => transfer::speedup(&options)?,
        Command::Rank(command) => rank::rank(&command)?,
        Command::Advise(options) => advise::advise(&options)?,
        Command::Measure(command) => measure::measure(&command)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Carries on past a data set that cannot be had, since a mirror need not hold them all.
fn fetch(names: Vec<String>, output: &Output) -> Result<ExitCode> {
    let names = if names.is_empty() { datasets::list()?.strings("name")? } else { names };
    let (mut fetched, mut folders, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for name in names {
        match datasets::fetch(&name) {
            Ok(folder) => {
                fetched.push(name);
                folders.push(folder.display().to_string());
            }
            Err(error) => failures.push(error),
        }
    }
    if !fetched.is_empty() {
        output.print(&Table::default().with_column("name", fetched)?.with_column("folder", folders)?)?;
    }
    failures.iter().for_each(|error| eprintln!("error: {error}"));
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn kernel(subcommand: &str, args: &[OsString]) -> Result<ExitCode> {
    let beside = env::current_exe()?.with_file_name("warpbook-kernel");
    let program = if beside.exists() { beside } else { "warpbook-kernel".into() };
    let status = process::Command::new(program).arg(subcommand).args(args).status().map_err(|error| {
        format!("cannot run warpbook-kernel: {error}; use `cargo lab` in a checkout, or install the warpbook-kernel package")
    })?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
