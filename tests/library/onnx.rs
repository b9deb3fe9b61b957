//! Models written as ONNX and read back. `tests/onnx` checks the same files with onnxruntime.

use super::{assert_close, assert_error, fixture};
use std::fs;
use warpbook::prelude::*;
use warpbook_trees::Mt19937;

/// One column has a name that the graph would otherwise use for itself.
const FEATURES: [&str; 3] = ["n", "card", "constant_0"];

fn runs(seed: u32) -> Table {
    let mut random = Mt19937::new(seed);
    let mut row = |_| {
        let (n, card, load) = (1 + random.up_to(999), random.up_to(2), random.uniform());
        let name = ["<a>", "b c", "é"][card as usize];
        format!("{n},{name},{load},{},{}\n", f64::from(n) / 3.0, f64::from(n * (card + 1)) * (1.0 + load))
    };
    Table::from_csv(
        &("n,card,constant_0,guess,time\n".to_owned() + &(0..150).map(&mut row).collect::<String>()),
    )
    .unwrap()
}

fn nested() -> Pipeline {
    let inner = Pipeline::new(Boost::default().rounds(5).max_depth(2)).standardise().standardise_target();
    Pipeline::new(inner).log_features(&["N"]).relative_to("guess").log_target()
}

#[test]
fn every_kind_predicts_the_same_after_export() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let (path, again) = (dir.path().join("model.ONNX"), dir.path().join("again.onnx"));
    let estimators: [&dyn Estimator; 7] = [
        &Mean::default(),
        &Linear::default(),
        &Ridge::default(),
        &Lasso::default(),
        &Forest::default().trees(8),
        &Boost::default().rounds(20),
        &nested(),
    ];
    for (seed, estimator) in (0..).zip(estimators) {
        let (fit, test) = (estimator.fit(&runs(seed), &FEATURES, "time")?, runs(seed + 100));
        fit.save(&path)?;
        let loaded = Fit::load(&path)?;
        assert_close(&loaded.predict(&test)?, &fit.predict(&test)?, 1e-8);
        assert_eq!(
            (loaded.name(), loaded.score(&test)?.baseline_rmse),
            (fit.name(), fit.score(&test)?.baseline_rmse)
        );
        assert!(loaded.predict(&test.head(0))?.is_empty());
        loaded.save(&again)?;
        assert!(fs::read(&again).unwrap() == fs::read(&path).unwrap());
    }
    Ok(())
}

#[test]
fn missing_values_go_the_same_way_or_are_refused() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let holed = |seed| {
        let is_hole = col("time").gt(lit(2000.0)).or(col("n").lt(lit(50)));
        runs(seed).derive("constant_0", when(is_hole).then(lit(f64::NAN)).otherwise(col("constant_0")))
    };
    let (fit, path) =
        (Boost::default().rounds(30).fit(&holed(1)?, &FEATURES, "time")?, dir.path().join("model.onnx"));
    fit.save(&path)?;
    assert_close(&Fit::load(&path)?.predict(&holed(2)?)?, &fit.predict(&holed(2)?)?, 1e-8);

    Pipeline::new(Forest::default().trees(2))
        .log_features(&["n"])
        .fit(&runs(1), &FEATURES, "time")?
        .save(&path)?;
    assert_error(Fit::load(&path)?.predict(&holed(2)?), "the value is missing");
    assert_error(Fit::load(&path)?.predict(&runs(2).derive("n", col("n") * lit(0))?), "0 is not above zero");
    assert_error(Fit::load(&path)?.predict(&runs(2).drop(&["card"])?), "there is no column \"card\"");
    assert_error(Knn::default().fit(&runs(1), &FEATURES, "time")?.save(&path), "cannot be written as ONNX");
    Ok(())
}

#[test]
fn version_1_loads() -> Result<()> {
    let rows = Table::read(fixture("model-v1-onnx.csv"))?;
    assert_close(&Fit::load(fixture("model-v1.onnx"))?.predict(&rows)?, &rows.numbers("predicted")?, 1e-8);
    Ok(())
}

#[test]
fn a_damaged_file_is_an_error_and_never_a_panic() {
    let (whole, dir, rows) =
        (fs::read(fixture("model-v1.onnx")).unwrap(), tempfile::tempdir().unwrap(), runs(1).head(3));
    let run = |bytes: &[u8]| {
        fs::write(dir.path().join("model.onnx"), bytes).unwrap();
        Fit::load(dir.path().join("model.onnx"))?.predict(&rows)
    };
    assert_error(run(b""), "it lacks our metadata");
    assert_error(run(&whole[..whole.len() / 2]), "model.onnx: this is not a whole ONNX export");
    let (mut random, mut refused) = (Mt19937::new(0), 0);
    for at in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] = random.up_to(255) as u8;
        refused += usize::from(run(&bytes).is_err());
    }
    assert!(refused > whole.len() / 4, "{refused} of {}", whole.len());
}
