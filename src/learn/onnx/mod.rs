//! Models as ONNX files. `docs/formats.md` describes them; a change needs a new version and a fixture.

mod export;
mod graph;
mod operator;
mod program;
mod proto;
mod trees;

pub use graph::{Graph, Value};

use super::{
    Fit,
    design::{Feature, Gaps, Training},
    fit::Model,
};
use crate::{Error, Provenance, Result, Table, io};
use export::Columns;
use ndarray::ArrayView2;
use program::Program;
use prost::Message;
use proto::{Entry, OperatorSet};
use serde::{Deserialize, Serialize};
use std::{path::Path, sync::Arc};

const FORMAT: io::Stored = io::Stored {
    name: "warpbook-onnx",
    version: 1,
    what: "ONNX export of warpbook's",
    remedy: "export it again; other programs' files need onnxruntime",
};
const NOTES: &str = "warpbook";
const KINDS: [&str; 7] = ["mean", "linear", "ridge", "lasso", "forest", "boost", "ensemble"];

/// One network's losses after one epoch.
#[derive(Clone, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Epoch {
    pub network: String,
    pub round: usize,
    pub training: f64,
    pub validation: Option<f64>,
}

impl Epoch {
    /// As [`Fit::learning_curve`] gives them.
    pub fn table(curve: &[Self], provenance: &Provenance) -> Result<Table> {
        let mut columns = vec![
            ("network", curve.iter().map(|epoch| epoch.network.as_str()).collect()),
            ("round", curve.iter().map(|epoch| epoch.round).collect()),
            ("training", curve.iter().map(|epoch| epoch.training).collect()),
        ];
        let validation: Option<Vec<f64>> = curve.iter().map(|epoch| epoch.validation).collect();
        columns.extend(validation.map(|losses| ("validation", losses.into())));
        Table::of(provenance, columns)
    }
}

/// A model that is a graph: a network, or anything read from an ONNX file.
pub(super) struct Onnx {
    program: Program,
    pub kind: &'static str,
    pub curve: Vec<Epoch>,
}

impl Onnx {
    pub fn predict(&self, table: &Table) -> Result<Vec<f64>> {
        self.program.predict(table, self.kind == "boost")
    }
}

/// What a [`Fit`] knows beside its graph.
#[derive(Serialize, Deserialize)]
struct Notes {
    model: String,
    provenance: Provenance,
    target: String,
    target_mean: f64,
    rows: usize,
    features: Vec<Feature>,
    curve: Vec<Epoch>,
}

/// Checks and encodes the training rows, and has `learn` train networks on them. It then continues the
/// graph from the design matrix to a prediction, both of doubles.
pub fn fit_networks(
    table: &Table,
    features: &[&str],
    target: &str,
    learn: impl FnOnce(ArrayView2<f64>, &[f64], &mut Graph, Value) -> Result<(Value, Vec<Epoch>)>,
) -> Result<Fit> {
    let training = Training::new(table, features, target, Gaps::Refused)?;
    super::prepare::squarable(training.x.iter())?;
    let (mut graph, columns) = Columns::start(training.features.iter().map(export::port));
    let design = columns.design(&mut graph, &training.features);
    let (prediction, curve) = learn(training.x.view(), &training.y, &mut graph, design)?;
    let program = Program::new(graph.finish(&prediction)).map_err(Error::invalid)?;
    Ok(training.into_fit(Model::Onnx(Onnx { program, kind: "ensemble", curve })))
}

pub(super) fn save(fit: &Fit, path: &Path) -> Result<()> {
    let graph = export::graph(fit).map_err(|error| error.at(path.display()))?;
    let Fit { provenance, target, rows, features, .. } = fit.clone();
    let curve = if let Model::Onnx(model) = &*fit.model { model.curve.clone() } else { Vec::new() };
    let notes = Notes {
        model: fit.name().into(),
        provenance,
        target,
        target_mean: fit.baseline(),
        rows,
        features,
        curve,
    };
    let sets = [("", 20), (trees::DOMAIN, 3)];
    let model = proto::Model {
        ir_version: 9,
        producer_name: "warpbook".into(),
        graph: Some(graph),
        opset_import: sets.map(|(domain, version)| OperatorSet { domain: domain.into(), version }).into(),
        metadata_props: vec![Entry { key: NOTES.into(), value: FORMAT.encode(&notes)? }],
    };
    if model.encoded_len() > i32::MAX as usize {
        let error = Error::invalid("the model is over ONNX's limit of 2 GiB").at(path.display());
        return Err(error.fix("use fewer or shallower trees"));
    }
    io::write(path, &model.encode_to_vec())
}

pub(super) fn load(path: &Path) -> Result<Fit> {
    let bytes = io::read(path)?;
    let parse = || {
        let model = proto::Model::decode(&bytes[..]).map_err(|cause| FORMAT.damaged(cause))?;
        let notes = model.metadata_props.iter().find(|entry| entry.key == NOTES);
        let notes = notes.ok_or_else(|| FORMAT.damaged("it lacks our metadata"))?;
        let Notes { model: kind, provenance, target, target_mean, rows, features, curve } =
            FORMAT.parse(&notes.value)?;
        let kind =
            KINDS.into_iter().find(|it| *it == kind).ok_or_else(|| FORMAT.damaged("its kind is unknown"))?;
        let program = Program::new(model.graph.unwrap_or_default()).map_err(|cause| FORMAT.damaged(cause))?;
        let model = Arc::new(Model::Onnx(Onnx { program, kind, curve }));
        Ok(Fit { model, features, stages: Vec::new(), target, target_mean, rows, provenance })
    };
    parse().map_err(|error: Error| error.at(path.display()))
}
