//! What memory holds before a run. Most input is positive, so that it will do for an index or a logarithm.

use crate::{
    types::{Class, Sign},
    whole::Whole,
};
use std::ops::Range;

const UNSET: f64 = 7919.0;
/// Distinct integers, and what is made from them, are above any index and below any limit of an `int`.
const WHOLE: Range<f64> = (1 << 22) as f64..(1 << 29) as f64;
const LEVELS: u64 = 1 << 24;
/// Padding at least this far from zero is taken to stand for infinity, as 1e9 often does.
pub const FAR: f64 = WHOLE.end;
const LARGEST_HALF: f64 = 65504.0;

#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// A thousand values, small enough to index a table or count a loop.
    Coarse,
    /// Values that seldom repeat, so that each can be followed through a maximum or minimum.
    Distinct,
    /// The same, but with these values, which are in order, multiplied by a factor.
    Planted(&'a [f64], f64),
    /// The same, but an eighth of the values tie for the largest, and an eighth for the smallest.
    Tied,
    /// Values near the top of their type or [`FAR`], times this sign if the type has one.
    Far(f64),
    /// Values at these thresholds, and just to either side.
    Around(&'a [f64]),
    /// Values just below a threshold, at it or just above it (0, 1 or 2), but for one of each other kind.
    Rare(f64, u64),
    /// Half at these thresholds and half distinct, to reach a test that stands behind another.
    Mixed(&'a [f64]),
}

/// The size, class and sign of what a cell holds. A whole `Type` would make it slower to reach.
pub type Element = (u32, Class, Sign);

/// Whether `value` looks made from distinct input, and not like an index or a constant.
pub fn is_distinct(value: f64) -> bool {
    WHOLE.contains(&value.abs()) || value.fract().abs() > f32::MIN_POSITIVE.into()
}

impl Input<'_> {
    /// The element at `offset` in the global array that is declared at `identity`.
    pub fn at(self, identity: usize, offset: i64, (bytes, class, sign): Element) -> f64 {
        let mix = |it: u64| (it ^ it >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let draw = mix(mix(offset as u64 ^ mix(identity as u64))) >> 32;
        let margin = if matches!(self, Self::Tied) { LEVELS / 8 } else { 0 };
        let (coarse, fine) = ((draw % 1000) as f64, (draw % LEVELS).clamp(margin, LEVELS - margin) as f64);
        let share = fine / LEVELS as f64;
        let near = |all: &[f64], side: u64| {
            let (threshold, side) = (all[(draw / 3) as usize % all.len()], (side % 3) as f64 - 1.0);
            match class {
                Class::Integer => Whole::new(bytes, sign).saturate(threshold + side),
                _ => threshold + side * share * if threshold == 0.0 { 1.0 } else { threshold.abs() / 64.0 },
            }
        };
        let value = match (self, class) {
            _ if sign == Sign::Boolean => coarse % 2.0,
            (Self::Coarse, Class::Integer) if bytes == 1 => coarse % 128.0,
            (Self::Coarse, Class::Integer) => coarse,
            (Self::Coarse, _) => 0.5 + coarse / 1024.0,
            (Self::Around(all), _) => near(all, draw),
            // These go to the last thread of most blocks, which is the likeliest to be left out.
            (Self::Rare(threshold, usual), _) => match offset / i64::from(bytes.max(1)) {
                511 => near(&[threshold], usual + 1),
                1023 => near(&[threshold], usual + 2),
                _ => near(&[threshold], usual),
            },
            (Self::Mixed(all), _) if share < 0.5 => near(all, 1),
            (Self::Far(side), _) if side > 0.0 || sign == Sign::Signed => {
                let top = match class {
                    Class::Integer => Whole::new(bytes, sign).saturate(FAR),
                    _ if bytes == 2 => LARGEST_HALF,
                    _ => FAR,
                };
                side * (top * (1.0 - share / 16.0)).floor()
            }
            (Self::Far(_), _) => 0.0,
            // A narrow type has too few values to tell its elements apart, so they get fractions.
            (_, Class::Integer) if bytes < 4 => 16.0 + 15.0 * share,
            (_, Class::Integer) => LEVELS as f64 + fine,
            _ => 0.5 + share,
        };
        match self {
            Self::Planted(all, factor) if all.binary_search_by(|it| it.total_cmp(&value)).is_ok() => {
                if class == Class::Integer { (value * factor).floor() } else { value * factor }
            }
            _ => value,
        }
    }

    /// What shared and local memory hold until they are set. `place` counts elements and their owners.
    pub fn unset(self, place: i64, block_size: u32) -> f64 {
        match self {
            Self::Coarse => UNSET,
            // It must win a maximum or a minimum, and show which block let it in.
            _ => (WHOLE.end + f64::from(block_size)) * if place % 2 == 0 { 1.0 } else { -1.0 },
        }
    }
}
