//! From a fitted model, with its pipelines, to a graph.

use super::{
    Graph, Value,
    proto::{self, DOUBLE, Node, Port, STRING},
    trees,
};
use crate::{
    Error, Result,
    learn::{Fit, design::Feature, fit::Model, pipeline::Stage},
    table::same_name,
};

/// What each column stands for at some point in the graph.
#[derive(Clone)]
pub struct Columns(Vec<(String, Value)>);

impl Columns {
    /// A graph with these inputs, of which any that repeats an earlier one is dropped.
    pub fn start(wanted: impl Iterator<Item = Port>) -> (Graph, Self) {
        let mut ports: Vec<Port> = Vec::new();
        for port in wanted {
            if ports.iter().all(|known| known.name != port.name) {
                ports.push(port);
            }
        }
        let columns = Self(ports.iter().map(|port| (port.name.clone(), port.name.clone())).collect());
        (Graph::new(ports), columns)
    }

    /// A pipeline may spell a column otherwise than its estimator does, as tables allow.
    fn position(&self, name: &str) -> Option<usize> {
        let exact = self.0.iter().position(|column| column.0 == name);
        exact.or_else(|| self.0.iter().position(|column| same_name(&column.0, name)))
    }

    fn get(&self, name: &str) -> Value {
        self.position(name).map_or(name.into(), |at| self.0[at].1.clone())
    }

    /// A column that the model never reads is not in the graph, and is passed over.
    fn change(&mut self, name: &str, change: impl FnOnce(&Value) -> Value) {
        if let Some(at) = self.position(name) {
            self.0[at].1 = change(&self.0[at].1);
        }
    }

    /// The design matrix, with one input for each level of a category.
    pub fn design(&self, graph: &mut Graph, features: &[Feature]) -> Value {
        let encode = |feature: &Feature| match feature {
            Feature::Number(name) => self.get(name),
            Feature::Category(encoder) => {
                let levels = graph.texts(&encoder.levels);
                let matches = graph.apply("Equal", &[&self.get(&encoder.column), &levels]);
                graph.double(&matches)
            }
        };
        let columns: Vec<_> = features.iter().map(encode).collect();
        graph.side_by_side(&columns)
    }
}

pub fn port(feature: &Feature) -> Port {
    Port::column(feature.name(), if matches!(feature, Feature::Category(_)) { STRING } else { DOUBLE })
}

pub fn graph(fit: &Fit) -> Result<proto::Graph> {
    let own = match &*fit.model {
        Model::Onnx(model) if fit.stages.is_empty() => return Ok(model.program.graph.clone()),
        Model::Onnx(model) => model.program.graph.input.clone(),
        _ => fit.features.iter().map(port).collect(),
    };
    let divisors = fit.stages.iter().filter_map(|stage| stage.relative_to.as_deref());
    let divisors: Vec<_> =
        divisors.filter(|name| own.iter().all(|port| !same_name(&port.name, name))).collect();
    let (mut graph, columns) =
        Columns::start(own.into_iter().chain(divisors.into_iter().map(|name| Port::column(name, DOUBLE))));
    let prediction = through(&mut graph, fit, &fit.stages, &columns)?;
    Ok(graph.finish(&prediction))
}

fn through(graph: &mut Graph, fit: &Fit, stages: &[Stage], columns: &Columns) -> Result<Value> {
    let [stage, inner @ ..] = stages else { return estimator(graph, fit, columns) };
    let mut prepared = columns.clone();
    for name in &stage.logged {
        prepared.change(name, |x| graph.apply("Log", &[x]));
    }
    for (name, mean, scale) in stage.scaler.iter().flat_map(|scaler| &scaler.columns) {
        prepared.change(name, |x| {
            let centred = graph.by_row("Sub", x, &[*mean]);
            graph.by_row("Div", &centred, &[*scale])
        });
    }
    let mut y = through(graph, fit, inner, &prepared)?;
    if let Some((mean, scale)) = stage.target_scale {
        y = graph.by_row("Mul", &y, &[scale]);
        y = graph.by_row("Add", &y, &[mean]);
    }
    if stage.log_target {
        y = graph.apply("Exp", &[&y]);
    }
    Ok(stage.relative_to.iter().fold(y, |y, name| graph.apply("Mul", &[&y, &columns.get(name)])))
}

fn estimator(graph: &mut Graph, fit: &Fit, columns: &Columns) -> Result<Value> {
    let linear = |graph: &mut Graph, coefficients: Vec<f64>, intercept: f64| {
        let (x, weights) =
            (columns.design(graph, &fit.features), graph.doubles(&[coefficients.len(), 1], coefficients));
        let product = graph.apply("MatMul", &[&x, &weights]);
        graph.by_row("Add", &product, &[intercept])
    };
    let ensemble = |graph: &mut Graph, trees: Node| {
        let input = vec![columns.design(graph, &fit.features)];
        let prediction = graph.push(Node { input, ..trees });
        graph.double(&prediction)
    };
    Ok(match &*fit.model {
        Model::Mean => linear(graph, vec![0.0; fit.inputs().len()], fit.target_mean),
        Model::Linear(line) | Model::Ridge(line) | Model::Lasso(line) => {
            linear(graph, line.coefficients.clone(), line.intercept)
        }
        Model::Forest(forest) => ensemble(graph, trees::of_forest(forest)),
        Model::Boost(booster) => ensemble(graph, trees::of_booster(booster)),
        Model::Onnx(model) => {
            let inputs = model.program.graph.input.iter();
            graph.inline(
                &model.program.graph,
                inputs.map(|it| (it.name.clone(), columns.get(&it.name))).collect(),
            )
        }
        Model::Svr(_) | Model::Knn(_) => {
            let cause = format!("a {} model cannot be written as ONNX", fit.name());
            return Err(Error::invalid(cause).fix("end the name in .json"));
        }
    })
}
