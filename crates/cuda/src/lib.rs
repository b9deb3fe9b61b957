//! Reads CUDA and HIP source, with no toolkit, into kernels that an
//! [`Advisor`](warpbook::predict::Advisor) can choose a block for.
//!
//! A [`Source`] is preprocessed, parsed by tree-sitter, and each kernel run symbolically. That gives every
//! access's stride, and the blocks under which the result should stay the same. Where threads cooperate, a trial
//! run then compares some of those blocks. In a notebook, start a cell with `:extra cuda`.
//!
//! ```
//! use warpbook::prelude::*;
//! use warpbook_cuda::Source;
//!
//! let device = Device::named("rtx 4070")?;
//! let kernel = Source::new(
//!     "__global__ void scale(float *a, int n) {
//!          int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
//!          if (row < n && column < n) a[row * n + column] *= 2;
//!      }",
//! )
//! .target(&device)
//! .kernel("scale")?;
//! assert_eq!(kernel.accesses()?.strings("stride_y")?, ["n"]);
//! let advice = Advisor::shipped().advise(&kernel, &device)?;
//! assert!(advice.block().is_some_and(|[x, _, _]| x >= 16));
//! # Ok::<(), Error>(())
//! ```

mod attributes;
mod cache;
mod counts;
mod definition;
mod effects;
mod kernels;
mod launch;
mod poly;
mod preprocess;
mod registers;
mod repairs;
mod scopes;
mod sizing;
mod syntax;
mod trial;
mod types;
mod unit;
mod walk;
mod whole;

use preprocess::{Expanded, Target};
use std::path::{Path, PathBuf};
use tree_sitter::{Node, Parser, Tree};
use unit::Unit;
use warpbook::{Error, ErrorKind, Result, Table, model::Kernel, prelude::Device};

/// One repair of what the parser misreads can bring another to light.
const MAX_REPAIRS: usize = 3;
/// The most in a block, on any GPU.
const MOST_THREADS: u32 = 1024;

/// CUDA or HIP source, and how it would be compiled.
#[derive(Clone)]
#[must_use]
pub struct Source {
    path: PathBuf,
    text: String,
    defines: Vec<(String, String)>,
    includes: Vec<PathBuf>,
    sizes: Vec<String>,
    arguments: Vec<(String, i64)>,
    takes_partial_results: bool,
    target: Target,
    log: Option<Table>,
}

impl Source {
    /// Source in a string. Its headers are looked for in the current folder.
    pub fn new(text: &str) -> Self {
        Self {
            path: "source".into(),
            text: text.into(),
            defines: Vec::new(),
            includes: Vec::new(),
            sizes: Vec::new(),
            arguments: Vec::new(),
            takes_partial_results: false,
            target: Target::default(),
            log: None,
        }
    }

