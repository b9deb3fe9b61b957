//! Matrices of `f32` that remember how they were computed, so that a loss can be differentiated.
//!
//! Only the operations of our two kinds of network are here. Each sums in a fixed order, so results
//! are the same at any thread count.

mod attention;
mod layers;
mod weights;

pub use attention::Heads;
pub use layers::{Activation, dot};
pub use weights::{Matrices, Weights, decode, encode};

use ndarray::Array2;
use std::{collections::BTreeMap, sync::Arc};

pub type Matrix = Array2<f32>;

/// A matrix in standard layout, and the slot of its gradient if it needs one.
#[derive(Clone)]
pub struct Tensor {
    pub value: Arc<Matrix>,
    slot: Option<usize>,
}

impl From<Matrix> for Tensor {
    fn from(value: Matrix) -> Self {
        Self { value: Arc::new(value), slot: None }
    }
}

/// The gradients found so far.
pub struct Sums(Vec<Option<Matrix>>);

impl Sums {
    /// `gradient` is not worked out for a constant, which is what makes frozen weights cheap.
    fn add(&mut self, slot: Option<usize>, gradient: impl FnOnce() -> Matrix) {
        match slot.map(|slot| &mut self.0[slot]) {
            Some(Some(sum)) => *sum += &gradient(),
            Some(empty) => *empty = Some(gradient()),
            None => {}
        }
    }
}

/// Passes the gradient of an operation's result on to its inputs.
type Backward = Box<dyn FnOnce(Matrix, &mut Sums)>;

/// One pass through a network.
pub struct Tape<'w> {
    weights: &'w Weights,
    /// One for each slot; a weight has none.
    steps: Vec<Option<Backward>>,
    weight_slots: BTreeMap<String, usize>,
    is_recording: bool,
    /// The state from which dropout draws. Without one nothing is dropped.
    noise: Option<u64>,
}

impl<'w> Tape<'w> {
    pub fn predicting(weights: &'w Weights) -> Self {
        Self { weights, steps: Vec::new(), weight_slots: BTreeMap::new(), is_recording: false, noise: None }
    }

    pub fn training(weights: &'w Weights, seed: u64) -> Self {
        Self { is_recording: true, noise: Some(seed), ..Self::predicting(weights) }
    }

    pub fn find(&mut self, name: &str) -> Option<Tensor> {
        let (value, is_trained) = self.weights.get(name)?;
        let slot = (self.is_recording && is_trained).then(|| {
            *self.weight_slots.entry(name.into()).or_insert_with(|| {
                self.steps.push(None);
                self.steps.len() - 1
            })
        });
        Some(Tensor { value: value.clone(), slot })
    }

    pub fn weight(&mut self, name: &str) -> Tensor {
        self.find(name).expect("a network's weights are checked when they are made or read")
    }

    fn record(
        &mut self,
        value: Matrix,
        inputs: &[&Tensor],
        backward: impl FnOnce(Matrix, &mut Sums) + 'static,
    ) -> Tensor {
        let slot = inputs.iter().any(|input| input.slot.is_some()).then(|| {
            self.steps.push(Some(Box::new(backward)));
            self.steps.len() - 1
        });
        Tensor { value: Arc::new(value), slot }
    }

    /// The gradient of `loss`, which is one number, by each trained weight that it depends on.
    pub fn gradients(self, loss: &Tensor) -> Matrices {
        let mut sums = Sums(vec![None; self.steps.len()]);
        sums.add(loss.slot, || Matrix::ones((1, 1)));
        for (slot, backward) in self.steps.into_iter().enumerate().rev() {
            if let Some(backward) = backward
                && let Some(gradient) = sums.0[slot].take()
            {
                backward(gradient, &mut sums);
            }
        }
        self.weight_slots.into_iter().filter_map(|(name, slot)| Some((name, sums.0[slot].take()?))).collect()
    }
}

pub fn cells(matrix: &Matrix) -> &[f32] {
    matrix.as_slice().expect("matrices are in standard layout")
}

pub fn cells_mut(matrix: &mut Matrix) -> &mut [f32] {
    matrix.as_slice_mut().expect("matrices are in standard layout")
}

/// The next draw of SplitMix64 (Steele, Lea and Flood, 2014).
pub fn draw(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

/// A draw from `[0, 1)`.
pub fn uniform(state: &mut u64) -> f32 {
    (draw(state) >> 40) as f32 / (1 << 24) as f32
}
