//! The block advisor, KLARAPTOR's traces and the block-size study.

use super::{assert_close, assert_error, fixture, measured};
use warpbook::{
    data::read_klaraptor,
    prelude::*,
    study::block_size::{self, Set},
};

/// Made-up timings of gemm, in which the block `best` wide is twice as fast as any other.
fn simulated(best: u32) -> Table {
    let row = |(n, x): (u32, u32)| {
        format!("gemm_kernel,rtx 4070,{n},{x},{},{}\n", 256 / x, if x == best { n } else { 2 * n })
    };
    let rows = (8..48).flat_map(|step| [16, 32, 64, 128].map(|x| (64 * step, x))).map(row);
    let text = "kernel,device,n,block_x,block_y,time_ms\n".to_owned() + &rows.collect::<String>();
    Table::from_csv(&text).unwrap().with_provenance(Provenance::Simulated)
}

fn best_for_gemm(advisor: &Advisor, timings: &Table) -> Result<Vec<f64>> {
    let scored = timings
        .with_column("score", advisor.predict(timings, &block_size::kernels()?, &Catalog::builtin())?)?;
    block_size::choices(&scored, "score")?.numbers("block_x")
}

#[test]
fn every_polybench_kernel_gets_a_legal_covering_launch_on_every_device() -> Result<()> {
    let (kernels, catalog) = (block_size::kernels()?, Catalog::builtin());
    for (device, kernel) in catalog.table()?.strings("device")?.iter().cycle().zip(&kernels) {
        let table =
            Advisor::shipped().sizes(&[100, 3000]).advise(kernel, &catalog.device(device)?)?.table()?;
        for it in
            table.to_ndarray(&["n", "block_x", "block_y", "block_z", "grid_x", "gain_over_random"])?.rows()
        {
            assert_eq!(kernel.forbids([it[1], it[2], it[3]].map(|side| side as u32), it[0] as u64), None);
            assert!(
                it[1] * it[2] <= 256.0 && it[1] * it[4] >= it[0] - 1.0 && it[5] > 0.9,
                "{device}\n{table}"
            );
        }
    }
    assert_error(
        Advisor::shipped().sizes(&[0]).advise(&kernels[0], &catalog.device("4070")?),
        "out of range",
    );
    Ok(())
}

#[test]
fn training_learns_what_the_timings_say_and_survives_saving() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    for best in [16, 64] {
        let timings = simulated(best);
        Advisor::fit(&timings, &block_size::kernels()?, &Catalog::builtin())?
            .save(dir.path().join("a.json"))?;
        assert_eq!(
            best_for_gemm(&Advisor::load(dir.path().join("a.json"))?, &timings)?,
            [f64::from(best); 40]
        );
    }
    assert_error(Advisor::load(fixture("ranker-v1.json")), "its format is \"warpbook-ranker\"");
    Ok(())
}

#[test]
fn an_advisor_of_each_version_still_loads() -> Result<()> {
    for (name, best) in [("advisor-v1.json", 64), ("advisor-v2.json", 16)] {
        assert_eq!(best_for_gemm(&Advisor::load(fixture(name))?, &simulated(best))?, [f64::from(best); 40]);
    }
    Ok(())
}

#[test]
fn timings_that_cannot_be_learnt_from_are_refused() {
    let fit = |row: &str| {
        let timings = Table::from_csv(&format!("kernel,device,n,block_x,block_y,time_ms\n{row}"))?;
        Advisor::fit(&timings, &block_size::kernels()?, &Catalog::builtin())
    };
    assert_error(fit("gemm_kernal,4070,64,32,1,1"), "did you mean \"gemm_kernel\"");
    assert_error(fit("atax_kernel1,4070,64,32,8,1"), "row 1: atax_kernel1 cannot be launched so");
    assert_error(fit("gemm_kernel,4070,64,4000000000,4000000000,1"), "over the limit");
    assert_error(fit("gemm_kernel,4070,64,32,1,0"), "above zero");
    assert_error(fit("gemm_kernel,4070,64,32,1,1"), "only 0 problems");
}

#[test]
fn a_trace_keeps_each_run_apart() -> Result<()> {
    let runs = read_klaraptor(fixture("klaraptor.txt"))?;
    let status = ["pass", "missing", "fail", "mismatched", "unchecked"];
    assert_eq!(runs.strings("status")?, status.map(|it| [it; 2]).concat());
    assert_eq!(runs.strings("time_ms")?[..6], ["0.5", "1.25", "", "", "0.25", "2.0"]);
    assert_eq!(runs.strings("block_z")?[..4], ["1", "1", "", ""]);
    assert_eq!(runs.numbers("line")?[4], 8.0);
    assert_eq!(warpbook::import(fixture("klaraptor.txt"))?.len(), 10);
    assert_error(read_klaraptor(fixture("tuning.yaml")), "holds no KLARAPTOR timings");
    Ok(())
}

