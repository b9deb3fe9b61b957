//! How many threads or blocks each axis of the grid needs.

use super::{AXES, Walker, checks::Checks, dependence::*, estimate::without_offsets};
use crate::poly::{Atom, Poly};
use warpbook::internal::{Axis, Formula, Limit};

/// Whether `extent` is at least `other`, whatever sizes they are made of.
fn covers(extent: &Poly, other: &Poly) -> bool {
    other.constant().is_some_and(|it| it <= 1.0) || (extent - other).is_never_negative()
}

impl Walker<'_> {
    /// The axis, and its other extents. `all` is what any store depends on.
    pub(super) fn size_axis(&mut self, axis: usize, all: Bits) -> (Axis, Vec<Formula>) {
        let (name, by_thread) = (AXES[axis], all & PLACE << axis != 0);
        let has = |kind: Bits| all & kind << axis != 0;
        match (by_thread, has(STRIDED), has(BLOCK)) {
            (false, false, false) => return (Axis::Unused, Vec::new()),
            (false, true, false) => return (Axis::Blocks(1.0.into()), Vec::new()),
            (false, false, true) => {
                let side = self.formula(&Atom::Side(axis).into()).unwrap_or_default();
                self.require(
                    Limit::AtMost(side, 1.0),
                    format!("each block takes one item along {name}, so its {name} must be 1"),
                );
            }
            _ => {}
        }
        let Checks { bound: bounds, unguarded, is_strided } = self.checks(axis, by_thread);
        let extent = self.greatest(&bounds).filter(|it| self.magnitude(Some(it)) > 1.0 || !by_thread);
        let exact = match unguarded {
            _ if !by_thread => None,
            Some(cause) => Some(cause),
            None if has(TOTAL) => Some("the result depends on the number of threads".into()),
            None => (self.record.skips_barrier & PLACE << axis != 0)
                .then(|| "threads past the edge would miss a barrier".into()),
        };
        let size = Poly::from(Atom::Symbol(usize::MAX));
        let main = extent.unwrap_or(&size);
        let formula = self.formula(&without_offsets(main)).unwrap_or_default();
        let mut uncovered = Vec::from_iter(bounds.iter().flatten().filter(|it| !covers(main, it)));
        let mut is_shown = extent.is_some() && !bounds.contains(&None);
        // An exact grid has the same threads under every block, and no room for more.
        if exact.is_some() {
            is_shown &= std::mem::take(&mut uncovered).is_empty();
        }

        let unit = if by_thread { "threads" } else { "blocks" };
        if !is_shown {
            let count = self.spell(&without_offsets(main));
            self.note(format!(
                "the source does not show how many {unit} there are along {name}, so {count} stands for that number"
            ));
        } else if self.formula(&size).as_ref() != Some(&formula) {
            self.note(format!("the grid needs {} {unit} along {name}", self.spell(main)));
        }
        if !by_thread && has(BLOCKS) {
            return (Axis::Unknown, Vec::new());
        }
        let mut others = Vec::new();
        for other in uncovered {
            self.note(format!("the grid also needs at least {} {unit} along {name}", self.spell(other)));
            others.extend(self.formula(&without_offsets(other)));
        }
        if !by_thread {
            return (Axis::Blocks(formula), others);
        }
        if let Some(cause) = exact {
            self.require(
                Limit::Divides(axis, formula.clone()),
                format!("{cause}, so the block's {name} must divide {formula}"),
            );
        }
        (if is_strided && has(STRIDED) { Axis::Strided(formula) } else { Axis::Threads(formula) }, others)
    }
}
