//! A kernel as its memory accesses, and what a block shape makes them cost.

mod formula;
mod rules;
mod tables;
pub(crate) mod time;
pub(crate) mod traffic;

pub use formula::Formula;
pub use rules::{Axis, Freedom, Limit, Rule, Setting, shape};

/// What a kernel's source says about how it may be launched and how it uses memory.
///
/// The `warpbook-cuda` crate reads these from CUDA or HIP, and an [`Advisor`](crate::predict::Advisor)
/// chooses a block for one.
///
/// ```
/// let gemm = warpbook::study::block_size::kernel("gemm_kernel")?;
/// assert_eq!(gemm.accesses()?.strings("stride_y")?, ["n", "n", "0", "n"]);
/// assert!(gemm.forbids([16, 16, 1], 1024).is_none());
/// assert!(gemm.forbids([8, 8, 4], 1024).is_some());
/// # Ok::<(), warpbook::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Kernel(pub(crate) Facts);

/// The content of a [`Kernel`], open to the crate that fills it in.
#[derive(Debug, Clone, Default)]
pub struct Facts {
    /// The function's name, with any template arguments.
    pub name: String,
    /// The name of its file.
    pub file: String,
    /// Where it starts.
    pub line: usize,
    /// How each axis of the grid is sized.
    pub axes: [Axis; 3],
    /// Along each axis, further extents that the grid must cover, and which are the larger at some sizes.
    pub other_extents: [Vec<Formula>; 3],
    /// How many sides of the block after x it sees only in their product with x.
    pub linear_sides: usize,
    /// Its references to global and shared memory.
    pub accesses: Vec<Access>,
    /// The operations that one thread runs.
    pub operations: Formula,
    /// The barriers that one thread meets.
    pub barriers: Formula,
    /// Its deepest nest of loops.
    pub loop_depth: u32,
    /// The bytes of shared memory that it declares.
    pub static_shared: Formula,
    /// The launch must supply the largest of these in bytes. `None` if that is not known.
    pub dynamic_shared: Option<Vec<Formula>>,
    /// Registers per thread, from a compiler.
    pub registers: Option<u32>,
    /// The most threads that it was compiled for.
    pub launch_bound: Option<u32>,
    /// Whether its block can be chosen.
    pub freedom: Freedom,
    /// What a chosen block must satisfy.
    pub rules: Vec<Rule>,
    /// The block that the source launches it with.
    pub launched_with: Option<[u32; 3]>,
    /// The macros and constants that set its block.
    pub settings: Vec<Setting>,
    /// The block-size study's static counts.
    pub counts: Vec<(&'static str, f64)>,
    /// What was assumed, or could not be analysed.
    pub notes: Vec<String>,
}

/// One reference to memory in the source.
#[derive(Debug, Clone)]
pub struct Access {
    /// The pointer or array.
    pub array: String,
    /// Its line.
    pub line: usize,
    /// Whether it is in shared memory rather than global.
    pub is_shared: bool,
    /// Whether it is an atomic operation.
    pub is_atomic: bool,
    /// The size of an element.
    pub bytes: u32,
    /// The loops around it.
    pub depth: u32,
    /// The elements between neighbouring threads along each axis, where that is regular.
    pub strides: [Option<Formula>; 3],
    /// The elements between turns of the innermost loop.
    pub step: Option<Formula>,
    /// How often one thread loads it, once a compiler has merged and hoisted what it may.
    pub loads: Formula,
    /// How often one thread stores it.
    pub stores: Formula,
    /// Whether an earlier reference brings nearly the same data into the cache, as in a stencil.
    pub is_neighbour: bool,
}

impl From<Facts> for Kernel {
    fn from(facts: Facts) -> Self {
        Self(facts)
    }
}

impl Kernel {
    /// The function's name, with any template arguments.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The highest axis that it uses, from 1 to 3.
    pub fn dimensions(&self) -> usize {
        self.0.dimensions()
    }

    /// What was assumed about it, and what could not be analysed.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    /// The same kernel with its registers per thread, as `ptxas -v` reports them.
    #[must_use]
    pub fn registers(mut self, registers: u32) -> Self {
        self.0.registers = Some(registers);
        self
    }
}
