use warpbook::prelude::*;

fn copy(x: &Inputs) -> f64 {
    x["launch_us"] / 1e3 + x["bytes"] / x["gb_per_s"] / 1e6
}

fn model() -> CustomModel {
    CustomModel::new(copy).parameter("launch_us", 100.0).parameter("gb_per_s", 5.0)
}

/// Made up: 8 µs and half of a V100's 900 GB/s.
fn copies() -> Result<Table> {
    let bytes = Vec::from_iter((10..32).map(|power| 2_f64.powi(power)));
    let table = Table::default().with_column("bytes", bytes)?.derive("flops", lit(1.0))?;
    table.derive("time_ms", lit(0.008) + col("bytes") / lit(450e6))
}

#[test]
fn calibration_finds_the_numbers_behind_the_timings() -> Result<()> {
    let Split { train, test, .. } = Split::alternate(&copies()?)?;
    let fit = model().fit(&train)?;
    for (found, truth) in fit.parameters()?.numbers("value")?.into_iter().zip([8.0, 450.0]) {
        assert!((found / truth - 1.0).abs() < 0.01, "{found}");
    }
    let large = test.filter(col("bytes").gt(lit(1e9)))?;
    let errors = fit.against_rooflines(&Device::named("v100 pcie")?, &train, &large)?.numbers("mape_pct")?;
    assert!((errors[0] - 50.0).abs() < 0.5 && errors[1] < 1.0 && errors[2] < 1.0, "{errors:?}");

    let doubled = fit.sensitivity(&large)?;
    assert_eq!(doubled.strings("doubled")?, ["gb_per_s", "launch_us"]);
    assert!((doubled.numbers("speedup")?[0] - 2.0).abs() < 0.01);
    assert!(fit.residuals(&test, "bytes")?.to_svg()?.contains("Predicted over measured"));
    Ok(())
}

#[test]
fn mistakes_in_a_model_are_named() -> Result<()> {
    for (model, cause) in [
        (CustomModel::new(|x| x["byte"]), "did you mean \"bytes\""),
        (CustomModel::new(|x| x["time_ms"]), "no parameter or input \"time_ms\""),
        (CustomModel::new(|x| 2048.0 - x["bytes"]), "row 2: the model gives 0"),
        (model().parameter("gb_per_s", 0.0), "parameter \"gb_per_s\": 0 is not a number above zero"),
        (model().parameter("gb_per_s", f64::NAN), "NaN is not a number above zero"),
    ] {
        let error = model.fit(&copies()?).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(model().fit(&copies()?.head(0)).unwrap_err().to_string().contains("no timings"));
    Ok(())
}
