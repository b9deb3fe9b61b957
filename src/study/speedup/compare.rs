//! Our figures beside the paper's 192.

use crate::{Error, Provenance, Result, Table, display::text, learn::Fit};
use polars::prelude::{col, lit};

const PUBLISHED: &str = include_str!("../../../data/speedup/published.csv");
const KEYS: [&str; 3] = ["model", "subset", "quantity"];
/// In `everything_big` these three separate the same rows, and trade places from seed to seed.
const INTERCHANGEABLE: [&str; 3] =
    ["importance:ProblemSize", "importance:NumBlocks", "importance:Operation_multiplication"];

/// What the paper prints about one model: test MSE and R², then coefficients or importances.
/// The columns are `model`, `subset`, `quantity` and `ours`.
pub fn figures(subset: &str, fit: &Fit, test: &Table) -> Result<Table> {
    let scores = fit.score(test)?;
    let (model, prefix, table, column) = match fit.name() {
        "forest" => ("random_forest", "importance", fit.importances().table(), "importance"),
        name => (name, "coef", fit.coefficients()?, "coefficient"),
    };
    let mut quantities = vec!["mse".to_owned(), "r2".to_owned()];
    quantities.extend(table.strings("feature")?.iter().map(|feature| format!("{prefix}:{feature}")));
    let count = quantities.len();
    let ours = [vec![scores.mse, scores.r2], table.numbers(column)?].concat();
    let columns = vec![
        ("model", vec![model; count].into()),
        ("subset", vec![subset; count].into()),
        ("quantity", quantities.into()),
        ("ours", ours.into()),
    ];
    Table::of(&table.provenance().and(test.provenance()), columns)
}

struct Figure {
    is_linear: bool,
    subset: String,
    quantity: String,
    /// The printed value or, for a typo, what the paper's own code gives.
    expected: f64,
    is_typo: bool,
    ours: f64,
}

impl Figure {
    fn agrees(&self, all: &[Self]) -> bool {
        let gap = (self.ours - self.expected).abs();
        let siblings =
            || all.iter().filter(|other| other.is_linear == self.is_linear && other.subset == self.subset);
        let r2_tolerance = match self.subset.as_str() {
            "reduction_big" | "multiplication_bigger" => 0.03,
            "reduction_all" | "subtraction_big" => 0.015,
            _ => 0.01,
        };
        match self.quantity.as_str() {
            // The paper prints three decimals, and truncates some.
            "mse" if self.is_linear => gap <= 0.001 + 1e-9 * self.expected,
            _ if self.is_linear => gap <= 0.001,
            "r2" => gap <= r2_tolerance,
            // The same tolerance as for R², which is 1 - MSE / variance.
            "mse" => {
                siblings().any(|r2| r2.quantity == "r2" && gap * (1.0 - r2.ours) / self.ours <= r2_tolerance)
            }
            quantity if self.subset == "everything_big" && INTERCHANGEABLE.contains(&quantity) => {
                let trio = siblings().filter(|other| INTERCHANGEABLE.contains(&other.quantity.as_str()));
                trio.map(|other| other.ours - other.expected).sum::<f64>().abs() <= 0.04
            }
            _ => gap <= 0.04,
        }
    }
}

/// Sets rows from [`figures`] beside the printed ones.
///
/// The `verdict` is `match` within the tolerances in `docs/speedup.md`; `typo` where the paper
/// misprints a figure and ours matches the corrected one; `differs`; or `not comparable` when ours
/// is simulated.
pub fn compare(ours: &Table) -> Result<Table> {
    let joined = Table::from_csv(PUBLISHED)?.join(ours, &KEYS)?;
    let (models, subsets, quantities) =
        (joined.strings("model")?, joined.strings("subset")?, joined.strings("quantity")?);
    let values = joined.to_ndarray(&["published", "corrected", "ours"])?;
    let figure = |row: usize| {
        let is_typo = !values[[row, 1]].is_nan();
        let (subset, quantity) = (subsets[row].clone(), quantities[row].clone());
        Figure {
            is_linear: models[row] == "linear",
            subset,
            quantity,
            expected: values[[row, usize::from(is_typo)]],
            is_typo,
            ours: values[[row, 2]],
        }
    };
    let all: Vec<_> = (0..joined.len()).map(figure).collect();
    let verdict = |figure: &Figure| match (figure.agrees(&all), figure.is_typo) {
        _ if *ours.provenance() == Provenance::Simulated => "not comparable",
        (true, false) => "match",
        (true, true) => "typo",
        (false, _) => "differs",
    };
    joined
        .drop(&["corrected"])?
        .with_column("verdict", all.iter().map(verdict).collect::<Vec<_>>())?
        .with_column("provenance", vec![ours.provenance().kind(); all.len()])
}

/// The paper's table `number`, from 1 to 15, with ours and the verdict beside each size cut.
pub fn paper_table(comparison: &Table, number: usize) -> Result<Table> {
    let rows = comparison.filter(col("table").eq(lit(number as u64)))?;
    let (subsets, quantities) = (rows.strings("subset")?, rows.strings("quantity")?);
    let Some((scope, _)) = subsets.first().and_then(|subset| subset.split_once('_')) else {
        return Err(Error::invalid(format!("the comparison has no rows of table {number}"))
            .fix("the paper's tables are 1 to 15"));
    };
    let (content, prefix) = match quantities[0].split_once(':') {
        Some(("coef", _)) => ("linear coefficients", "coef:"),
        Some(_) => ("forest importances", "importance:"),
        None => ("test scores", ""),
    };
    let name = |(model, quantity): (&String, &String)| match prefix {
        "" => {
            format!("{} {}", model.trim_start_matches("random_"), if quantity == "r2" { "R²" } else { "MSE" })
        }
        _ => quantity.trim_start_matches(prefix).to_owned(),
    };
    let rows = rows.with_column(
        "quantity",
        rows.strings("model")?.iter().zip(&quantities).map(name).collect::<Vec<_>>(),
    )?;

    let mut table = rows.count(&["quantity"])?.drop(&["rows"])?;
    for subset in rows.count(&["subset"])?.strings("subset")? {
        let cut = subset.trim_start_matches(scope).trim_start_matches('_');
        let part = rows.filter(col("subset").eq(lit(subset.as_str())))?;
        // Printed figures keep the paper's three decimals.
        let printed = |value: &f64| {
            if *value != 0.0 && value.abs() < 1e-4 { text::number(*value) } else { format!("{value:.3}") }
        };
        let shown = |column: &str| Ok::<Vec<_>, Error>(part.numbers(column)?.iter().map(printed).collect());
        let columns = [
            ("quantity".to_owned(), part.strings("quantity")?),
            (format!("{cut}: printed"), shown("published")?),
            (format!("{cut}: ours"), shown("ours")?),
            (format!("{cut}: verdict"), part.strings("verdict")?),
        ];
        let columns = columns.iter().map(|(name, cells)| (name.as_str(), cells.clone().into())).collect();
        table = table.left_join(&Table::of(rows.provenance(), columns)?, &["quantity"])?;
    }
    Ok(table.title(&format!("Table {number}: {content}, {scope}")))
}
