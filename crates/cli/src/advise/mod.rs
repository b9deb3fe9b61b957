//! `warpbook advise`.

mod model;
mod train;

use crate::{Output, Result, device, print};
use clap::{Args, Subcommand, ValueEnum};
use model::Model;
use std::{
    env, fs,
    path::{Path, PathBuf},
};
use warpbook::{ErrorKind, display::note, prelude::*};
use warpbook_cuda::Source;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Options {
    #[command(subcommand)]
    train: Option<Train>,
    /// CUDA or HIP files, or folders of .cu and .hip files
    #[arg(required = true)]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    device: device::Choice,
    /// Problem sizes, with commas [default: 128 to 4096, doubling]
    #[arg(long, value_delimiter = ',')]
    n: Vec<u64>,
    /// Only the kernel with this name
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// How many candidates to name for each size
    #[arg(long, value_name = "K", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    top: u16,
    #[command(flatten)]
    reading: Reading,
    /// Take register counts from the output of nvcc -Xptxas -v [default: run nvcc, if it is on PATH]
    #[arg(long, value_name = "LOG")]
    ptxas: Option<PathBuf>,
    /// Do not run nvcc
    #[arg(long)]
    no_nvcc: bool,
    /// Print this instead of the advice
    #[arg(long, value_name = "WHAT")]
    show: Option<Show>,
    /// Draw the predicted speed of each block shape, as SVG, PNG or PDF
    #[arg(long, value_name = "PICTURE")]
    heat_map: Option<PathBuf>,
    /// A model from `advise train` or `fit`, or `warpbook` for the one that ships; repeat it to compare them
    #[arg(long = "model", value_name = "PATH", default_value = "warpbook")]
    models: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Show {
    /// Every legal launch at each size
    Candidates,
    /// Each reference to memory, with its strides; needs no device
    Features,
    /// The block-size study's static counts; needs no device
    Counts,
}

/// How to read the source.
#[derive(Args)]
struct Reading {
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for headers in this folder
    #[arg(short = 'I', value_name = "DIR")]
    includes: Vec<PathBuf>,
    /// Macros or constants that stand for the problem size, with commas
    #[arg(long = "size", value_name = "NAME", value_delimiter = ',')]
    sizes: Vec<String>,
    /// Fix an integer argument or template parameter [default: each is the problem size]
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = argument)]
    arguments: Vec<(String, i64)>,
    /// The host combines any number of per-block results, so a reduction's block may change
    #[arg(long)]
    partial_results: bool,
}

#[derive(Subcommand)]
enum Train {
    /// Train the advisor again, or one of the study's models, on the study's timings and on yours
    Train(train::Training),
}

fn argument(text: &str) -> std::result::Result<(String, i64), String> {
    let (name, value) = device::assignment(text)?;
    (value.fract() == 0.0 && value.abs() < 1e15)
        .then_some((name, value as i64))
        .ok_or("give a whole number".into())
}

/// The files that `paths` name, with those below each folder in order.
fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push(path.clone());
            continue;
        }
        let is_wanted = |entry: &fs::DirEntry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir())
                || entry.path().extension().is_some_and(|it| it == "cu" || it == "hip")
        };
        let entries = fs::read_dir(path).map_err(|error| Error::io(path, &error))?;
        let mut inner: Vec<_> = entries.flatten().filter(is_wanted).map(|entry| entry.path()).collect();
        inner.sort();
        found.extend(files(&inner)?);
    }
    Ok(found)
}

impl Reading {
    fn source(&self, file: &Path) -> warpbook::Result<Source> {
        let define = |source: Source, text: &String| {
            let (name, value) = text.split_once('=').unwrap_or((text, "1"));
            source.define(name, value)
        };
        let source = self.defines.iter().fold(Source::read(file)?, define);
        let source = self.includes.iter().fold(source, Source::include);
        let source = self.sizes.iter().fold(source, |source, name| source.size(name));
        let source =
            self.arguments.iter().fold(source, |source, (name, value)| source.argument(name, *value));
        Ok(if self.partial_results { source.partial_results() } else { source })
    }

    /// The kernels in `paths`. Among several files, one that cannot be read is named and passed over.
    fn kernels(
        &self,
        paths: &[PathBuf],
        prepare: impl Fn(Source) -> warpbook::Result<Source>,
    ) -> Result<Vec<Kernel>> {
        if let Some(folder) = self.includes.iter().find(|folder| !folder.is_dir()) {
            return Err(format!("{}: -I names no folder; check the path", folder.display()).into());
        }
        let (files, mut kernels) = (files(paths)?, Vec::new());
        for file in &files {
            match self.source(file).and_then(&prepare).and_then(|source| source.kernels()) {
                Err(error) if files.len() > 1 && error.kind() != ErrorKind::Io => {
                    note(&format!("passed over {error}"))
                }
                found => kernels.extend(found?),
            }
        }
        if kernels.is_empty() && !paths.is_empty() {
            return Err("no kernel could be read; a folder is searched for .cu and .hip files".into());
        }
        Ok(kernels)
    }
}

