//! The model file. `docs/formats.md` describes it; a change needs a new version and a fixture.

use super::{
    Fit, StoredBooster, design::Feature, fit::Model, linear::Line, neighbours::Examples, onnx,
    pipeline::Stage, svr::Supports,
};
use crate::{Error, ErrorKind, Provenance, Result, io};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use std::{path::Path, sync::Arc};
use warpbook_trees::{Forest, Tree};

const FILE: io::Stored = io::Stored {
    name: "warpbook-model",
    version: 2,
    what: "warpbook model",
    remedy: "fit and save it again",
};

#[derive(Serialize, Deserialize)]
struct File {
    provenance: Provenance,
    target: String,
    target_mean: f64,
    rows: usize,
    features: Vec<Feature>,
    #[serde(default)]
    stages: Vec<Stage>,
    model: Stored,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored {
    Mean,
    Linear(Line),
    Ridge(Line),
    Lasso(Line),
    Svr(Supports),
    Knn(Examples),
    Forest { importances: Vec<f64>, trees: Vec<Vec<(Option<u32>, f64)>> },
    Boost(StoredBooster),
}

impl Fit {
    /// Writes the model as JSON, or as ONNX if the name ends in `.onnx`. Every later release can load either.
    ///
    /// An ONNX file has one input for each column, and holds the encoding and any pipeline. SVR and nearest
    /// neighbours can only be JSON, and networks only ONNX.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if io::extension(path) == "onnx" {
            return onnx::save(self, path);
        }
        FILE.save(path, self)
            .map_err(|error| if error.kind() == ErrorKind::Io { error } else { error.at(path.display()) })
    }

    /// Reads a model written by [`Fit::save`]. It predicts what the original did: exactly from JSON, and to
    /// within rounding from ONNX.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if io::extension(path) == "onnx" { onnx::load(path) } else { FILE.read(path) }
    }
}

/// For a model inside another file, which must then carry the version.
impl Serialize for Fit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let model = match &*self.model {
            Model::Mean => Stored::Mean,
            Model::Linear(line) => Stored::Linear(line.clone()),
            Model::Ridge(line) => Stored::Ridge(line.clone()),
            Model::Lasso(line) => Stored::Lasso(line.clone()),
            Model::Svr(supports) => Stored::Svr(supports.clone()),
            Model::Knn(examples) => Stored::Knn(examples.clone()),
            Model::Forest(forest) => Stored::Forest {
                importances: forest.importances().to_vec(),
                trees: forest.trees().iter().map(|tree| tree.preorder().collect()).collect(),
            },
            Model::Boost(booster) => Stored::Boost(booster.into()),
            Model::Onnx(_) => return Err(ser::Error::custom("this model is a graph; end the name in .onnx")),
        };
        let Self { features, stages, target, target_mean, rows, provenance, .. } = self.clone();
        File { provenance, target, target_mean, rows, features, stages, model }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Fit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let File { provenance, target, target_mean, rows, features, stages, model } =
            File::deserialize(deserializer)?;
        let inputs = features.iter().flat_map(Feature::inputs).count();
        let model = Arc::new(model.restore(inputs).map_err(de::Error::custom)?);
        Ok(Self { model, features, stages, target, target_mean, rows, provenance })
    }
}

impl Stored {
    fn restore(self, inputs: usize) -> Result<Model> {
        let fits = |line: &Line| [line.coefficients.len(), line.scales.len()] == [inputs; 2];
        Ok(match self {
            Self::Mean => Model::Mean,
            Self::Linear(line) if fits(&line) => Model::Linear(line),
            Self::Ridge(line) if fits(&line) => Model::Ridge(line),
            Self::Lasso(line) if fits(&line) => Model::Lasso(line),
            Self::Svr(supports) if supports.takes(inputs) => Model::Svr(supports),
            Self::Knn(examples) if examples.takes(inputs) => Model::Knn(examples),
            Self::Forest { importances, trees } if importances.len() == inputs => {
                let trees: Result<_, _> = trees.into_iter().map(Tree::from_preorder).collect();
                Model::Forest(
                    trees.and_then(|trees| Forest::from_trees(trees, importances)).map_err(Error::format)?,
                )
            }
            Self::Boost(stored) => Model::Boost(stored.restore(inputs)?),
            _ => return Err(Error::format("its features and parameters differ in number")),
        })
    }
}