#[test]
fn extracted_strides_agree_with_the_labels_but_for_a_branch_that_they_miss() -> Result<()> {
    let differing = block_size::strides()?.filter(col("agrees").not())?;
    assert_eq!(differing.strings("kernel")?, ["fdtd_step1_kernel"]);
    assert_eq!(differing.strings("extracted")?, ["2-D, depth 0: 1 x0_y0, 5 x1_yN"]);
    Ok(())
}

#[test]
fn the_study_is_reproduced_and_the_lost_timings_recovered() -> Result<()> {
    let Some(runs) = measured("block-size", datasets::block_size) else { return Ok(()) };
    let Some(traces) = measured("klaraptor-traces", datasets::klaraptor_traces) else { return Ok(()) };
    let lost = traces.filter(col("block_z").is_null())?;
    assert_eq!((lost.len(), lost.drop_missing(&["time_ms"])?.len()), (46_278, 45_766));

    // The figures are scikit-learn's and pandas'.
    let Split { train, test, .. } = block_size::split(&runs)?;
    let fit = block_size::forest().fit(&train, &block_size::FEATURES, "log_time")?;
    assert_close(&[fit.score(&test)?.r2], &[0.81949], 0.003);
    for (set, expected) in [(Set::Valid, [1.54791, 1.09583]), (Set::Unused, [1.600, 1.04212])] {
        let launches = block_size::launches(set)?;
        let square = launches.with_column("16x16", block_size::distance(&launches, [16, 16])?)?;
        assert_close(&block_size::scores(&square, &["16x16"])?.numbers("slowdown")?, &expected, 0.0005);
    }
    Ok(())
}

#[test]
fn blocks_that_one_of_two_programs_lacks_are_not_comparable() -> Result<()> {
    let Some(valid) = measured("block-size", || block_size::launches(Set::Valid)) else { return Ok(()) };
    let comparable = block_size::launches(Set::Comparable)?;
    let is_shared = || col("kernel").eq(lit("mean_kernel"));
    let worst = |launches: &Table| {
        let on_gtx = launches.filter(is_shared().and(col("device").eq(lit("GTX 1080 Ti"))))?;
        Ok::<_, Error>(on_gtx.numbers("slowdown")?.into_iter().fold(0.0, f64::max))
    };
    // The figures are pandas'.
    assert_close(&[worst(&valid)?, worst(&comparable)?], &[2.85, 1.03], 0.005);
    assert_eq!(comparable.filter(is_shared().not())?.len(), valid.filter(is_shared().not())?.len());
    Ok(())
}

#[test]
fn the_advisor_beats_a_fixed_block_on_families_that_it_has_not_seen() -> Result<()> {
    let Some(valid) = measured("block-size", || block_size::launches(Set::Valid)) else { return Ok(()) };
    let Some(unused) = measured("klaraptor-traces", || block_size::launches(Set::Unused)) else {
        return Ok(());
    };
    let (kernels, catalog) = (block_size::kernels()?, Catalog::builtin());
    let mut scored = [Vec::new(), Vec::new()];
    for Split { train, test, .. } in Split::leave_one_out(&valid, "family")? {
        let advisor = Advisor::fit(&train, &kernels, &catalog)?;
        let repeats = unused.filter(col("family").eq(lit(test.strings("family")?.remove(0))))?;
        for (all, test) in scored.iter_mut().zip([test, repeats]) {
            all.push(test.with_column("ours", advisor.predict(&test, &kernels, &catalog)?)?);
        }
    }
    // The second is a 16×16 block's.
    for (scored, most) in scored.iter().zip([1.07, 1.042]) {
        let slowdown = block_size::scores(&Table::concat(scored)?, &["ours"])?.numbers("slowdown")?[1];
        assert!(slowdown <= most, "{slowdown}");
    }
    Ok(())
}

#[test]
fn a_flat_block_falls_behind_once_the_matrices_outgrow_l2() -> Result<()> {
    let (gemm, device) = (block_size::kernel("gemm_kernel")?, Device::named("rtx 2070 super")?);
    let lag = |device: &Device| {
        let all = Advisor::shipped().uncorrected().sizes(&[4096]).advise(&gemm, device)?.candidates()?;
        let flat = all.filter(col("block_x").eq(lit(256)).and(col("block_y").eq(lit(1))))?;
        Ok::<_, Error>(flat.numbers("slowdown")?[0])
    };
    let (real, roomy) = (lag(&device)?, lag(&device.with("l2_mib", 1024.0)?)?);
    assert!(real > 1.05 * roomy, "{real} and {roomy}");
    Ok(())
}
