//! Fine-tuning a pretrained model on a table.

use super::{
    LanguageModel, Notes,
    files::Pretrained,
    prompt::{prompts, spell},
    transformer::{FACTORS, Texts, logits},
};
use crate::{
    checkpoint::{Checkpoint, fingerprint},
    tensor::{Matrix, Tape, Tensor, Weights, dot},
    train::{Schedule, Task, train},
};
use std::path::PathBuf;
use warpbook::{Error, Result, Table, internal::mean};

const MOST_RANK: usize = 256;

/// How to teach a pretrained model to write a table's target after a line that lists its features.
///
/// The loss covers the answer and the line break after it, and nothing of the prompt. By default each linear
/// layer gets a change of rank 8, learnt in 3 epochs of batches of 8.
///
/// ```no_run
/// use warpbook::prelude::*;
/// use warpbook_neural::Tuning;
///
/// let split = Split::shuffle(&datasets::block_size()?.head(500), 0.2, 42)?;
/// let model = Tuning::new("HuggingFaceTB/SmolLM2-135M").fit(&split.train, &["kernel", "N", "bx", "by"], "exec_time")?;
/// println!("{} answers do not parse", model.answer(&split.test)?.unparsed);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Tuning {
    source: PathBuf,
    rank: Option<usize>,
    epochs: usize,
    learning_rate: Option<f64>,
    seed: u32,
    checkpoints: Option<PathBuf>,
}

/// A prompt with its answer, and how many of the tokens are the prompt's.
pub(super) struct Example(pub Vec<u32>, pub usize);

impl Example {
    fn new(model: &Pretrained, prompt: &str, value: f64) -> Result<Self> {
        let (start, whole) = (model.tokens(prompt)?, model.tokens(&format!("{prompt} {}\n", spell(value)))?);
        match whole.starts_with(&start) && whole.len() > start.len() {
            true => Ok(Self(whole, start.len())),
            false => Err(Error::invalid("the tokenizer does not keep an answer apart from its prompt")
                .fix("choose another model")),
        }
    }
}

pub(super) fn loss<'e>(
    model: &Pretrained,
    tape: &mut Tape,
    examples: impl Iterator<Item = &'e Example>,
) -> Tensor {
    let (mut texts, mut places, mut wanted) = (Texts::default(), Vec::new(), Vec::new());
    for Example(tokens, prompt) in examples {
        places.extend(&texts.add(&tokens[..tokens.len() - 1])[prompt - 1..]);
        wanted.extend(&tokens[*prompt..]);
    }
    let logits = logits(&model.config, tape, &mut texts, &places);
    tape.cross_entropy(&logits, &wanted)
}

/// The model's weights frozen, and beside each linear layer two factors whose product starts at zero.
pub(super) fn with_factors(model: &Pretrained, rank: usize, mut random: u64) -> Weights {
    let mut weights = model.weights.clone();
    weights.set_trained(false);
    for (name, (outputs, inputs)) in model.config.projections() {
        weights.insert_random(
            format!("{name}.{}", FACTORS[0]),
            (rank, inputs),
            (inputs as f32).sqrt().recip(),
            &mut random,
        );
        weights.insert(format!("{name}.{}", FACTORS[1]), Matrix::zeros((outputs, rank)));
    }
    weights
}

/// Adds the factors' products to their layers, which leaves an ordinary model.
pub(super) fn merge(model: &Pretrained, mut weights: Weights) -> Weights {
    for (name, _) in model.config.projections() {
        let [Some(narrow), Some(widen)] = FACTORS.map(|factor| weights.remove(&format!("{name}.{factor}")))
        else {
            continue;
        };
        weights
            .get_mut(&format!("{name}.weight"))
            .into_iter()
            .for_each(|it| *it += &dot(widen.view(), narrow.view()));
    }
    weights
}

impl Tuning {
    /// Starts from a Llama or Qwen2 model: a folder, or a name on Hugging Face, which is downloaded once.
    pub fn new(model: impl Into<PathBuf>) -> Self {
        Self {
            source: model.into(),
            rank: Some(8),
            epochs: 3,
            learning_rate: None,
            seed: 42,
            checkpoints: None,
        }
    }

