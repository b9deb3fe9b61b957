use super::*;
use warpbook::prelude::*;

/// Times from 0.01 to 15,000 ms, so that every regime has rows.
fn runs() -> Table {
    let size = Vec::from_iter((0..900).map(|row| f64::from(row) / 70.0));
    let card = Vec::from_iter((0..900).map(|row| ["slow", "fast"][row % 2]));
    let time =
        size.iter().zip(&card).map(|(size, card)| size.exp() * if *card == "slow" { 0.04 } else { 0.01 });
    let table = Table::default().with_column("time", Vec::from_iter(time)).unwrap();
    table.with_column("size", size).unwrap().with_column("card", card).unwrap()
}

#[test]
fn it_learns_each_regime_and_predicts_without_the_target() -> Result<()> {
    let (split, dir) = (Split::shuffle(&runs(), 0.2, 1)?, tempfile::tempdir().unwrap());
    let fit = Ensemble::small().fit(&split.train, &["size", "card"], "time")?;
    assert!(fit.score(&split.test)?.median_ape_pct < 15.0, "{}", fit.score(&split.test)?);
    assert_eq!(fit.learning_curve()?.count(&["network"])?.len(), 6);

    let (blind, path) = (split.test.drop(&["time"])?, dir.path().join("model.onnx"));
    fit.save(&path)?;
    assert_eq!(Fit::load(&path)?.predict(&blind)?, fit.predict(&split.test)?);
    assert!(Fit::load(&path)?.learning_curve()?.frame() == fit.learning_curve()?.frame());
    assert!(
        fit.save(dir.path().join("model.json")).unwrap_err().to_string().contains("end the name in .onnx")
    );
    Ok(())
}

#[test]
fn threads_and_checkpoints_change_nothing_and_the_seed_does() -> Result<()> {
    let (runs, dir) = (runs(), tempfile::tempdir().unwrap());
    let on = |threads, ensemble: Ensemble| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| ensemble.epochs(2).fit(&runs, &["size"], "time")?.predict(&runs))
    };
    let (first, kept) = (on(1, Ensemble::small())?, Ensemble::small().checkpoints(dir.path()));
    assert_eq!([on(3, kept.clone())?, on(2, kept.clone())?], [first.clone(), first.clone()]);
    assert_ne!(on(1, Ensemble::small().seed(1))?, first);
    assert!(on(1, kept.seed(1)).unwrap_err().to_string().contains("other data or settings"));
    Ok(())
}

#[test]
fn a_pipeline_around_it_is_exported_whole() -> Result<()> {
    let (runs, dir) = (runs().derive("n", col("size").exp())?, tempfile::tempdir().unwrap());
    let fit = Pipeline::new(Ensemble::small().epochs(1)).log_features(&["n"]).relative_to("n").fit(
        &runs,
        &["n"],
        "time",
    )?;
    fit.save(dir.path().join("model.onnx"))?;
    assert_eq!(Fit::load(dir.path().join("model.onnx"))?.predict(&runs)?, fit.predict(&runs)?);
    Ok(())
}

#[test]
fn unsuitable_rows_and_settings_are_refused() {
    let refusal = |ensemble: Ensemble, runs: &Table, target| {
        ensemble.fit(runs, &["card"], target).unwrap_err().to_string()
    };
    assert!(refusal(Ensemble::small(), &runs().head(53), "time").contains("needs 54 rows"));
    assert!(refusal(Ensemble::small(), &runs(), "size").contains("0 is not a time above zero"));
    assert!(refusal(Ensemble::small().epochs(0), &runs(), "time").contains("0 epochs"));
    assert!(refusal(Ensemble::small().learning_rate(f64::NAN), &runs(), "time").contains("learning rate"));
}
