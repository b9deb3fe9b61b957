//! The decoder of Llama and Qwen2, on many texts at once.

use super::config::Config;
use crate::tensor::{Activation, Heads, Matrix, Tape, Tensor};
use ndarray::Axis;
use std::{collections::HashMap, sync::Arc};

/// The names of a low-rank change's two factors, after the layer's.
pub const FACTORS: [&str; 2] = ["narrow", "widen"];

/// Texts as a tree of tokens, so that a start that several share is worked out once, and none is padded.
#[derive(Default)]
pub struct Texts {
    /// Each node's parent and token.
    nodes: Vec<(Option<usize>, u32)>,
    places: HashMap<(Option<usize>, u32), usize>,
    /// How many nodes the decoder has read, and their keys and values in each layer.
    read: usize,
    memory: Vec<[Tensor; 2]>,
}

impl Texts {
    /// The node for `token` after `parent`.
    pub fn push(&mut self, parent: Option<usize>, token: u32) -> usize {
        *self.places.entry((parent, token)).or_insert_with(|| {
            self.nodes.push((parent, token));
            self.nodes.len() - 1
        })
    }

    /// A node that no other text shares, and that the decoder is therefore yet to read.
    pub fn grow(&mut self, parent: usize, token: u32) -> usize {
        self.nodes.push((Some(parent), token));
        self.nodes.len() - 1
    }

    /// The node of each of a text's tokens.
    pub fn add(&mut self, tokens: &[u32]) -> Vec<usize> {
        let mut last = None;
        tokens.iter().map(|&token| *last.insert(self.push(last, token))).collect()
    }

    fn ancestry(&self, node: usize) -> Vec<usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].0).collect()
    }

    fn remember(&mut self, layer: usize, new: [Tensor; 2]) -> &[Tensor; 2] {
        match self.memory.get_mut(layer) {
            Some(old) => old.iter_mut().zip(new).for_each(|(old, new)| {
                let old: &mut Matrix = Arc::make_mut(&mut old.value);
                old.append(Axis(0), new.value.view()).expect("a layer's width does not change");
            }),
            None => self.memory.push(new),
        }
        &self.memory[layer]
    }
}

/// A linear layer, with its low-rank change if it has one.
fn project(tape: &mut Tape, x: &Tensor, name: &str) -> Tensor {
    let plain = tape.linear(x, name);
    let [Some(narrow), Some(widen)] = FACTORS.map(|factor| tape.find(&format!("{name}.{factor}"))) else {
        return plain;
    };
    let few = tape.product(x, &narrow);
    let change = tape.product(&few, &widen);
    tape.add(&plain, &change)
}

/// Reads the new nodes of `texts`, and returns the logits of the token after each of `wanted`, which are
/// among them. Gradients flow only through a first reading.
pub fn logits(config: &Config, tape: &mut Tape, texts: &mut Texts, wanted: &[usize]) -> Tensor {
    let (new, epsilon) = (texts.read..texts.nodes.len(), config.rms_norm_eps);
    let (sight, frequencies) =
        (Vec::from_iter(new.clone().map(|node| texts.ancestry(node))), config.frequencies());
    let turn = |seen: &Vec<usize>| {
        frequencies.iter().map(|rate| ((seen.len() - 1) as f32 * rate).sin_cos()).collect()
    };
    let turns = Arc::new(sight.iter().map(turn).collect());
    let heads = Heads { width: config.head_width(), sight: Arc::new(sight) };

    let words = tape.weight("model.embed_tokens.weight");
    let mut x = tape.rows(&words, texts.nodes[new.clone()].iter().map(|node| node.1 as usize).collect());
    for layer in 0..config.num_hidden_layers {
        let name = |part: &str| format!("model.layers.{layer}.{part}");
        let normal = tape.normalise(&x, &name("input_layernorm"), epsilon, false);
        let [queries, keys, values] =
            ["q", "k", "v"].map(|part| project(tape, &normal, &name(&format!("self_attn.{part}_proj"))));
        let (queries, keys) = (tape.rotate(&queries, &turns), tape.rotate(&keys, &turns));
        let [keys, values] = texts.remember(layer, [keys, values]);
        let mixed = tape.attend([&queries, keys, values], &heads, 0.0);
        let change = project(tape, &mixed, &name("self_attn.o_proj"));
        x = tape.add(&x, &change);

        let normal = tape.normalise(&x, &name("post_attention_layernorm"), epsilon, false);
        let [gate, up] = ["mlp.gate_proj", "mlp.up_proj"].map(|part| project(tape, &normal, &name(part)));
        let gate = tape.activate(&gate, Activation::Silu);
        let gated = tape.multiply(&gate, &up);
        let change = project(tape, &gated, &name("mlp.down_proj"));
        x = tape.add(&x, &change);
    }
    texts.read = new.end;
    let x = tape.rows(&x, wanted.iter().map(|node| node - new.start).collect());
    let x = tape.normalise(&x, "model.norm", epsilon, false);
    let head = tape.find("lm_head.weight").unwrap_or(words);
    tape.product(&x, &head)
}
