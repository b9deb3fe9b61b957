//! Our timings on an H100: against Nsight Compute's and a second program's, and as a blind test of the models.

use super::assert_close;
use warpbook::{
    prelude::*,
    study::{block_size, gemm_tuning},
};

fn ratios(table: &Table, over: &str, under: &str) -> Result<Vec<f64>> {
    table.derive("ratio", col(over) / col(under))?.numbers("ratio")
}

#[test]
fn our_times_and_flops_agree_with_nsight_compute() -> Result<()> {
    let profile = warpbook::import("data/h100/profile.csv")?;
    let launch = ["kernel", "block_x", "block_y", "grid_x", "grid_y"];
    let theirs = profile.select(&[&launch[..], &["time_ms", "flops"]].concat())?;
    let theirs = theirs.rename("time_ms", "ncu_ms")?.rename("flops", "ncu_flops")?;
    let both = datasets::h100_kernels()?.join(&theirs, &launch)?;
    assert_close(&ratios(&both, "time_ms", "ncu_ms")?, &[1.0; 15], 0.06);

    let counted = both.filter(col("kernel").eq(lit("saxpy")).or(col("kernel").eq(lit("matmul_naive"))))?;
    assert_close(&ratios(&counted, "flops", "ncu_flops")?, &[1.0; 2], 0.002);
    Ok(())
}

#[test]
fn a_short_kernel_takes_as_long_as_its_twin_in_the_block_sweep() -> Result<()> {
    let launch = ["size", "block_x"];
    let twin = datasets::h100_blocks()?
        .filter(col("kernel").eq(lit("map_flat")))?
        .derive("size", col("n") * col("n"))?;
    let twin = twin.rename("time_ms", "twin_ms")?.select(&["size", "block_x", "twin_ms"])?;
    let both = datasets::h100_kernels()?.filter(col("kernel").eq(lit("saxpy")))?.join(&twin, &launch)?;
    // Launched one by one from the host, the shortest would take nearly three times as long. The twin's samples
    // are at most 100 launches, so starting its graph adds a few percent.
    assert_close(&ratios(&both, "time_ms", "twin_ms")?, &[1.0; 15], 0.07);
    Ok(())
}

#[test]
fn no_block_changed_a_result_and_advice_beats_the_default_on_unseen_kernels() -> Result<()> {
    assert_eq!(datasets::h100_blocks()?.strings("status")?, vec!["pass"; 13_224]);
    let launches = block_size::on_h100(&Advisor::shipped())?;
    let scores =
        block_size::scores(&launches, &["default", "source alone", "with registers"])?.numbers("slowdown")?;
    // Random and the default are pandas'.
    assert_close(&scores[..2], &[1.94297, 1.15959], 0.00001);
    assert!(scores[2] < scores[1] && scores[3] < 1.07, "{scores:?}");

    // It is scored as if every kernel had 32 registers.
    let registers = warpbook::import("data/h100/ptxas.log")?.numbers("registers")?;
    assert!(registers.len() > 44 && registers.iter().all(|&count| count <= 32.0));
    Ok(())
}

#[test]
fn the_ranker_has_under_half_of_either_baselines_regret() -> Result<()> {
    let sweep = datasets::h100_sweep()?;
    assert_eq!(sweep.speeds().dim(), (300, 128));
    let scores = gemm_tuning::compare_rankers(
        &Ranking::default().cached(),
        &sweep,
        sweep.likely_device().as_ref(),
        0,
    )?
    .table()?;
    let regret = |method: &str| {
        Ok::<_, Error>(scores.filter(col("method").eq(lit(method)))?.numbers("regret1_pct")?[0])
    };
    assert!(2.0 * regret("warpbook")? < regret("raw-boost")?.min(regret("constant")?), "{scores}");

    let noise = gemm_tuning::repeat_noise(&sweep, &datasets::h100_sweep_repeat()?)?;
    assert!(noise.numbers("problems")? == [50.0] && noise.numbers("regret1_pct")?[0] < regret("warpbook")?);
    Ok(())
}
