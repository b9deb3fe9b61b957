//! What a walk shows: whether the block may change, and how the grid follows from it.

use super::{Walker, dependence::*, memory::Store, shared::Shared, value::Fact, works_by_warps};
use crate::{
    MOST_THREADS,
    poly::{Atom, Poly},
    preprocess::Origin,
};
use tree_sitter::Node;
use warpbook::internal::Facts;

const MAX_REFERENCES: usize = 2000;

pub struct Reading {
    pub facts: Facts,
    /// Why nothing can be said of the kernel.
    pub failure: Option<String>,
    /// Why the kernel may be right for only one block.
    pub objection: Option<String>,
    /// Whether the walk had to take something on trust, as it does where threads work together or share out a loop.
    pub needs_trial: bool,
    /// Whether that includes a reduction in shared memory, which only a trial can vouch for.
    pub reduces: bool,
    /// Whether a thread might use global memory that another writes, if nothing else ties the kernel to its block.
    pub may_race: bool,
    /// Every macro or constant that it uses.
    pub named: Vec<String>,
    /// What it seems to take for each side of the block: a number, a name, or both.
    pub tiles: [Option<(Option<u32>, Option<Origin>)>; 3],
}

impl Store<'_> {
    pub fn bits(&self) -> Bits {
        self.address | self.value | self.control
    }
}

impl<'t> Walker<'t> {
    fn reduces(&self) -> bool {
        self.arrays.iter().any(|it| it.shared.as_ref().is_some_and(Shared::is_reduced))
    }

