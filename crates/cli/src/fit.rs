//! `warpbook fit`.

use crate::{Output, Result, input::Reading, protect};
use clap::{Args, builder::PossibleValuesParser};
use std::path::PathBuf;
use warpbook::{
    learn,
    prelude::{Estimator, Fit, Format, Mean, Pipeline, Search, Split, Table, col},
};

const TEST_FRACTION: f64 = 0.2;
const FOLDS: usize = 5;
const BEST: &str = "best";

#[derive(Args)]
pub struct Options {
    /// Anything that `import` reads
    file: PathBuf,
    /// The column to predict
    #[arg(long, value_name = "COLUMN")]
    target: String,
    /// The kind of model. forest is 100 full trees, and best cross-validates them all inside the training rows
    #[arg(long, default_value = "forest", value_parser = PossibleValuesParser::new(learn::STANDARD.into_iter().chain([BEST])))]
    model: String,
    /// Learn the target's logarithm, which suits times that span decades
    #[arg(long)]
    log_target: bool,
    /// The columns to predict from [default: all but the target and the group]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    features: Vec<String>,
    /// Score on up to five folds that keep each value of this column together, not on a random fifth
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// Seeds the split and the trees
    #[arg(long, default_value_t = 42)]
    seed: u32,
    /// Save the model, refitted on all rows, as JSON, or as ONNX if the name ends in .onnx
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

pub fn fit(options: &Options) -> Result<()> {
    protect(&options.file, options.out.as_deref())?;
    let named = options.features.iter().chain([&options.target]).chain(&options.group);
    let table =
        options.reading.with_columns(&options.file, &Vec::from_iter(named.map(|name| name.trim())))?;
    let (scores, importances, model) =
        evaluate(options, &table).map_err(|error| format!("{}: {error}", options.file.display()))?;
    if let Some((path, model)) = options.out.as_ref().zip(model) {
        model.save(path)?;
        eprintln!("wrote {}", path.display());
    }
    if matches!(options.output.format, Format::Csv | Format::Json) {
        return options.output.print(&as_one_table(&scores, &importances)?);
    }
    options.output.print(&scores)?;
    crate::print("\n")?;
    options.output.print(&importances)
}

/// Held-out scores, importances and, if it is to be saved, the model of all rows.
fn evaluate(options: &Options, all_rows: &Table) -> Result<(Table, Table, Option<Fit>)> {
    let target = options.target.as_str();
    let reserved: Vec<_> = std::iter::once(target).chain(options.group.as_deref()).collect();
    let features = if options.features.is_empty() {
        all_rows.drop(&reserved)?.columns()
    } else {
        options.features.clone()
    };
    let mut features: Vec<_> = features.iter().map(|name| name.trim()).collect();
    features.retain(|name| {
        let is_empty =
            !all_rows.is_empty() && all_rows.drop_missing(&[name]).is_ok_and(|rows| rows.is_empty());
        if is_empty {
            eprintln!("note: left out column {name:?}, which is empty");
        }
        !is_empty
    });
    // Before any shuffle, so that an error names the row as the file has it.
    all_rows.numbers(target)?;
    let table = all_rows.drop_missing(&[features.as_slice(), &reserved].concat())?;
    if table.len() < all_rows.len() {
        eprintln!(
            "note: left out {} of {} rows that have missing values",
            all_rows.len() - table.len(),
            all_rows.len()
        );
    }

    let estimator = match options.model.as_str() {
        BEST => {
            let search = Search::standard().seed(options.seed);
            // With too few groups to split again, the search deals rows at random.
            let group =
                options.group.as_ref().filter(|group| table.count(&[group]).is_ok_and(|it| it.len() > 2));
            Pipeline::new(group.iter().fold(search, |search, group| search.group(group)))
        }
        name => learn::standard(name, options.seed)?,
    };
    let estimator = if options.log_target { estimator.log_target() } else { estimator };
    let check = Pipeline::new(Mean::default());
    if options.log_target { check.log_target() } else { check }.fit(&table, &features, target)?;
    let splits = match &options.group {
        Some(group) => Split::grouped_folds(&table, group, table.count(&[group])?.len().clamp(2, FOLDS))?,
        None => vec![Split::shuffle(&table, TEST_FRACTION, options.seed)?],
    };
    let (mut scores, mut importances) = (Vec::new(), Vec::new());
    let mut measure = "Importances";
    for split in &splits {
        let fit = estimator.fit(&split.train, &features, target)?;
        if options.model == BEST {
            eprintln!("note: chose {}", fit.name());
        }
        scores.push(fit.score(&split.test)?.table()?.with_column("model", [&options.model, "baseline"])?);
        let own = fit.importances().table();
        // One measure must serve every fold, whichever model each one chose.
        let shuffles = options.model == BEST || own.numbers("importance")?.iter().any(|it| it.is_nan());
        importances.push(match shuffles.then(|| fit.permutation_importances(&split.test, options.seed)) {
            Some(Ok(shuffled)) => shuffled.table().select(&["feature", "importance"])?,
            Some(Err(error)) => {
                eprintln!("note: {error}");
                own.head(0)
            }
            None => own,
        });
        measure = if shuffles { "Fall in held-out R² when shuffled" } else { measure };
    }

    let metrics = Table::concat(&scores)?.drop(&["model", "rows"])?.columns();
    let aggregates: Vec<_> =
        std::iter::once(col("rows").sum()).chain(metrics.iter().map(|name| col(name).mean())).collect();
    let title = match splits.len() {
        1 => "Held-out scores; the baseline predicts the training mean".to_owned(),
        folds => format!("Held-out scores, mean of {folds} folds; the baseline predicts the training mean"),
    };
    let scores = Table::concat(&scores)?.group_by(&["model"], &aggregates)?.title(&title);
    let share = col("importance").sum() / warpbook::prelude::lit(splits.len() as f64);
    let importances =
        Table::concat(&importances)?.group_by(&["feature"], &[share])?.sort_descending(&["importance"])?;
    let model = options.out.as_ref().map(|_| estimator.fit(&table, &features, target)).transpose()?;
    Ok((scores, importances.title(measure), model))
}

/// Rows of `model`, `quantity` and `value`, since a CSV or JSON document holds only one table.
fn as_one_table(scores: &Table, importances: &Table) -> Result<Table> {
    let metrics = scores.drop(&["model"])?.columns();
    let scores =
        scores.unpivot(&metrics.iter().map(String::as_str).collect::<Vec<_>>(), "quantity", "value")?;
    let quantities: Vec<_> =
        importances.strings("feature")?.iter().map(|name| format!("importance:{name}")).collect();
    let importances = Table::default()
        .with_column("model", vec![scores.strings("model")?[0].as_str(); quantities.len()])?
        .with_column("quantity", quantities)?
        .with_column("value", importances.numbers("importance")?)?;
    Ok(Table::concat(&[scores, importances])?)
}
