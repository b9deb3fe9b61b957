//! Products, normalisation, activations and losses, each with its derivative.

use super::{Matrix, Tape, Tensor, cells, cells_mut, uniform};
use ndarray::{ArrayView2, Axis, linalg::general_mat_mul};
use rayon::prelude::*;

/// A product is shared out in strips of this many columns, whatever the number of threads.
const STRIP: usize = 192;
const BLOCK: usize = 1 << 14;

pub fn dot(a: ArrayView2<f32>, b: ArrayView2<f32>) -> Matrix {
    let mut product = Matrix::zeros((a.nrows(), b.ncols()));
    let strips: Vec<_> =
        product.axis_chunks_iter_mut(Axis(1), STRIP).zip(b.axis_chunks_iter(Axis(1), STRIP)).collect();
    strips.into_par_iter().for_each(|(mut strip, b)| general_mat_mul(1.0, &a, &b, 0.0, &mut strip));
    product
}

fn column_sums(matrix: &Matrix) -> Matrix {
    let mut sums = Matrix::zeros((1, matrix.ncols()));
    matrix.rows().into_iter().for_each(|row| sums += &row);
    sums
}

/// Each is `x · sigmoid(u(x))`.
#[derive(Clone, Copy)]
pub enum Activation {
    /// In its tanh form.
    Gelu,
    Silu,
}

impl Activation {
    /// The value and the slope.
    fn at(self, x: f32) -> (f32, f32) {
        // √(8/π), and that times 0.044715.
        let (linear, cubic) = match self {
            Self::Gelu => (1.595_769, 0.071_354_82),
            Self::Silu => (1.0, 0.0),
        };
        let gate = 1.0 / (1.0 + (-x * (linear + cubic * x * x)).clamp(-40.0, 40.0).exp());
        (x * gate, gate + x * gate * (1.0 - gate) * (linear + 3.0 * cubic * x * x))
    }
}

