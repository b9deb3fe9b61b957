//! A training run's state on disk. `docs/formats.md` describes it; a change needs a new version and a fixture.

use crate::{
    tensor::{Matrix, Weights, decode, encode},
    train::State,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};
use warpbook::{
    Error, Result,
    internal::{Epoch, Stored, write},
};

const FORMAT: Stored = Stored {
    name: "warpbook-checkpoint",
    version: 1,
    what: "checkpoint",
    remedy: "delete it to train afresh",
};
const NOTES: &str = "warpbook";
const MOMENTS: [&str; 2] = ["mean", "square"];

#[derive(Serialize, Deserialize)]
struct Notes {
    run: String,
    curve: Vec<Epoch>,
}

/// A name for these settings and numbers.
pub fn fingerprint(settings: &str, numbers: impl Iterator<Item = f64>) -> String {
    let mut hash = Sha256::new_with_prefix(settings);
    numbers.for_each(|number| hash.update(number.to_le_bytes()));
    hash.finalize()[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub struct Checkpoint {
    path: PathBuf,
    /// The fingerprint of the data and settings.
    run: String,
    /// Quick epochs are not each worth a write.
    pub interval: Duration,
    written: Instant,
}

impl Checkpoint {
    pub fn new(dir: &Path, network: &str, run: &str) -> Self {
        let path = dir.join(format!("{}.checkpoint", network.replace(' ', "-")));
        Self { path, run: run.into(), interval: Duration::from_secs(20), written: Instant::now() }
    }

    pub fn keep(&mut self, state: &State, is_last: bool) -> Result<()> {
        if !is_last && self.written.elapsed() < self.interval {
            return Ok(());
        }
        let mut parts: Vec<(&str, (&String, &Matrix))> =
            state.weights.trained().map(|it| ("last", it)).collect();
        parts.extend(state.best.iter().flat_map(Weights::trained).map(|it| ("best", it)));
        for (part, moments) in MOMENTS.into_iter().zip(&state.moments) {
            parts.extend(moments.iter().map(|it| (part, it)));
        }
        let matrices = parts.into_iter().map(|(part, (name, matrix))| (format!("{part}/{name}"), matrix));
        let notes = FORMAT.encode(&Notes { run: self.run.clone(), curve: state.curve.clone() })?;
        write(&self.path, &encode(matrices, (NOTES, notes))?)?;
        self.written = Instant::now();
        Ok(())
    }

    /// Takes a fresh `state` to where the file left off, if there is one.
    pub fn restore(&self, state: &mut State) -> Result<()> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
            bytes => bytes.map_err(|error| Error::io(&self.path, &error))?,
        };
        self.parse(&bytes, state).map_err(|error| error.at(self.path.display()))
    }

    fn parse(&self, bytes: &[u8], state: &mut State) -> Result<()> {
        let (mut matrices, notes) = decode(bytes).map_err(|cause| FORMAT.damaged(cause))?;
        let Notes { run, curve } = FORMAT.parse(notes.get(NOTES).map_or("", String::as_str))?;
        if run != self.run {
            return Err(Error::invalid("this checkpoint is of other data or settings")
                .fix("choose another folder, or delete it"));
        }
        let has_best = curve.iter().any(|epoch| epoch.validation.is_some());
        (state.best, state.curve) = (has_best.then(|| state.weights.clone()), curve);
        let shapes =
            Vec::from_iter(state.weights.trained().map(|(name, weight)| (name.clone(), weight.dim())));
        for (name, shape) in shapes {
            let mut take = |part: &str| {
                let found = matrices.remove(&format!("{part}/{name}")).filter(|matrix| matrix.dim() == shape);
                found.ok_or_else(|| FORMAT.damaged(format!("it lacks {part}/{name}")))
            };
            state.weights.insert(name.clone(), take("last")?);
            if let Some(best) = &mut state.best {
                best.insert(name.clone(), take("best")?);
            }
            for (part, moments) in MOMENTS.into_iter().zip(&mut state.moments) {
                moments.insert(name.clone(), take(part)?);
            }
        }
        Ok(())
    }
}
