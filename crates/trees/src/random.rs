//! The generator behind NumPy's `RandomState`, so that a seed picks the rows it picks in Python.

const WORDS: usize = 624;

/// The 32-bit Mersenne Twister (Matsumoto and Nishimura, 1998), drawn from as NumPy does.
///
/// ```
/// let order = warpbook_trees::Mt19937::new(42).permutation(10);
/// assert_eq!(order, [8, 1, 5, 0, 7, 2, 9, 4, 3, 6]);
/// ```
#[derive(Debug, Clone)]
pub struct Mt19937 {
    state: [u32; WORDS],
    next: usize,
}

impl Mt19937 {
    /// The generator of `numpy.random.RandomState(seed)`.
    pub fn new(seed: u32) -> Self {
        let mut state = [seed; WORDS];
        for i in 1..WORDS {
            let previous = state[i - 1];
            state[i] = (previous ^ (previous >> 30)).wrapping_mul(1_812_433_253).wrapping_add(i as u32);
        }
        Self { state, next: 0 }
    }

    fn word(&mut self) -> u32 {
        let (i, state) = (self.next, &mut self.state);
        let joined = (state[i] & 0x8000_0000) | (state[(i + 1) % WORDS] & 0x7fff_ffff);
        state[i] = state[(i + 397) % WORDS] ^ (joined >> 1) ^ ((joined & 1) * 0x9908_b0df);
        self.next = (i + 1) % WORDS;
        let mut word = state[i];
        word ^= word >> 11;
        word ^= (word << 7) & 0x9d2c_5680;
        word ^= (word << 15) & 0xefc6_0000;
        word ^ (word >> 18)
    }

    /// A whole number from 0 to `max`, both included.
    pub fn up_to(&mut self, max: u32) -> u32 {
        if max == 0 {
            return 0;
        }
        loop {
            let draw = self.word() & (u32::MAX >> max.leading_zeros());
            if draw <= max {
                return draw;
            }
        }
    }

    /// A number in `[0, 1)` with 53 random bits.
    pub fn uniform(&mut self) -> f64 {
        let (high, low) = (u64::from(self.word() >> 5), u64::from(self.word() >> 6));
        ((high << 26) | low) as f64 / (1_u64 << 53) as f64
    }

    /// Reorders `items` at random.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for i in (1..items.len()).rev() {
            items.swap(i, self.up_to(i as u32) as usize);
        }
    }

    /// The numbers `0..n` in random order.
    pub fn permutation(&mut self, n: usize) -> Vec<usize> {
        let mut order: Vec<_> = (0..n).collect();
        self.shuffle(&mut order);
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_match_numpy() {
        assert_eq!(Mt19937::new(42).word(), 1_608_637_542);
        assert_eq!(Mt19937::new(42).uniform(), 0.374_540_118_847_362_5);
        assert_eq!(Mt19937::new(42).permutation(14_760)[..5], [1739, 3954, 3820, 12914, 1747]);
        assert_eq!(Mt19937::new(4).permutation(1596)[..5], [289, 1189, 1162, 1263, 57]);
    }
}
