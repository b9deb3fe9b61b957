//! One network of the ensemble: its layers, and how they start, run and become ONNX.

use crate::tensor::{Activation, Heads, Matrix, Tape, Tensor, Weights};
use std::sync::Arc;
use warpbook::internal::{Graph, Value};

pub const HEADS: usize = 8;
const EPSILON: f32 = 1e-5;

/// Names say what a layer does and how wide it is, so a specialist finds the base network's by name.
pub enum Layer {
    Linear {
        name: String,
        inputs: usize,
        outputs: usize,
    },
    Norm {
        name: String,
        width: usize,
    },
    Gelu,
    Dropout(f32),
    /// Adds what these make of its input to that input.
    Residual(Vec<Layer>),
    /// Among the [`HEADS`] slices of one row. The layers make its queries, keys and values.
    Attention {
        parts: Box<[Layer; 3]>,
        slice: usize,
        dropout: f32,
    },
}

/// The study's network. A repeated width is a residual block, and `blocks` more follow the last.
pub fn layers(inputs: usize, widths: &[usize], blocks: usize, dropout: f32) -> Vec<Layer> {
    let linear = |name: &str, inputs, outputs| Layer::Linear { name: name.into(), inputs, outputs };
    let normed = |name: &str, inputs, width| {
        [linear(name, inputs, width), Layer::Norm { name: format!("{name}.norm"), width }]
    };
    let dense = |name: &str, inputs, outputs, dropout| {
        Vec::from_iter(
            normed(name, inputs, outputs).into_iter().chain([Layer::Gelu, Layer::Dropout(dropout)]),
        )
    };
    let block = |name: String, width| {
        let mut inner = dense(&format!("{name}.first"), width, width, dropout);
        inner.extend(normed(&format!("{name}.second"), width, width));
        vec![Layer::Residual(inner), Layer::Gelu]
    };

    let mut width = widths[0];
    let parts = Box::new(["query", "key", "value"].map(|name| linear(name, width, width)));
    let mut layers = dense("front", inputs, width, dropout);
    layers.push(Layer::Residual(vec![
        Layer::Attention { parts, slice: width / HEADS, dropout },
        linear("mix", width, width),
    ]));
    for (at, &next) in widths.iter().enumerate() {
        layers.extend(match at > 0 && next == width {
            true => block(format!("block{next}"), next),
            false => dense(&format!("dense{next}"), width, next, dropout),
        });
        width = next;
    }
    layers.extend((0..blocks).flat_map(|at| block(format!("tail{at}"), width)));
    layers.extend(dense("head", width, width / 2, dropout / 2.0));
    layers.push(linear("answer", width / 2, 1));
    layers
}

/// He's initial weights, drawn uniformly.
pub fn start(layers: &[Layer], weights: &mut Weights, random: &mut u64) {
    for layer in layers {
        match layer {
            Layer::Linear { name, inputs, outputs } => {
                weights.insert_random(
                    format!("{name}.weight"),
                    (*outputs, *inputs),
                    (6.0 / *inputs as f32).sqrt(),
                    random,
                );
                weights.insert(format!("{name}.bias"), Matrix::zeros((1, *outputs)));
            }
            Layer::Norm { name, width } => {
                weights.insert(format!("{name}.weight"), Matrix::ones((1, *width)));
                weights.insert(format!("{name}.bias"), Matrix::zeros((1, *width)));
            }
            Layer::Residual(inner) => start(inner, weights, random),
            Layer::Attention { parts, .. } => start(&parts[..], weights, random),
            Layer::Gelu | Layer::Dropout(_) => {}
        }
    }
}

