//! Which features a model leans on.

use super::{Fit, fit::Model, metrics::mean_squared_error, prepare::finite};
use crate::{
    Error, Provenance, Result, Table,
    display::{Content, Progress, showable},
    plot::Chart,
    stats,
    table::Values,
};
use warpbook_trees::Mt19937;

const SHUFFLES: usize = 5;

/// One figure per feature, in the order the features were given.
#[derive(Clone)]
pub struct Importances {
    table: Table,
    measure: &'static str,
}

impl Importances {
    fn new(provenance: &Provenance, measure: &'static str, features: Vec<String>, values: Vec<f64>) -> Self {
        let table = Table::of(provenance, vec![("feature", features.into()), ("importance", values.into())]);
        Self { table: table.expect("a model has one importance per feature"), measure }
    }

    /// Columns `feature` and `importance` and, for permutation importances, the `low` and `high`
    /// of the shuffles.
    pub fn table(&self) -> Table {
        self.table.clone()
    }

    /// A bar chart, largest first.
    pub fn bar(&self) -> Chart {
        let table = self.table.sort_descending(&["importance"]).unwrap_or_else(|_| self.table());
        let chart = table.bar("feature", "importance").horizontal().x_label(self.measure).y_label("");
        if table.column("low").is_ok() { chart.error_bars("low", "high") } else { chart }
    }

    fn content(&self) -> Result<Content> {
        self.table.title(self.measure).content()
    }
}

showable!(Importances);

impl Fit {
    /// What the model learned to use, as shares that sum to one.
    ///
    /// For trees this is the loss that each feature's splits removed from the training
    /// rows. It flatters features with many distinct values, even pure noise, so check it against
    /// [`Fit::permutation_importances`]. For a linear model it is the size of the standardised
    /// coefficients. SVR, nearest neighbours, networks and models read from ONNX have none, and give NaN.
    pub fn importances(&self) -> Importances {
        let inputs = self.inputs();
        let (measure, values) = match &*self.model {
            Model::Mean => ("Importance", vec![0.0; inputs.len()]),
            Model::Forest(forest) => ("Share of squared error removed", forest.importances().to_vec()),
            Model::Boost(booster) => ("Share of gain", booster.importances().to_vec()),
            Model::Svr(_) | Model::Knn(_) | Model::Onnx(_) => {
                ("No importances of its own: see permutation_importances", vec![f64::NAN; inputs.len()])
            }
            Model::Linear(line) | Model::Ridge(line) | Model::Lasso(line) => {
                let sizes: Vec<_> = line
                    .coefficients
                    .iter()
                    .zip(&line.scales)
                    .map(|(coefficient, scale)| (coefficient * scale).abs())
                    .collect();
                let total = sizes.iter().sum::<f64>().max(f64::MIN_POSITIVE);
                ("Share of standardised coefficients", sizes.iter().map(|size| size / total).collect())
            }
        };
        Importances::new(&self.provenance, measure, inputs, values)
    }

    /// How much R² on `table` falls when one feature is shuffled, as the mean of five shuffles.
    /// Use held-out rows. Correlated features cover for each other and both look small.
    pub fn permutation_importances(&self, table: &Table, seed: u32) -> Result<Importances> {
        let y = finite(table, &self.target)?;
        if y.iter().all(|&value| value == y[0]) {
            return Err(Error::invalid("permutation importance needs rows whose targets differ"));
        }
        let (intact, variance) = (mean_squared_error(&y, &self.predict(table)?), stats::variance(&y));
        let progress = Progress::new("Shuffling features", self.features.len() * SHUFFLES);
        let (mut random, mut falls) = (Mt19937::new(seed), Vec::new());
        for feature in &self.features {
            let column = table.select(&[feature.name()])?;
            let name = table.column(feature.name())?.name();
            let fall = |_| {
                let values = column.take(&random.permutation(y.len()))?.column(name)?.clone();
                let predicted = self.predict(&table.with_column(name, Values(values))?)?;
                progress.advance(1);
                Ok((mean_squared_error(&y, &predicted) - intact) / variance)
            };
            falls.push(stats::sorted((0..SHUFFLES).map(fall).collect::<Result<Vec<_>>>()?));
        }
        let names = self.features.iter().map(|feature| feature.name().to_owned()).collect();
        let means = falls.iter().map(|falls| stats::mean(falls)).collect();
        let mut importances = Importances::new(
            &self.provenance.and(table.provenance()),
            "Fall in R² when shuffled",
            names,
            means,
        );
        for (name, fraction) in [("low", 0.0), ("high", 1.0)] {
            let ends: Vec<_> = falls.iter().map(|falls| stats::quantile(falls, fraction)).collect();
            importances.table = importances.table.with_column(name, ends)?;
        }
        Ok(importances)
    }
}
