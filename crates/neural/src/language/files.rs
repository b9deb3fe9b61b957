//! A pretrained model as Hugging Face stores it.

use super::config::Config;
use crate::tensor::{Matrices, Weights, decode, encode};
use serde::Deserialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};
use tokenizers::Tokenizer;
use warpbook::{Error, ErrorKind, Result, internal};

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";

#[derive(Clone)]
pub struct Pretrained {
    pub config: Config,
    pub weights: Weights,
    pub tokenizer: Arc<Tokenizer>,
    /// The configuration and the tokenizer as they came.
    originals: Arc<[String; 2]>,
}

/// `file` in the folder or the hub's model that `source` names.
fn find(source: &Path, file: &str) -> Result<Option<PathBuf>> {
    match source.is_dir() {
        true => Ok(Some(source.join(file)).filter(|path| path.is_file())),
        false => internal::hub_file(&source.to_string_lossy(), file),
    }
}

fn require(source: &Path, file: &str) -> Result<PathBuf> {
    let kind = if source.is_dir() { ErrorKind::Format } else { ErrorKind::Unavailable };
    let lacking = || Error::new(kind, format!("it has no {file}")).at(source.display());
    find(source, file)?
        .ok_or_else(|| lacking().fix(format!("choose a model with {CONFIG}, {TOKENIZER} and safetensors")))
}

fn parse<T>(path: &Path, parse: impl Fn(&str) -> Result<T>) -> Result<(T, String)> {
    let text = internal::decode(&internal::read(path)?).map(String::from);
    text.and_then(|text| Ok((parse(&text)?, text))).map_err(|error| error.at(path.display()))
}

fn weight_files(source: &Path) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let whole = match require(source, WEIGHTS) {
        Ok(whole) => return Ok(vec![whole]),
        Err(error) => error,
    };
    let index = find(source, INDEX).ok().flatten().ok_or(whole)?;
    let Index { weight_map } = parse(&index, |text| serde_json::from_str(text).map_err(Error::format))?.0;
    BTreeSet::from_iter(weight_map.values()).into_iter().map(|file| require(source, file)).collect()
}

impl Pretrained {
    pub fn read(source: &Path) -> Result<Self> {
        let (config, config_text) = parse(&require(source, CONFIG)?, Config::parse)?;
        let (tokenizer, tokenizer_text) = parse(&require(source, TOKENIZER)?, |text| {
            let mut tokenizer: Tokenizer = text.parse().map_err(Error::format)?;
            tokenizer.with_padding(None).with_truncation(None).map_err(Error::format)?;
            // A cell that spells out a control token is still only text.
            tokenizer.set_encode_special_tokens(true);
            Ok(tokenizer)
        })?;

        let (mut stored, mut weights) = (Matrices::new(), Weights::default());
        for path in weight_files(source)? {
            let bytes = fs::read(&path).map_err(|error| Error::io(&path, &error))?;
            stored.extend(
                decode(&bytes)
                    .map_err(|cause| {
                        Error::format(cause).at(path.display()).fix("delete it and get it again")
                    })?
                    .0,
            );
        }
        for (name, shape, is_required) in config.weights() {
            match stored.remove(&name) {
                Some(weight) if weight.dim() == shape => weights.insert(name, weight),
                None if !is_required => {}
                _ => {
                    let cause =
                        format!("it has no weight {name} of {} by {}, as {CONFIG} needs", shape.0, shape.1);
                    return Err(Error::format(cause).at(source.display()));
                }
            }
        }
        Ok(Self {
            config,
            weights,
            tokenizer: Arc::new(tokenizer),
            originals: Arc::new([config_text, tokenizer_text]),
        })
    }

    /// In a form that transformers loads too.
    pub fn write(&self, dir: &Path) -> Result<()> {
        let weights = self.weights.all().map(|(name, weight)| (name.clone(), weight));
        internal::write(&dir.join(WEIGHTS), &encode(weights, ("format", "pt".into()))?)?;
        internal::write(&dir.join(TOKENIZER), self.originals[1].as_bytes())?;
        // Rounding to the original's 16 bits would lose much of a low-rank change.
        let mut config: serde_json::Value =
            serde_json::from_str(&self.originals[0]).map_err(Error::format)?;
        for key in ["dtype", "torch_dtype"] {
            config.get_mut(key).into_iter().for_each(|kind| *kind = "float32".into());
        }
        internal::write(&dir.join(CONFIG), format!("{config:#}\n").as_bytes())
    }

    pub fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let tokens = self.tokenizer.encode_fast(text, true).map_err(Error::invalid)?.get_ids().to_vec();
        match !tokens.is_empty() && tokens.iter().all(|&token| (token as usize) < self.config.vocab_size) {
            true => Ok(tokens),
            false => {
                Err(Error::format("the tokenizer does not belong to the model")
                    .fix("take both from one source"))
            }
        }
    }
}
