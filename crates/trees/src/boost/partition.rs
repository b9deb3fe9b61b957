//! Dividing a node's rows in place, after Edelkamp and Weiß (2016).
//!
//! Both ends are scanned a block at a time, without a branch, for rows that belong at the other end. Only
//! those are moved.

const BLOCK: usize = 256;

/// Puts the rows that go left first, and returns how many they are.
pub fn partition<T>(rows: &mut [T], goes_right: impl Fn(&T) -> bool) -> usize {
    let (mut front, mut back) = (0, rows.len());
    // For the last block at each end: where it starts, its strays' offsets, and which have yet to move.
    let (mut low, mut low_strays, mut lows) = (0, [0; BLOCK], 0..0);
    let (mut high, mut high_strays, mut highs) = (0, [0; BLOCK], 0..0);
    while front < back {
        if lows.is_empty() {
            (low, front) = (front, back.min(front + BLOCK));
            lows = 0..find(&rows[low..front], &mut low_strays, &goes_right);
        } else {
            high = front.max(back.saturating_sub(BLOCK));
            highs = 0..find(&rows[high..back], &mut high_strays, |row| !goes_right(row));
            back = high;
        }
        let count = lows.len().min(highs.len());
        for (&a, &b) in low_strays[lows.start..][..count].iter().zip(&high_strays[highs.end - count..]) {
            rows.swap(low + usize::from(a), high + usize::from(b));
        }
        (lows.start, highs.end) = (lows.start + count, highs.end - count);
    }
    // One end may have strays left over. They go next to the boundary, nearest first, and it moves past them.
    for &offset in low_strays[lows].iter().rev() {
        front -= 1;
        rows.swap(low + usize::from(offset), front);
    }
    for &offset in &high_strays[highs] {
        rows.swap(high + usize::from(offset), front);
        front += 1;
    }
    front
}

/// Lists the offsets of a block's strays, and returns how many there are.
#[inline(always)]
fn find<T>(block: &[T], strays: &mut [u8; BLOCK], is_stray: impl Fn(&T) -> bool) -> usize {
    let mut count = 0;
    for (offset, row) in block.iter().enumerate() {
        strays[count % BLOCK] = offset as u8;
        count += usize::from(is_stray(row));
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Mt19937;

    #[test]
    fn every_row_ends_on_its_own_side_at_any_length_and_balance() {
        let mut random = Mt19937::new(1);
        for len in (0..40).chain([255, 256, 257, 511, 512, 513, 3000]) {
            for lefts in [0, 1, len / 10, len / 2, len - len / 10, len].map(|lefts: usize| lefts.min(len)) {
                for mut rows in [random.permutation(len), (0..len).collect(), (0..len).rev().collect()] {
                    assert_eq!(partition(&mut rows, |&row| row >= lefts), lefts);
                    rows[..lefts].sort_unstable();
                    rows[lefts..].sort_unstable();
                    assert!(rows.into_iter().eq(0..len), "{lefts} of {len}");
                }
            }
        }
    }
}
