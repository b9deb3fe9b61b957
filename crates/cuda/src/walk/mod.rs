//! Running a kernel symbolically, as one thread of any launch.

mod arithmetic;
mod bounds;
mod builtin;
mod call;
mod checks;
mod convert;
mod coverage;
mod declare;
pub mod dependence;
mod estimate;
mod exchanges;
mod expression;
mod extent;
mod jumps;
pub mod library;
mod linear;
mod loops;
mod memory;
mod quotient;
mod references;
mod shared;
mod staging;
mod statement;
mod value;
mod vector;
mod verdict;

pub use verdict::Reading;

use crate::{
    Source,
    launch::Argument,
    poly::{Atom, Poly},
    preprocess::Origin,
    syntax::Syntax,
    types::Type,
    unit::Unit,
};
use jumps::Jump;
use linear::Linear;
use loops::Loop;
use memory::{Array, Reference, Store};
use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
};
use tree_sitter::Node;
use value::{Guard, Opaque, Value, Variable};
use warpbook::internal::{Limit, Rule};

pub const AXES: [&str; 3] = ["x", "y", "z"];
const MAX_STEPS: usize = 150_000;
const MAX_DEPTH: usize = 250;

/// What to take the block to be.
#[derive(Clone, Default)]
pub struct Assumption {
    /// Exactly this.
    pub block: Option<[u32; 3]>,
    /// Whatever these names are, each along its axis.
    pub tuned: Vec<(String, usize)>,
}

/// What a walk has seen. A rehearsal of a loop puts it back as it was.
#[derive(Default)]
struct Record<'t> {
    is_rehearsal: bool,
    references: Vec<Reference<'t>>,
    stores: Vec<Store<'t>>,
    /// What each random number generator is started with.
    seeds: Vec<(Node<'t>, Poly)>,
    operations: Poly,
    barriers: Poly,
    /// The axes along which threads past the edge would miss a barrier.
    skips_barrier: dependence::Bits,
    loop_depth: u32,
    rules: Vec<Rule>,
    notes: Vec<String>,
    /// The first thing that ties the kernel to one block.
    objection: Option<String>,
}

/// One call in progress.
#[derive(Default)]
struct Frame<'t> {
    /// Where its variables and guards start.
    variables: usize,
    guards: usize,
    types: Vec<(&'t str, Type)>,
    result: Option<Value>,
}

pub struct Walker<'t> {
    unit: &'t Unit<'t>,
    source: &'t Source,
    tuned: Vec<(String, usize)>,
    /// What `blockDim` is.
    sides: [Poly; 3],
    /// The axes that this walk takes as one, and those that the code seems to.
    linear: Linear,
    seems_linear: Linear,
    /// Whether the code has told apart axes that are taken as one.
    sees_shape: Cell<bool>,
    symbols: Vec<String>,
    /// Whether each member of an argument or a constant is real, as laying out a large structure is slow.
    real_members: BTreeMap<String, bool>,
    opaques: Vec<Opaque>,
    /// Those of them that are quotients with no index in them.
    quotients: Vec<usize>,
    loops: Vec<Loop>,
    arrays: Vec<Array<'t>>,
    variables: Vec<Variable<'t>>,
    /// Those whose address went where it is not followed, as into a structure. They count as global memory too.
    escaped: BTreeSet<usize>,
    frame: Frame<'t>,
    /// The functions that are running, below the kernel.
    calls: Vec<Node<'t>>,
    guards: Vec<Guard>,
    /// Those that have not landed yet.
    jumps: Vec<Jump<'t>>,
    /// The loops that are running, outermost first.
    nest: Vec<usize>,
    /// Whether inner loops are skipped, as they are while a loop's counters are sought.
    is_skimming: bool,
    /// Whether it asks a cooperative group for a thread's rank.
    uses_ranks: bool,
    record: Record<'t>,
    /// Every macro or constant met.
    named: Vec<String>,
    /// Along each axis, the number that the code seems to take for the block's side.
    tiles: [Option<(Poly, Option<Origin>)>; 3],
    /// The first thing that could not be analysed.
    failure: Option<String>,
    steps: usize,
    depth: usize,
}

