//! `config.json` of the Llama and Qwen2 families.

use serde::Deserialize;
use std::f32::consts::TAU;
use warpbook::{Error, Result};

#[derive(Clone, Deserialize)]
pub struct Config {
    model_type: String,
    hidden_size: usize,
    intermediate_size: usize,
    pub vocab_size: usize,
    pub num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    pub rms_norm_eps: f32,
    hidden_act: Option<String>,
    #[serde(default)]
    pub tie_word_embeddings: bool,
    #[serde(default)]
    use_sliding_window: bool,
    rope_theta: Option<f32>,
    /// Before version 5 of transformers, and since.
    rope_scaling: Option<Rope>,
    rope_parameters: Option<Rope>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: f32,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

impl Rope {
    fn kind(&self) -> &str {
        self.rope_type.as_ref().or(self.r#type.as_ref()).map_or("default", String::as_str)
    }
}

impl Config {
    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Kind {
            model_type: String,
        }
        let damaged = |cause| Error::format(format!("this is not a model's configuration ({cause})"));
        let unsupported = |what: String| {
            Err(Error::invalid(format!("{what} is not supported"))
                .fix("choose a Llama or Qwen2 model without it, such as HuggingFaceTB/SmolLM2-135M"))
        };
        let Kind { model_type } = serde_json::from_str(text).map_err(damaged)?;
        if !["llama", "qwen2"].contains(&model_type.as_str()) {
            return unsupported(format!("the architecture {model_type:?}"));
        }
        let config: Self = serde_json::from_str(text).map_err(damaged)?;
        if let Some(activation) = config.hidden_act.as_ref().filter(|it| *it != "silu") {
            return unsupported(format!("the activation {activation:?}"));
        }
        if !["default", "llama3"].contains(&config.rope().kind()) {
            return unsupported(format!("the position scaling {:?}", config.rope().kind()));
        }
        if config.use_sliding_window {
            return unsupported("a sliding window".into());
        }
        let sizes = [config.num_attention_heads, config.key_heads(), config.num_hidden_layers];
        let is_sound = sizes.iter().all(|size| (1..=4096).contains(size))
            && sizes[0].is_multiple_of(sizes[1])
            && (2..=4096).contains(&config.head_width())
            && config.head_width().is_multiple_of(2)
            && config.intermediate_size > 0;
        if is_sound { Ok(config) } else { Err(Error::format("its sizes do not fit together")) }
    }

    fn rope(&self) -> Rope {
        self.rope_parameters.clone().or(self.rope_scaling.clone()).unwrap_or_default()
    }

    fn key_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_width(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    /// Radians for each step of position, for each pair of a head's columns.
    pub fn frequencies(&self) -> Vec<f32> {
        let (rope, width) = (self.rope(), self.head_width());
        let theta = rope.rope_theta.or(self.rope_theta).unwrap_or(10_000.0);
        // Llama 3 slows the turns that its first context did not complete often enough.
        let scaled = |frequency: f32| {
            let turns = rope.original_max_position_embeddings * frequency / TAU;
            let kept = ((turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor))
                .clamp(0.0, 1.0);
            if rope.kind() == "llama3" { frequency * (kept + (1.0 - kept) / rope.factor) } else { frequency }
        };
        (0..width).step_by(2).map(|at| scaled(theta.powf(at as f32 / width as f32).recip())).collect()
    }

    /// Each linear layer in the blocks, with its outputs and inputs.
    pub fn projections(&self) -> Vec<(String, (usize, usize))> {
        let (hidden, inner) = (self.hidden_size, self.intermediate_size);
        let (queries, keys) =
            (self.num_attention_heads * self.head_width(), self.key_heads() * self.head_width());
        let parts = [
            ("self_attn.q", (queries, hidden)),
            ("self_attn.k", (keys, hidden)),
            ("self_attn.v", (keys, hidden)),
            ("self_attn.o", (hidden, queries)),
            ("mlp.gate", (inner, hidden)),
            ("mlp.up", (inner, hidden)),
            ("mlp.down", (hidden, inner)),
        ];
        let of = |layer| parts.map(|(part, shape)| (format!("model.layers.{layer}.{part}_proj"), shape));
        (0..self.num_hidden_layers).flat_map(of).collect()
    }

    /// The name and shape of every weight, and whether the files must have it.
    pub fn weights(&self) -> Vec<(String, (usize, usize), bool)> {
        let (words, row) = ((self.vocab_size, self.hidden_size), (1, self.hidden_size));
        let mut all =
            vec![("model.embed_tokens.weight".into(), words, true), ("model.norm.weight".into(), row, true)];
        all.extend((!self.tie_word_embeddings).then(|| ("lm_head.weight".into(), words, true)));
        for layer in 0..self.num_hidden_layers {
            all.extend(
                ["input", "post_attention"]
                    .map(|it| (format!("model.layers.{layer}.{it}_layernorm.weight"), row, true)),
            );
        }
        for (name, shape) in self.projections() {
            let has_bias =
                self.model_type == "qwen2" && name.contains("self_attn") && !name.ends_with("o_proj");
            all.extend([
                (format!("{name}.weight"), shape, true),
                (format!("{name}.bias"), (1, shape.0), has_bias),
            ]);
        }
        all
    }
}