    /// Learns a change of this rank, from 1 to 256, to each linear layer.
    pub fn low_rank(self, rank: usize) -> Self {
        Self { rank: Some(rank), ..self }
    }

    /// Changes every weight, which takes about 20 bytes of memory for each.
    pub fn full(self) -> Self {
        Self { rank: None, ..self }
    }

    /// How often to go through the rows. With 0 the model stays as it was pretrained.
    pub fn epochs(self, epochs: usize) -> Self {
        Self { epochs, ..self }
    }

    /// AdamW's greatest rate. Default 10⁻³ for a low rank, and 5 × 10⁻⁵ in full.
    pub fn learning_rate(self, rate: f64) -> Self {
        Self { learning_rate: Some(rate), ..self }
    }

    /// Default 42.
    pub fn seed(self, seed: u32) -> Self {
        Self { seed, ..self }
    }

    /// Keeps the progress in this folder. The same fit then goes on from there, to the same result.
    pub fn checkpoints(self, dir: impl Into<PathBuf>) -> Self {
        Self { checkpoints: Some(dir.into()), ..self }
    }

    /// Learns to write `target`, which must be above zero, to three significant figures.
    pub fn fit(&self, table: &Table, features: &[&str], target: &str) -> Result<LanguageModel> {
        let learning_rate = self.learning_rate.unwrap_or(if self.rank.is_some() { 1e-3 } else { 5e-5 });
        let schedule = Schedule {
            epochs: self.epochs.max(1),
            batch: 8,
            learning_rate,
            patience: usize::MAX,
            seed: self.seed,
        };
        schedule.check()?;
        if let Some(rank) = self.rank.filter(|rank| !(1..=MOST_RANK).contains(rank)) {
            return Err(
                Error::invalid(format!("the rank is {rank}")).fix(format!("give from 1 to {MOST_RANK}"))
            );
        }
        let values = crate::times(table, target)?;
        if values.is_empty() || features.is_empty() {
            return Err(Error::invalid("a model needs at least one row and one feature"));
        }
        // Refuses a feature that is the answer, however it is spelled.
        table
            .drop(&[target])?
            .select(features)
            .map_err(|error| error.at("the features, which may not hold the target"))?;
        let features = Vec::from_iter(features.iter().map(|&name| name.to_owned()));
        let prompts = prompts(table, &features, target)?;
        let mut model = Pretrained::read(&self.source)?;
        let examples =
            prompts.iter().zip(&values).map(|(prompt, &value)| Example::new(&model, prompt, value));
        let examples = examples.collect::<Result<Vec<_>>>()?;

        let mut curve = Vec::new();
        if self.epochs > 0 {
            let checkpoint = self.checkpoints.as_ref().map(|dir| {
                let tokens = examples.iter().flat_map(|example| &example.0).map(|&token| f64::from(token));
                let sums = model.weights.all().map(|(_, weight)| f64::from(weight.sum()));
                Checkpoint::new(
                    dir,
                    "language model",
                    &fingerprint(&format!("{:?}", (self.rank, &schedule)), tokens.chain(sums)),
                )
            });
            let start = match self.rank {
                Some(rank) => with_factors(&model, rank, self.seed.into()),
                None => std::mem::take(&mut model.weights),
            };
            let loss =
                |tape: &mut Tape, rows: &[usize]| loss(&model, tape, rows.iter().map(|&row| &examples[row]));
            let task = Task { name: "language model", rows: examples.len(), loss: &loss, validation: None };
            let weights;
            (weights, curve) = train(start, &task, &schedule, checkpoint)?;
            model.weights = Weights::default();
            model.weights = merge(&model, weights);
        }
        let typical = mean(&Vec::from_iter(values.iter().map(|value| value.ln()))).exp();
        Ok(LanguageModel {
            model,
            notes: Notes {
                provenance: table.provenance().clone(),
                features,
                target: target.into(),
                typical,
                curve,
            },
        })
    }
}
