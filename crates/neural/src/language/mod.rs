//! Language models that answer with a number.

mod config;
mod files;
mod prompt;
mod transformer;
mod tuning;

pub use prompt::Answers;
pub use tuning::Tuning;

use crate::tensor::Tape;
use files::Pretrained;
use serde::{Deserialize, Serialize};
use std::{fmt, fs, path::Path};
use transformer::{Texts, logits};
use warpbook::{
    Error, Provenance, Result, Table,
    display::Progress,
    internal::{Epoch, Stored, levels},
};

const FORMAT: Stored = Stored {
    name: "warpbook-language-model",
    version: 1,
    what: "tuned language model",
    remedy: "make one with `warpbook advise train --method language-model`",
};
const NOTES: &str = "warpbook.json";
const LONGEST_ANSWER: usize = 12;
/// How many prompts are answered together.
const BATCH: usize = 128;

#[derive(Clone, Serialize, Deserialize)]
struct Notes {
    provenance: Provenance,
    features: Vec<String>,
    target: String,
    /// The training rows' geometric mean.
    typical: f64,
    curve: Vec<Epoch>,
}

/// A language model that has been asked about a table's rows, made by a [`Tuning`].
#[derive(Clone)]
pub struct LanguageModel {
    model: Pretrained,
    notes: Notes,
}

impl LanguageModel {
    /// What it is asked about each row.
    pub fn prompts(&self, table: &Table) -> Result<Vec<String>> {
        prompt::prompts(table, &self.notes.features, &self.notes.target)
    }

    /// What it writes after each prompt, taking the likeliest token each time.
    pub fn answer(&self, table: &Table) -> Result<Answers> {
        let (distinct, rows) = levels(self.prompts(table)?);
        // Neighbours in this order share the longest starts.
        let mut order = Vec::from_iter(0..distinct.len());
        order.sort_by_key(|&at| &distinct[at]);
        let (mut answers, progress) =
            (vec![String::new(); order.len()], Progress::new("Answering", order.len()));
        for batch in order.chunks(BATCH) {
            let texts = self.complete(&Vec::from_iter(batch.iter().map(|&at| distinct[at].as_str())))?;
            batch.iter().zip(texts).for_each(|(&at, text)| answers[at] = text);
            progress.advance(batch.len());
        }
        Ok(Answers::new(&answers, &rows, self.notes.typical))
    }

    /// The [numbers](Answers::numbers) in its answers.
    pub fn predict(&self, table: &Table) -> Result<Vec<f64>> {
        Ok(self.answer(table)?.numbers())
    }

    fn complete(&self, prompts: &[&str]) -> Result<Vec<String>> {
        let (Pretrained { config, weights, tokenizer, .. }, mut texts) = (&self.model, Texts::default());
        let (mut written, mut answers) =
            (vec![Vec::new(); prompts.len()], vec![String::new(); prompts.len()]);
        // Each unfinished prompt, and its last node.
        let mut open = Vec::new();
        for (at, prompt) in prompts.iter().enumerate() {
            open.extend(texts.add(&self.model.tokens(prompt)?).pop().map(|node| (at, node)));
        }
        while !open.is_empty() {
            let ends = Vec::from_iter(open.iter().map(|it| it.1));
            let scores = logits(config, &mut Tape::predicting(weights), &mut texts, &ends);
            for ((at, node), scores) in std::mem::take(&mut open).into_iter().zip(scores.value.rows()) {
                let token = (0..).zip(scores).max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |best| best.0);
                written[at].push(token);
                let text = tokenizer.decode(&written[at], false).map_err(Error::invalid)?;
                answers[at] = text.lines().next().unwrap_or_default().trim().into();
                if !text.contains('\n') && written[at].len() < LONGEST_ANSWER {
                    open.push((at, texts.grow(node, token)));
                }
            }
        }
        Ok(answers)
    }

    /// The mean loss of an answer's token in each epoch, in nats.
    pub fn learning_curve(&self) -> Result<Table> {
        Epoch::table(&self.notes.curve, &self.notes.provenance)?.select(&["round", "training"])
    }

    /// Writes the whole model into a folder, in the form that Hugging Face transformers loads too. The
    /// folder must be new, empty, or an earlier such save.
    pub fn save(&self, dir: impl AsRef<Path>) -> Result<()> {
        let dir = dir.as_ref();
        Self::check_destination(dir)?;
        // The notes go first, so that a save which is cut short can be repeated.
        if !dir.join(NOTES).exists() {
            warpbook::internal::write(&dir.join(NOTES), b"")?;
        }
        self.model.write(dir)?;
        FORMAT.save(&dir.join(NOTES), &self.notes)
    }

    /// Whether [`LanguageModel::save`] would accept this folder, which is worth knowing before a long run.
    pub fn check_destination(dir: &Path) -> Result<()> {
        let is_free = !dir.exists() || fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_none());
        match is_free || dir.join(NOTES).exists() {
            true => Ok(()),
            false => Err(Error::invalid("this holds something other than a tuned model")
                .at(dir.display())
                .fix("choose a new folder")),
        }
    }

    /// Reads a folder written by [`LanguageModel::save`].
    pub fn load(dir: impl AsRef<Path>) -> Result<Self> {
        let (dir, notes) = (dir.as_ref(), dir.as_ref().join(NOTES));
        if !notes.exists() {
            return Err(FORMAT.damaged(format!("it has no {NOTES}")).at(dir.display()));
        }
        Ok(Self { notes: FORMAT.read(&notes)?, model: Pretrained::read(dir)? })
    }
}

impl fmt::Debug for LanguageModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let weights: usize = self.model.weights.all().map(|(_, weight)| weight.len()).sum();
        write!(
            f,
            "A language model of {weights} weights that writes {} ({})",
            self.notes.target, self.notes.provenance
        )
    }
}

#[cfg(test)]
mod tests;