    /// Why a store might differ under another block, where `all` is what any store depends on.
    fn doubt(&self, store: &Store, all: Bits) -> Option<&'static str> {
        let (is_combined, is_leader) = (store.value & COMBINED != 0, store.control & LEADER != 0);
        let control = if is_combined && is_leader { store.control & !LOCAL } else { store.control };
        let bits = store.address | store.value | control;
        // The axes along which the number of blocks changes with their size.
        let covered = (all & any(PLACE)) / PLACE;
        let is_per_block = is_combined && is_leader && store.address & (covered * BLOCK) != 0;
        // The first thread may start from its own share. A trial must vouch for that, and a fixed block gets none.
        let is_finished = is_combined && is_leader && self.reduces() && self.by_side(0) != 0;
        let is_shared_out = bits & (any(PLACE) | any(STRIDED) | PARTIAL | LEADER) != 0;
        Some(match () {
            _ if bits & any(THREAD) != 0 => "depends on a thread's place within its block",
            _ if bits & any(SIDE) != 0 => "depends on the size of the block",
            _ if bits & STRAIGHT != 0 && bits & CROSSED != 0 => "rearranges elements within each block",
            _ if is_per_block && self.source.takes_partial_results => return None,
            _ if is_per_block => {
                "gets one partial result from each block, so the block decides how many there are (if the host combines any number of them, add --partial-results)"
            }
            _ if bits & (covered * (BLOCK | BLOCKS)) != 0 => "depends on which block a thread is in",
            _ if bits & PARTIAL != 0 && (!store.is_atomic || is_leader) && !is_finished => {
                "gets what one thread gathered, which depends on how many share the loop"
            }
            _ if is_leader && !is_combined && (covered != 0 || bits & any(STRIDED) != 0) => {
                "is written by the first thread of each block"
            }
            _ if store.value & UNEVEN != 0 && !is_leader => {
                "gets values that threads combined within their block"
            }
            _ if bits & COMBINED != 0
                && covered != 0
                && !(store.is_atomic && (is_leader || store.address & any(STRIDED) != 0)) =>
            {
                "gets values that threads combined within their block"
            }
            _ if store.is_atomic && !is_shared_out && all & (any(PLACE) | any(STRIDED)) != 0 => {
                "is updated once by every thread"
            }

            _ => return None,
        })
    }

    fn check_stores(&mut self, kernel: Node<'t>, all: Bits) {
        let doubted = self.record.stores.iter().find_map(|store| Some((store.node, self.doubt(store, all)?)));
        if let Some((node, doubt)) = doubted {
            self.record.objection.get_or_insert(format!(
                "`{}` on {} {doubt}",
                self.unit.quote(node),
                self.unit.place(node)
            ));
        }
        let is_open = |it: &&super::Array| {
            it.shared.as_ref().is_some_and(|it| it.combined.is_some() && !it.spans_block)
        };
        if let Some(array) = self.arrays.iter().find(is_open).filter(|_| self.sides[0].constant().is_none()) {
            let what = format!(
                "declares {}, in which threads combine values in a way that does not follow the block's size",
                array.name
            );
            self.object(array.declaration.unwrap_or(kernel), &what);
        }
        let is_tile = |it: &&super::Array| it.shared.as_ref().is_some_and(|it| it.combined.is_none());
        if let Some(array) = self.arrays.iter().find(is_tile).filter(|_| self.is_coarsened()) {
            let what = format!(
                "declares {}, a tile whose reach is not followed where a thread takes several elements",
                array.name
            );
            self.object(array.declaration.unwrap_or(kernel), &what);
        }
        let is_flat = all & (any(PLACE | STRIDED) ^ (PLACE | STRIDED)) == 0;
        if !is_flat && (self.uses_ranks || all & (WARP | LANE) != 0) {
            self.object(
                kernel,
                "begins a kernel that works by warps or ranks in a block of more than one dimension",
            );
        }
        if all & (any(PLACE) | any(STRIDED)) == 0 {
            self.object(kernel, "begins a kernel that does not share its work out among a block's threads");
        }
    }

    pub(super) fn conclude(mut self, kernel: Node<'t>) -> Reading {
        if self.record.stores.is_empty() {
            self.fail(kernel, "begins a kernel that writes nothing");
        } else if self.record.references.len() > MAX_REFERENCES {
            self.fail(kernel, &format!("begins a kernel with over {MAX_REFERENCES} references to memory"));
            self.record.references.clear();
        }
        let all = self.record.stores.iter().fold(0, |bits, store| bits | store.bits());
        // A loop that a block shares out shows in its loads, even when only their sum is stored.
        let shared_out =
            self.record.references.iter().fold(0, |bits, it| bits | self.depends(&it.pointer.offset).bits);
        let all = all | if all & COMBINED != 0 { shared_out & any(STRIDED) } else { 0 };
        self.check_stores(kernel, all);
        self.check_exchanges(all);
        let [x, y, z] = [0, 1, 2].map(|axis| self.size_axis(axis, all));

        let launch_bound = self.launch_bound(kernel);
        let (mut declared, mut dynamic) = (Poly::default(), Some(Vec::new()));
        for shared in self.arrays.iter().filter_map(|array| array.shared.as_ref()) {
            if shared.is_dynamic {
                dynamic = shared.reach.iter().map(|reach| self.formula(reach.as_ref()?)).collect();
            } else {
                declared = &declared
                    + &shared.lengths.iter().fold(f64::from(shared.bytes).into(), |all: Poly, it| &all * it);
            }
        }
        if dynamic.is_none() {
            self.note("how much dynamic shared memory it needs is not known, and none is counted".into());
        }
        let static_shared = self.formula(&declared).filter(|it| !it.grows()).unwrap_or_else(|| {
            self.object(
                kernel,
                &format!(
                    "begins a kernel with {} bytes of shared memory; give the value with --arg",
                    self.spell(&declared)
                ),
            );
            Default::default()
        });

        let accesses = self.accesses();
        for access in accesses.iter().filter(|it| it.strides.contains(&None)).take(3) {
            self.note(format!(
                "the stride of {} on line {} is not regular, and is taken to be scattered",
                access.array, access.line
            ));
        }
        self.note_symbols();
        self.conclude_linear(kernel);
        self.find_tiles();
        let needs_trial = all & any(STRIDED) != 0
            || works_by_warps(&self.record.rules)
            || accesses.iter().any(|it| it.is_shared || it.is_atomic);
        let is_free = self.failure.is_none() && self.record.objection.is_none();
        let (reduces, may_race) = (self.reduces(), is_free && self.may_race(all));
        let facts = Facts {
            axes: [x.0, y.0, z.0],
            other_extents: [x.1, y.1, z.1],
            accesses,
            operations: self.formula(&self.record.operations).unwrap_or_default(),
            barriers: self.formula(&self.record.barriers).unwrap_or_default(),
            loop_depth: self.record.loop_depth,
            static_shared,
            dynamic_shared: dynamic,
            launch_bound,
            linear_sides: self.linear.block,
            rules: self.record.rules,
            notes: self.record.notes,
            ..Facts::default()
        };
        let whole = |side: &Poly| {
            side.constant().filter(|it| (1.0..=MOST_THREADS.into()).contains(it)).map(|it| it as u32)
        };
        let tiles = self.tiles.map(|tile| tile.map(|(side, origin)| (whole(&side), origin)));
        Reading {
            facts,
            failure: self.failure,
            objection: self.record.objection,
            needs_trial,
            reduces,
            may_race,
            named: self.named,
            tiles,
        }
    }

    /// Finds a tile's side where it is folded into a longer product, as in `width * TILE * blockIdx.y`.
    fn find_tiles(&mut self) {
        for axis in 0..3 {
            let side = |offset: &Poly| {
                offset.coefficient(Atom::Block(axis)).divided(&offset.coefficient(Atom::Thread(axis)))
            };
            let stores = self.record.references.iter().filter(|it| it.stores);
            let found = stores
                .filter_map(|it| side(&it.pointer.offset))
                .find(|it| it.constant().is_some_and(|it| it > 1.0));
            let twin = self.tiles.iter().flatten().find(|tile| Some(&tile.0) == found.as_ref()).cloned();
            self.tiles[axis] = self.tiles[axis].take().or(twin).or(found.map(|side| (side, None)));
        }
    }

    /// Says which scalars were taken to be the problem size.
    fn note_symbols(&mut self) {
        let references = || self.record.references.iter();
        let strides: Vec<_> = references()
            .flat_map(|it| (0..3).filter_map(|axis| self.stride(&it.pointer.offset, axis)))
            .collect();
        let bounds = self.record.stores.iter().flat_map(|it| &it.facts).map(Fact::gap);
        let bounds: Vec<_> = bounds
            .filter(|gap| gap.has(|it| matches!(it, Atom::Block(_))))
            .map(|gap| gap.only(|_, factor| factor < 0.0))
            .collect();
        let used = strides
            .iter()
            .chain(&bounds)
            .chain(references().map(|it| &it.runs[0]))
            .filter_map(|it| self.unrounded(it))
            .flat_map(|it| Vec::from_iter(it.atoms()))
            .collect::<Vec<_>>();
        let names: Vec<_> = self
            .symbols
            .iter()
            .enumerate()
            .filter(|(id, _)| used.contains(&Atom::Symbol(*id)))
            .map(|it| it.1.as_str())
            .collect();
        if names.len() > 1 || names.first().is_some_and(|name| !name.eq_ignore_ascii_case("n")) {
            self.note(format!("n stands for {}; --arg NAME=VALUE fixes one", names.join(", ")));
        }
    }
}