impl Options {
    /// `source` with real register counts, if they can be had.
    fn with_registers(&self, source: Source, device: Option<&Device>) -> warpbook::Result<Source> {
        let nvcc = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .map(|dir| dir.join("nvcc"))
            .find(|it| it.is_file());
        let is_nvidia = |device: &&Device| device.architecture().is_ok_and(|it| !it.is_amd());
        match (&self.ptxas, nvcc.zip(device.filter(is_nvidia)).filter(|_| !self.no_nvcc)) {
            (Some(log), _) => source.ptxas_log(log),
            (None, Some((nvcc, device))) => {
                Ok(source.clone().compile(nvcc, device).unwrap_or_else(|error| {
                    note(&format!("registers are not known: {error}"));
                    source
                }))
            }
            (None, None) => Ok(source),
        }
    }

    fn kernels(&self, device: Option<&Device>) -> Result<Vec<Kernel>> {
        let prepare = |source| {
            let source = device.into_iter().fold(source, Source::target);
            let only_reads = matches!(self.show, Some(Show::Features | Show::Counts));
            self.with_registers(source, device.filter(|_| !only_reads))
        };
        let mut kernels = self.reading.kernels(&self.sources, prepare)?;
        if let Some(name) = &self.kernel {
            let names: Vec<_> = kernels.iter().map(|kernel| kernel.name().to_owned()).collect();
            kernels.retain(|kernel| kernel.name() == name || kernel.name().split('<').next() == Some(name));
            kernels.first().ok_or_else(|| Error::unknown("kernel", name, &names))?;
        }
        Ok(kernels)
    }
}

pub fn advise(options: &Options) -> Result<()> {
    if let Some(Train::Train(training)) = &options.train {
        return training.run();
    }
    let output = &options.output;
    if let Some(show @ (Show::Features | Show::Counts)) = options.show {
        let (mut tables, table) =
            (Vec::new(), if show == Show::Features { Kernel::features } else { Kernel::counts });
        for kernel in options.kernels(options.device.optional()?.as_ref())? {
            match table(&kernel)? {
                rows if !rows.is_empty() && rows.columns().len() > 1 => tables.push(rows),
                _ => note(&format!(
                    "{} is left out: {}",
                    kernel.name(),
                    kernel.forbids([1; 3], 1).unwrap_or("it reaches no memory".into())
                )),
            }
        }
        return if tables.is_empty() {
            Err("no kernel could be analysed".into())
        } else {
            output.print(&Table::concat(&tables)?)
        };
    }

    let device = options.device.required()?;
    let kernels = options.kernels(Some(&device))?;
    let settings = |advisor: Advisor| {
        if options.n.is_empty() { advisor } else { advisor.sizes(&options.n) }.top(options.top.into())
    };
    let advice_of = |path: &PathBuf| -> Result<Vec<Advice>> {
        let model = Model::load(path)?;
        let one = |kernel| model.advise(kernel, &device, settings);
        let all = kernels.iter().map(one).collect::<warpbook::Result<_>>();
        Ok(if matches!(model, Model::Advisor(_)) {
            all?
        } else {
            all.map_err(|error| error.at(path.display()))?
        })
    };
    let table = |all: &[Advice]| {
        let table = if options.show.is_some() { Advice::candidates } else { Advice::table };
        Table::concat(&all.iter().map(table).collect::<warpbook::Result<Vec<_>>>()?)
    };
    let [only] = &options.models[..] else {
        if options.heat_map.is_some() {
            return Err("--heat-map draws one model; give --model once".into());
        }
        let names = Vec::from_iter(options.models.iter().map(|path| path.display().to_string()));
        let tables =
            options.models.iter().map(|path| Ok(table(&advice_of(path)?)?)).collect::<Result<Vec<_>>>()?;
        if options.show.is_none() && !matches!(output.format, Format::Csv | Format::Json) {
            return output.print(&model::side_by_side(&names, &tables)?);
        }
        let named =
            tables.iter().zip(names).map(|(table, name)| table.with_column("model", vec![name; table.len()]));
        return output.print(&Table::concat(&named.collect::<warpbook::Result<Vec<_>>>()?)?);
    };
    let all = advice_of(only)?;
    match (&options.heat_map, &all[..]) {
        (Some(picture), [only]) => only.heat_map()?.save(picture)?,
        (Some(_), _) => {
            return Err(format!(
                "--heat-map draws one kernel, and there are {}; add --kernel NAME",
                all.len()
            )
            .into());
        }
        (None, _) => {}
    }
    if output.format == Format::Text && options.show.is_none() {
        return print(&Vec::from_iter(all.iter().map(|advice| format!("{advice}\n"))).join("\n"));
    }
    for (kernel, advice) in kernels.iter().zip(&all) {
        advice.notes().iter().for_each(|text| note(&format!("{}: {text}", kernel.name())));
    }
    output.print(&table(&all)?)
}