    /// Source in a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { path: path.as_ref().into(), ..Self::new(&preprocess::read(path.as_ref())?) })
    }

    /// Defines a macro, as `-D` does.
    pub fn define(mut self, name: &str, value: impl ToString) -> Self {
        self.defines.push((name.into(), value.to_string()));
        self
    }

    /// Adds a folder of headers, as `-I` does.
    pub fn include(mut self, folder: impl AsRef<Path>) -> Self {
        self.includes.push(folder.as_ref().into());
        self
    }

    /// Takes a macro or constant to be the problem size, whatever the source sets it to.
    pub fn size(mut self, name: &str) -> Self {
        self.sizes.push(name.into());
        self
    }

    /// Fixes an integer argument or template parameter. Any other is taken to be the problem size.
    pub fn argument(mut self, name: &str, value: i64) -> Self {
        self.arguments.push((name.into(), value));
        self
    }

    /// Promises that the host combines any number of per-block results, which frees a reduction's block.
    pub fn partial_results(self) -> Self {
        Self { takes_partial_results: true, ..self }
    }

    /// Reads it as it would be compiled for `device`, which sets `warpSize` and macros such as `__CUDA_ARCH__`
    /// or `__HIP_PLATFORM_AMD__`. The default is compute capability 8.0.
    pub fn target(self, device: &Device) -> Self {
        Self { target: Target(device.architecture().ok()), ..self }
    }

    /// Every kernel, with one for each set of template arguments that the source launches it with.
    ///
    /// A kernel that cannot be analysed is among them, and its advice says why. It is an error if there is
    /// none, or none without a syntax error.
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        self.parse_and_read(&preprocess::run(self)?, MAX_REPAIRS)
    }

    fn parse_and_read(&self, expanded: &Expanded, repairs: usize) -> Result<Vec<Kernel>> {
        let tree = parse(expanded)?;
        let unit = Unit::new(expanded, tree.root_node());
        match (repairs > 0).then(|| unit.repaired()).flatten() {
            Some(repaired) => self.parse_and_read(&repaired, repairs - 1),
            None => self.kernels_in(&unit),
        }
    }

    fn kernels_in<'t>(&'t self, unit: &'t Unit<'t>) -> Result<Vec<Kernel>> {
        self.check(unit)?;

        let mut notes = unit.source.notes.clone();
        let is_elsewhere =
            |error: &&Node| unit.kernels.iter().all(|it| !it.byte_range().contains(&error.start_byte()));
        let stray = unit.errors.iter().find(is_elsewhere);
        notes.extend(
            stray.map(|it| format!("{} was passed over for a {}", unit.place(*it), unit.complaint(*it))),
        );
        notes.extend(
            unit.lost.iter().map(|it| format!("the kernel on {} could not be parsed", unit.place(*it))),
        );
        let finish = |mut facts: warpbook::internal::Facts| {
            facts.notes.extend(notes.iter().cloned());
            self.log.iter().try_for_each(|log| registers::apply(&mut facts, log))?;
            Ok(facts.into())
        };
        kernels::all(unit, self).into_iter().map(finish).collect()
    }

    /// The kernel called `name`, with or without its template arguments.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let kernels = self.kernels()?;
        let names: Vec<_> = kernels.iter().map(Kernel::name).collect();
        let found = kernels.iter().find(|it| it.name() == name || it.name().split('<').next() == Some(name));
        found.cloned().ok_or_else(|| Error::unknown("kernel", name, &names).at(self.path.display()))
    }

    /// Refuses source with no kernel that can be read, or an argument that it never mentions.
    fn check(&self, unit: &Unit) -> Result<()> {
        let words = || unit.source.text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let is_absent = |name: &&String| !words().any(|word| Some(word) == name.rsplit('.').next());
        if unit.kernels.iter().any(|kernel| !kernel.has_error()) {
            let absent = self.arguments.iter().map(|it| &it.0).find(is_absent);
            let error = |name| {
                Error::invalid(format!("it has no argument called {name}"))
                    .fix("check the name; a macro is set with -D")
            };
            return absent.map_or(Ok(()), |name| Err(error(name).at(self.path.display())));
        }
        let Some(&kernel) = unit.kernels.first().or(unit.lost.first()) else {
            let error = Error::new(ErrorKind::UnknownName, "it defines no __global__ function")
                .at(self.path.display());
            let is_hidden = self.text.contains("__global__");
            return Err(error.fix(if is_hidden {
                "give the file with the kernel's body, and any -D that an #if needs"
            } else {
                "give a file with a CUDA or HIP kernel"
            }));
        };
        let after = unit.errors.iter().find(|it| it.end_byte() >= kernel.start_byte()).copied();
        let error = unit.error_in(kernel).or(after).unwrap_or(kernel);
        let (file, line) = unit.position(error);
        let fix = "correct it, or supply a missing macro with -D or a header with -I";
        Err(Error::format(unit.complaint(error))
            .at(format!("line {line}"))
            .at(unit.source.files[file].display())
            .fix(fix))
    }
}

fn parse(source: &Expanded) -> Result<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_cuda::LANGUAGE.into()).map_err(Error::invalid)?;
    // Host code and tables can run to megabytes, and say nothing without a kernel.
    let text = if source.text.contains("__global__") { &source.text } else { "" };
    parser.parse(text, None).ok_or_else(|| Error::invalid("the parser gave up"))
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}
