//! The range of an integer type, and what becomes of a number outside it.

use crate::types::{Sign, Type};

/// Its bytes and sign. Of two operands, C converts to the one that is later in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Whole(u32, Sign);

pub const INT: Whole = Whole(4, Sign::Signed);
pub const UNSIGNED: Whole = Whole(4, Sign::Unsigned);
/// Any 64-bit integer. A number here has too few bits to wrap at that width.
pub const LONG: Whole = Whole(8, Sign::Signed);

impl Whole {
    pub fn new(bytes: u32, sign: Sign) -> Self {
        Self(bytes, sign).min(LONG)
    }

    pub fn of(named: Type) -> Self {
        Self::new(named.bytes, named.sign)
    }

    fn limits(self) -> (f64, f64) {
        let count = (1_u64 << (8 * self.0.min(4))) as f64;
        match self.1 {
            _ if self == LONG => (f64::NEG_INFINITY, f64::INFINITY),
            Sign::Signed => (-count / 2.0, count / 2.0 - 1.0),
            Sign::Unsigned => (0.0, count - 1.0),
            Sign::Boolean => (0.0, 1.0),
        }
    }

    /// NaN passes, as it marks a value that the order of the threads decides.
    pub fn holds(self, number: f64) -> bool {
        let (low, high) = self.limits();
        !(number < low || number > high)
    }

    /// Another integer as one of these.
    pub fn wrap(self, number: f64) -> f64 {
        let (low, high) = self.limits();
        match self.1 {
            _ if self.holds(number) => number,
            Sign::Boolean => 1.0,
            _ => ((number - low) as i64 & (high - low) as i64) as f64 + low,
        }
    }

    /// A real number as one of these. A GPU stops at the nearest limit.
    pub fn saturate(self, number: f64) -> f64 {
        let (low, high) = self.limits();
        if self.1 == Sign::Boolean { (number != 0.0).into() } else { number.trunc().clamp(low, high) }
    }
}