pub fn forward(layers: &[Layer], tape: &mut Tape, x: &Tensor) -> Tensor {
    layers.iter().fold(x.clone(), |x, layer| match layer {
        Layer::Linear { name, .. } => tape.linear(&x, name),
        Layer::Norm { name, .. } => tape.normalise(&x, name, EPSILON, true),
        Layer::Gelu => tape.activate(&x, Activation::Gelu),
        Layer::Dropout(rate) => tape.dropout(&x, *rate),
        Layer::Residual(inner) => {
            let change = forward(inner, tape, &x);
            tape.add(&x, &change)
        }
        Layer::Attention { parts, slice, dropout } => {
            let slices = parts.each_ref().map(|part| {
                let whole = forward(std::slice::from_ref(part), tape, &x);
                tape.reshape(&whole, *slice)
            });
            let sight = (0..x.value.nrows() * HEADS)
                .map(|at| Vec::from_iter(at / HEADS * HEADS..(at / HEADS + 1) * HEADS));
            let mixed = tape.attend(
                slices.each_ref(),
                &Heads { width: *slice, sight: Arc::new(sight.collect()) },
                *dropout,
            );
            tape.reshape(&mixed, slice * HEADS)
        }
    })
}

pub fn export(layers: &[Layer], weights: &Weights, graph: &mut Graph, x: &Value) -> Value {
    let constant = |graph: &mut Graph, name: &str, part: &str, shape: &[usize]| {
        let weight = Tape::predicting(weights).weight(&format!("{name}.{part}"));
        graph.floats(shape, weight.value.t().iter().copied().collect())
    };
    layers.iter().fold(x.clone(), |x, layer| match layer {
        Layer::Linear { name, inputs, outputs } => {
            let (weight, bias) = (
                constant(graph, name, "weight", &[*inputs, *outputs]),
                constant(graph, name, "bias", &[*outputs]),
            );
            let product = graph.apply("MatMul", &[&x, &weight]);
            graph.apply("Add", &[&product, &bias])
        }
        Layer::Norm { name, width } => {
            let [gain, bias] = ["weight", "bias"].map(|part| constant(graph, name, part, &[*width]));
            graph.layer_norm([&x, &gain, &bias], EPSILON)
        }
        Layer::Gelu => graph.gelu(&x),
        Layer::Dropout(_) => x,
        Layer::Residual(inner) => {
            let change = export(inner, weights, graph, &x);
            graph.apply("Add", &[&x, &change])
        }
        Layer::Attention { parts, slice, .. } => {
            let [queries, keys, values] = parts.each_ref().map(|part| {
                let whole = export(std::slice::from_ref(part), weights, graph, &x);
                graph.reshape(&whole, &[HEADS, *slice])
            });
            let (keys, scale) = (graph.transpose(&keys), graph.floats(&[1], vec![(*slice as f32).sqrt()]));
            let scores = graph.apply("MatMul", &[&queries, &keys]);
            let scores = graph.apply("Div", &[&scores, &scale]);
            let shares = graph.apply("Softmax", &[&scores]);
            let mixed = graph.apply("MatMul", &[&shares, &values]);
            graph.reshape(&mixed, &[slice * HEADS])
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::uniform;

    /// Central differences along each weight's own gradient, with the same dropout at each point.
    #[test]
    fn every_weight_gets_the_gradient_that_differences_give() {
        let (layers, mut weights, mut random) = (layers(5, &[32, 32, 16], 1, 0.15), Weights::default(), 7);
        start(&layers, &mut weights, &mut random);
        let mut draw = |width| Matrix::from_shape_simple_fn((24, width), || 2.0 * uniform(&mut random) - 1.0);
        let (x, y) = (Tensor::from(draw(5)), draw(1));
        let run = |weights: &Weights| {
            let mut tape = Tape::training(weights, 3);
            let predicted = forward(&layers, &mut tape, &x);
            let loss = tape.squared_error(&predicted, &y);
            (loss.value[[0, 0]], tape.gradients(&loss))
        };
        let gradients = run(&weights).1;
        for (name, _) in weights.all() {
            let length = gradients[name].iter().map(|slope| slope * slope).sum::<f32>().sqrt();
            let moved = |step: f32| {
                let mut moved = weights.clone();
                moved.get_mut(name).unwrap().scaled_add(step / length, &gradients[name]);
                run(&moved).0
            };
            let slope = (moved(3e-3) - moved(-3e-3)) / 6e-3;
            assert!(length > 1e-3 && (slope / length - 1.0).abs() < 0.02, "{name}: {slope} against {length}");
        }
    }
}
