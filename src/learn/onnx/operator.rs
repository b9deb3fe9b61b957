//! The operators that our exports use. Numbers are doubles on three axes, whatever the file calls them.

use super::{
    proto::{self, FLOAT, Node},
    trees::Trees,
};
use ndarray::{Array2, Array3, ArrayView3, Axis, Zip, concatenate, linalg::general_mat_mul};

/// No value of ours comes near this many elements, and a damaged file must not exhaust memory.
const LARGEST: usize = 1 << 27;

#[derive(Clone)]
pub enum Tensor {
    Numbers(Array3<f64>),
    Texts(Vec<String>),
}

impl Tensor {
    pub fn read(stored: &proto::Tensor) -> Option<Self> {
        if !stored.string_data.is_empty() {
            return Some(Self::Texts(stored.string_data.clone()));
        }
        let floats = stored.float_data.iter().map(|&value| f64::from(value));
        let values = floats.chain(stored.int64_data.iter().map(|&value| value as f64));
        let values = values.chain(stored.double_data.iter().copied()).collect();
        let shape = padded(stored.dims.iter().map(|&length| usize::try_from(length).ok()))?;
        Array3::from_shape_vec(shape, values).ok().map(Self::Numbers)
    }

    pub fn numbers(&self) -> Option<ArrayView3<'_, f64>> {
        if let Self::Numbers(numbers) = self { Some(numbers.view()) } else { None }
    }
}

/// A shape with leading ones, which is how ONNX broadcasts.
fn padded(lengths: impl ExactSizeIterator<Item = Option<usize>>) -> Option<[usize; 3]> {
    let (mut shape, first) = ([1; 3], 3_usize.checked_sub(lengths.len())?);
    for (slot, length) in shape[first..].iter_mut().zip(lengths) {
        *slot = length?;
    }
    bounded(shape)
}

fn bounded(shape: [usize; 3]) -> Option<[usize; 3]> {
    let count = shape.iter().try_fold(1_usize, |count, &length| count.checked_mul(length))?;
    (1..=LARGEST).contains(&count).then_some(shape)
}

fn common_shape(inputs: &[ArrayView3<f64>]) -> Option<[usize; 3]> {
    bounded([0, 1, 2].map(|axis| inputs.iter().map(|input| input.shape()[axis]).max().unwrap_or(0)))
}

pub enum Operator {
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    Where,
    Equal,
    Concat,
    Reshape,
    Transpose,
    MatMul,
    Softmax,
    LayerNorm { epsilon: f64 },
    Trees(Trees),
}

fn gelu(x: f64) -> f64 {
    x / (1.0 + (-(8.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x * x * x)).exp())
}

impl Operator {
    pub fn read(node: &Node) -> Option<Self> {
        Some(match node.op_type.as_str() {
            "Cast" if node.get("to")?.i == Some(FLOAT.into()) => Self::Unary(|x| f64::from(x as f32)),
            "Cast" | "Identity" => Self::Unary(|x| x),
            "Log" => Self::Unary(f64::ln),
            "Exp" => Self::Unary(f64::exp),
            "Gelu" => Self::Unary(gelu),
            "Add" => Self::Binary(|a, b| a + b),
            "Sub" => Self::Binary(|a, b| a - b),
            "Mul" => Self::Binary(|a, b| a * b),
            "Div" => Self::Binary(|a, b| a / b),
            "GreaterOrEqual" => Self::Binary(|a, b| f64::from(a >= b)),
            "Where" => Self::Where,
            "Equal" => Self::Equal,
            "Concat" => Self::Concat,
            "Reshape" => Self::Reshape,
            "Transpose" => Self::Transpose,
            "MatMul" => Self::MatMul,
            "Softmax" => Self::Softmax,
            "LayerNormalization" => Self::LayerNorm { epsilon: node.get("epsilon")?.f?.into() },
            "TreeEnsembleRegressor" => Self::Trees(Trees::read(node)?),
            _ => return None,
        })
    }

    /// `None` if the inputs do not suit it.
    pub fn apply(&self, inputs: &[&Tensor]) -> Option<Array3<f64>> {
        if let (Self::Equal, [Tensor::Texts(cells), Tensor::Texts(levels)]) = (self, inputs) {
            let shape = bounded([1, cells.len(), levels.len()])?;
            return Some(Array3::from_shape_fn(shape, |(_, row, level)| {
                f64::from(cells[row] == levels[level])
            }));
        }
        let inputs = inputs.iter().map(|input| input.numbers()).collect::<Option<Vec<_>>>()?;
        Some(match (self, &inputs[..]) {
            (Self::Unary(function), [x]) => x.mapv(function),
            (Self::Binary(function), [a, b]) => {
                let shape = common_shape(&inputs)?;
                Zip::from(a.broadcast(shape)?).and(b.broadcast(shape)?).map_collect(|&a, &b| function(a, b))
            }
            (Self::Where, [test, a, b]) => {
                let shape = common_shape(&inputs)?;
                let all = Zip::from(test.broadcast(shape)?).and(a.broadcast(shape)?).and(b.broadcast(shape)?);
                all.map_collect(|&test, &a, &b| if test == 0.0 { b } else { a })
            }
            (Self::Concat, _) if inputs.iter().map(|input| input.len()).sum::<usize>() <= LARGEST => {
                concatenate(Axis(2), &inputs).ok()?
            }
            (Self::Reshape, [x, wanted]) => {
                let row: f64 = wanted.iter().filter(|length| **length > 0.0).product();
                let length =
                    |&length: &f64| Some(if length < 0.0 { x.len() as f64 / row } else { length } as usize);
                x.to_shape(padded(wanted.iter().map(length))?).ok()?.into_owned()
            }
            (Self::Transpose, [x]) => x.permuted_axes([0, 2, 1]).to_owned(),
            (Self::MatMul, [a, b]) if a.dim().0 == b.dim().0 && a.dim().2 == b.dim().1 => {
                let mut products = Array3::zeros(bounded([a.dim().0, a.dim().1, b.dim().2])?);
                for ((a, b), mut product) in a.outer_iter().zip(b.outer_iter()).zip(products.outer_iter_mut())
                {
                    general_mat_mul(1.0, &a, &b, 0.0, &mut product);
                }
                products
            }
            (Self::Softmax, [x]) => {
                let mut shares = x.to_owned();
                for mut row in shares.rows_mut() {
                    let largest = row.fold(f64::MIN, |largest, &value| largest.max(value));
                    row.mapv_inplace(|value| (value - largest).exp());
                    row /= row.sum();
                }
                shares
            }
            (Self::LayerNorm { epsilon }, [x, gain, bias]) => {
                let mut scaled = x.to_owned();
                for mut row in scaled.rows_mut() {
                    row -= row.mean()?;
                    row /= (row.dot(&row) / row.len() as f64 + epsilon).sqrt();
                }
                scaled * gain.broadcast(x.dim())? + bias.broadcast(x.dim())?
            }
            (Self::Trees(trees), [x]) if x.dim().2 >= trees.width => {
                let predictions: Array2<f64> = x.map_axis(Axis(2), |row| trees.predict(row));
                predictions.insert_axis(Axis(2))
            }
            _ => return None,
        })
    }
}