impl Tape<'_> {
    /// `x` times the transpose of `weight`, which has a row for each output.
    pub fn product(&mut self, x: &Tensor, weight: &Tensor) -> Tensor {
        let (slots, right) = ([x.slot, weight.slot], weight.value.clone());
        let left = weight.slot.map(|_| x.value.clone());
        self.record(dot(x.value.view(), right.t()), &[x, weight], move |gradient, sums| {
            sums.add(slots[0], || dot(gradient.view(), right.view()));
            left.iter().for_each(|left| sums.add(slots[1], || dot(gradient.t(), left.view())));
        })
    }

    /// The layer with the weights `name.weight` and perhaps `name.bias`.
    pub fn linear(&mut self, x: &Tensor, name: &str) -> Tensor {
        let weight = self.weight(&format!("{name}.weight"));
        let product = self.product(x, &weight);
        self.with_bias(product, name)
    }

    fn with_bias(&mut self, x: Tensor, name: &str) -> Tensor {
        let Some(bias) = self.find(&format!("{name}.bias")) else { return x };
        let slots = [x.slot, bias.slot];
        self.record(&*x.value + &*bias.value, &[&x, &bias], move |gradient, sums| {
            sums.add(slots[1], || column_sums(&gradient));
            sums.add(slots[0], || gradient);
        })
    }

    pub fn add(&mut self, a: &Tensor, b: &Tensor) -> Tensor {
        let slots = [a.slot, b.slot];
        self.record(&*a.value + &*b.value, &[a, b], move |gradient, sums| {
            sums.add(slots[0], || gradient.clone());
            sums.add(slots[1], || gradient);
        })
    }

    pub fn multiply(&mut self, a: &Tensor, b: &Tensor) -> Tensor {
        let (left, right) = (a.clone(), b.clone());
        self.record(&*a.value * &*b.value, &[a, b], move |gradient, sums| {
            sums.add(left.slot, || &gradient * &*right.value);
            sums.add(right.slot, || gradient * &*left.value);
        })
    }

    pub fn activate(&mut self, x: &Tensor, activation: Activation) -> Tensor {
        let (mut values, mut slopes, slot) = ((*x.value).clone(), Matrix::zeros(x.value.dim()), x.slot);
        let blocks =
            cells_mut(&mut values).par_chunks_mut(BLOCK).zip(cells_mut(&mut slopes).par_chunks_mut(BLOCK));
        blocks.for_each(|(values, slopes)| {
            values.iter_mut().zip(slopes).for_each(|(value, slope)| (*value, *slope) = activation.at(*value));
        });
        self.record(values, &[x], move |gradient, sums| sums.add(slot, || gradient * slopes))
    }

    /// What dropout multiplies by: zero, or else enough to keep the mean.
    pub(super) fn mask(&mut self, shape: (usize, usize), rate: f32) -> Option<Matrix> {
        let (noise, kept) = (self.noise.as_mut().filter(|_| rate > 0.0)?, 1.0 / (1.0 - rate));
        Some(Matrix::from_shape_simple_fn(shape, || f32::from(uniform(noise) >= rate) * kept))
    }

    pub fn dropout(&mut self, x: &Tensor, rate: f32) -> Tensor {
        self.mask(x.value.dim(), rate).map_or(x.clone(), |mask| self.multiply(x, &mask.into()))
    }

    /// Scales each row to unit size, and then by `name.weight`. Centred, that is layer normalisation, and
    /// otherwise RMS normalisation.
    pub fn normalise(&mut self, x: &Tensor, name: &str, epsilon: f32, is_centred: bool) -> Tensor {
        let (gain, width) = (self.weight(&format!("{name}.weight")), x.value.ncols() as f32);
        let (mut unit, mut scales) = ((*x.value).clone(), Vec::new());
        for mut row in unit.rows_mut() {
            if is_centred {
                row -= row.sum() / width;
            }
            let scale = (row.dot(&row) / width + epsilon).sqrt().recip();
            row *= scale;
            scales.push(scale);
        }
        let (value, slot, kept) = (&unit * &*gain.value, x.slot, gain.clone());
        let scaled = self.record(value, &[x, &gain], move |gradient, sums| {
            sums.add(kept.slot, || column_sums(&(&gradient * &unit)));
            sums.add(slot, || {
                let mut gradient = gradient * &*kept.value;
                for ((mut row, unit), scale) in gradient.rows_mut().into_iter().zip(unit.rows()).zip(scales) {
                    let (along, mean) =
                        (row.dot(&unit) / width, if is_centred { row.sum() / width } else { 0.0 });
                    row.zip_mut_with(&unit, |cell, unit| *cell = scale * (*cell - mean - unit * along));
                }
                gradient
            });
        });
        self.with_bias(scaled, name)
    }

    pub fn rows(&mut self, x: &Tensor, rows: Vec<usize>) -> Tensor {
        let (shape, slot) = (x.value.dim(), x.slot);
        let picked =
            Matrix::from_shape_fn((rows.len(), shape.1), |(row, column)| x.value[[rows[row], column]]);
        self.record(picked, &[x], move |gradient, sums| {
            sums.add(slot, || {
                let mut spread = Matrix::zeros(shape);
                rows.iter()
                    .zip(gradient.rows())
                    .for_each(|(&row, part)| spread.row_mut(row).scaled_add(1.0, &part));
                spread
            });
        })
    }

    /// The same cells in rows of `width`, which divides their number.
    pub fn reshape(&mut self, x: &Tensor, width: usize) -> Tensor {
        let reshaped = |matrix: &Matrix, width: usize| {
            Matrix::from_shape_vec((matrix.len() / width, width), cells(matrix).into())
                .expect("the width divides")
        };
        let (before, slot) = (x.value.ncols(), x.slot);
        self.record(reshaped(&x.value, width), &[x], move |gradient, sums| {
            sums.add(slot, || reshaped(&gradient, before))
        })
    }

    fn mean_loss(&mut self, x: &Tensor, total: f32, slopes: Matrix) -> Tensor {
        let (count, slot) = (x.value.nrows() as f32, x.slot);
        self.record(Matrix::from_elem((1, 1), total / count), &[x], move |gradient, sums| {
            sums.add(slot, || slopes * (gradient[[0, 0]] / count));
        })
    }

    pub fn squared_error(&mut self, predicted: &Tensor, wanted: &Matrix) -> Tensor {
        let errors = &*predicted.value - wanted;
        self.mean_loss(predicted, errors.iter().map(|error| error * error).sum(), errors * 2.0)
    }

    pub fn cross_entropy(&mut self, logits: &Tensor, wanted: &[u32]) -> Tensor {
        let (mut slopes, width) = ((*logits.value).clone(), logits.value.ncols());
        let one = |(row, &token): (&mut [f32], &u32)| {
            let logit = row[token as usize];
            let loss = softmax(row) - logit;
            row[token as usize] -= 1.0;
            loss
        };
        let losses: Vec<f32> = cells_mut(&mut slopes).par_chunks_mut(width).zip(wanted).map(one).collect();
        self.mean_loss(logits, losses.iter().sum(), slopes)
    }
}

/// Turns scores into shares, and returns the logarithm of the sum of their exponentials.
pub(super) fn softmax(scores: &mut [f32]) -> f32 {
    let largest = scores.iter().copied().fold(f32::MIN, f32::max);
    // Shares too small to matter would be subnormal in the products that follow, which is slow.
    scores.iter_mut().for_each(|score| *score = (*score - largest).max(-40.0).exp());
    let total = scores.iter().map(|&score| f64::from(score)).sum::<f64>() as f32;
    scores.iter_mut().for_each(|score| *score /= total);
    largest + total.ln()
}
