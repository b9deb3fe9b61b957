//! The ranker file. `docs/formats.md` describes it; a change needs a new version and a fixture.

use super::{Ranker, Scorer, features::Features, outcome::Constant};
use crate::{
    Error, Provenance, Result,
    device::Device,
    display, io,
    learn::StoredBooster,
    model::{GemmModel, gemm::CalibrationFile},
};
use serde::{Deserialize, Serialize};
use std::{path::Path, sync::Arc};

const FORMAT: io::Stored = io::Stored {
    name: "warpbook-ranker",
    version: 1,
    what: "ranker",
    remedy: "make one with `warpbook rank train`",
};

#[derive(Serialize, Deserialize)]
struct File {
    format: String,
    version: u32,
    name: String,
    provenance: Provenance,
    device: Option<String>,
    calibration: Option<CalibrationFile>,
    trees: Option<Trees>,
    constant: Option<Constant>,
    held_out_regret_pct: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
struct Trees {
    features: Features,
    predicts_speed: bool,
    booster: StoredBooster,
}

impl Ranker {
    /// Writes the ranker as JSON that every later release can load.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (model, trees) = match &self.scorer {
            Scorer::Model(model) => (Some(model), None),
            Scorer::Trees { features, model, booster, predicts_speed, .. } => {
                let trees = Trees {
                    features: features.clone(),
                    predicts_speed: *predicts_speed,
                    booster: (&**booster).into(),
                };
                (model.as_ref(), Some(trees))
            }
        };
        let file = File {
            format: FORMAT.name.into(),
            version: FORMAT.version,
            name: self.name.clone(),
            provenance: self.provenance.clone(),
            device: model.map(|model| model.device().name().into()),
            calibration: model.map(GemmModel::file),
            trees,
            constant: self.constant.clone(),
            held_out_regret_pct: self.held_out.clone(),
        };
        io::write(path.as_ref(), &serde_json::to_vec(&file).map_err(Error::invalid)?)
    }

    /// Reads a ranker written by [`Ranker::save`], for use on `device`.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        let path = path.as_ref();
        let file: File = FORMAT.read(path)?;
        if let Some(origin) = file.device.as_ref().filter(|origin| *origin != device.name()) {
            display::note(&format!(
                "{} was trained for {origin}, and is used on {}",
                path.display(),
                device.name()
            ));
        }
        if file.provenance == Provenance::Simulated {
            display::note(&format!("{} was trained on simulated data", path.display()));
        }
        let damaged = |cause: &dyn std::fmt::Display| FORMAT.damaged(cause).at(path.display());
        let model = file
            .calibration
            .map(|it| GemmModel::from_file(&it, device).map_err(|cause| damaged(&cause)))
            .transpose()?;
        let scorer = match (file.trees, model) {
            (Some(Trees { features, predicts_speed, booster }), model) => {
                let booster = booster
                    .restore(features.names(model.is_some()).len())
                    .map_err(|cause| damaged(&cause))?;
                Scorer::Trees { features, model, booster: Arc::new(booster), predicts_speed, key: None }
            }
            (None, Some(model)) => Scorer::Model(model),
            (None, None) => return Err(damaged(&"it has neither trees nor a calibration")),
        };
        let File { name, constant, held_out_regret_pct: held_out, provenance, .. } = file;
        Ok(Self { name, scorer, constant, held_out, provenance })
    }
}