/// Adds those of `more` that set a new limit.
pub fn add_rules(rules: &mut Vec<Rule>, more: impl IntoIterator<Item = Rule>) {
    for rule in more {
        if rules.iter().all(|own| own.limit != rule.limit) {
            rules.push(rule);
        }
    }
}

/// Whether these rules keep a kernel's threads in whole warps or tiles.
pub fn works_by_warps(rules: &[Rule]) -> bool {
    rules.iter().any(|rule| matches!(rule.limit, Limit::Multiple(..)))
}

/// Reads `kernel` with these template arguments.
pub fn read<'t>(
    unit: &'t Unit<'t>,
    source: &'t Source,
    kernel: Node<'t>,
    arguments: &[Argument<'t>],
    assumption: &Assumption,
) -> Reading {
    let tuned = &assumption.tuned;
    let side = |axis: usize| match assumption.block {
        Some(block) => f64::from(block[axis]).into(),
        // One name for two axes makes them one length.
        None => {
            let name = tuned.iter().find(|it| it.1 == axis).map(|it| &it.0);
            Atom::Side(tuned.iter().find(|it| Some(&it.0) == name).map_or(axis, |it| it.1)).into()
        }
    };
    let walk = |linear| {
        let mut walker = Walker {
            unit,
            source,
            tuned: tuned.clone(),
            sides: [0, 1, 2].map(side),
            linear,
            seems_linear: Linear::default(),
            sees_shape: Cell::new(false),
            symbols: Vec::new(),
            real_members: BTreeMap::new(),
            opaques: Vec::new(),
            quotients: Vec::new(),
            loops: Vec::new(),
            arrays: Vec::new(),
            variables: Vec::new(),
            escaped: BTreeSet::new(),
            frame: Frame::default(),
            calls: Vec::new(),
            guards: Vec::new(),
            jumps: Vec::new(),
            nest: Vec::new(),
            is_skimming: false,
            uses_ranks: false,
            record: Record::default(),
            named: Vec::new(),
            tiles: Default::default(),
            failure: None,
            steps: 0,
            depth: 0,
        };
        walker.enter_kernel(kernel, arguments);
        kernel.field("body").map(|body| walker.statement(body));
        (walker.seems_linear, walker.conclude(kernel))
    };
    let (seems_linear, plain) = walk(Linear::default());
    if plain.failure.is_some() {
        return plain;
    }
    seems_linear.choices().into_iter().map(|it| walk(it).1).find(|it| it.failure.is_none()).unwrap_or(plain)
}

impl<'t> Walker<'t> {
    /// Gives up, because something cannot be analysed.
    fn fail(&mut self, node: Node, what: &str) {
        self.failure.get_or_insert_with(|| format!("{} {what}", self.unit.place(node)));
    }

    /// Records that the kernel may be right for only one block.
    fn object(&mut self, node: Node, what: &str) {
        self.record.objection.get_or_insert_with(|| format!("{} {what}", self.unit.place(node)));
    }

    fn require(&mut self, limit: Limit, why: String) {
        add_rules(&mut self.record.rules, [Rule { limit, why }]);
    }

    fn note(&mut self, note: String) {
        if !self.record.notes.contains(&note) {
            self.record.notes.push(note);
        }
    }

    /// Runs `work` one level deeper, unless the kernel is past a limit.
    fn descend<T: Default>(&mut self, node: Node, work: impl FnOnce(&mut Self) -> T) -> T {
        self.steps += 1;
        if self.sees_shape.get() {
            return T::default();
        }
        if self.steps > MAX_STEPS || self.depth > MAX_DEPTH {
            self.fail(node, "is too deeply nested or too long to analyse");
            self.steps = MAX_STEPS;
            return T::default();
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// Counts operations at the present place.
    fn spend(&mut self, operations: f64) {
        self.record.operations = &self.record.operations + &self.runs(self.nest.len()).scaled(operations);
    }
}
