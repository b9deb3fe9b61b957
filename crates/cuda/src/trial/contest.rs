//! Which values a run has compared with each other.
//!
//! The output of a maximum shows a dropped value only if that was the largest. But every other value must
//! come out lower in some comparison, so one that does so under one block and not another is suspect.

use super::{
    input::{FAR, is_distinct},
    value::Value,
};
use foldhash::fast::FixedState;
use std::collections::HashMap;

const MAX_THRESHOLDS: usize = 8;

struct Entrant {
    /// The input that it was probably made from.
    source: f64,
    /// Whether it has come out lower, and higher.
    outcomes: [bool; 2],
}

pub struct Contests {
    /// By the bits of the value.
    entrants: HashMap<u64, Entrant, FixedState>,
    /// By thread, the last input that it was the first to load.
    latest: Vec<f64>,
    /// The sizes of the source's numbers that could be taken for input.
    literals: Vec<f64>,
    /// Whether an input has met a constant below it, and above it, that other input could pass.
    pub has_met_bound: [bool; 2],
    /// The first few numbers that an input has been tested against.
    pub thresholds: Vec<f64>,
}

impl Contests {
    pub fn new(threads: usize, thresholds: &[f64]) -> Self {
        Self {
            entrants: HashMap::default(),
            latest: vec![0.0; threads],
            literals: Vec::new(),
            has_met_bound: [false; 2],
            thresholds: thresholds.into(),
        }
    }

    pub fn see_literal(&mut self, value: f64) {
        if self.is_input(value) {
            self.literals.push(value.abs());
        }
    }

    fn is_input(&self, value: f64) -> bool {
        is_distinct(value) && !self.literals.contains(&value.abs())
    }

    fn enter(&mut self, thread: u32, value: f64, is_loaded: bool) -> &mut Entrant {
        let latest = &mut self.latest[thread as usize];
        self.entrants.entry(value.to_bits()).or_insert_with(|| {
            *latest = if is_loaded { value } else { *latest };
            Entrant { source: *latest, outcomes: [false; 2] }
        })
    }

    /// Notes a value on its way into or out of memory. One that is loaded before it is stored is an input.
    pub fn see(&mut self, thread: u32, value: f64, is_loaded: bool) {
        if is_distinct(value) {
            self.enter(thread, value, is_loaded);
        }
    }

    /// Notes that each of the `threads` has compared `a` with `b`, for order or else for equality.
    pub fn hold(&mut self, threads: &[u32], a: &Value, b: &Value, is_ordering: bool) {
        for (at, &thread) in threads.iter().enumerate() {
            let (a, b) = (a.at(at), b.at(at));
            match [a, b].map(|it| (it, self.is_input(it))) {
                // Inputs that are all near one number are often equal, whichever it is.
                [(_, true), (_, true)] if a != b && !is_ordering => self.see_threshold(1.0),
                [(_, true), (_, true)] if a != b => {
                    self.enter(thread, a, false).outcomes[usize::from(a > b)] = true;
                    self.enter(thread, b, false).outcomes[usize::from(b > a)] = true;
                }
                [(input, true), (bound, false)] | [(bound, false), (input, true)] if bound.abs() < FAR => {
                    self.has_met_bound[usize::from(bound > input)] |= is_ordering;
                    self.see_threshold(bound);
                }
                _ => {}
            }
        }
    }

    fn see_threshold(&mut self, value: f64) {
        if self.thresholds.len() < MAX_THRESHOLDS && !self.thresholds.contains(&value) {
            self.thresholds.push(value);
        }
    }

    fn compared(&self) -> impl Iterator<Item = (&u64, &Entrant)> {
        self.entrants.iter().filter(|it| it.1.outcomes.contains(&true))
    }

    pub fn is_empty(&self) -> bool {
        self.compared().next().is_none()
    }

    /// Whether `outcome` puts a value out of the running. Half or more of a maximum's values never come out
    /// higher, and which those are is rightly up to the block.
    fn eliminates(&self, outcome: usize) -> bool {
        4 * self.compared().filter(|it| !it.1.outcomes[outcome]).count() < self.compared().count()
    }

    /// In order, the inputs behind the values that only one of the two runs has put out of the running.
    pub fn suspects(&self, other: &Self) -> Vec<f64> {
        let mut all = Vec::new();
        for outcome in (0..2).filter(|it| self.eliminates(*it) || other.eliminates(*it)) {
            for (own, theirs) in [(self, other), (other, self)] {
                let is_out =
                    |bits| theirs.entrants.get(bits).is_some_and(|it: &Entrant| it.outcomes[outcome]);
                let unmatched =
                    own.entrants.iter().filter(|(bits, it)| it.outcomes[outcome] && !is_out(*bits));
                all.extend(unmatched.map(|it| it.1.source));
            }
        }
        all.sort_by(f64::total_cmp);
        all
    }
}
