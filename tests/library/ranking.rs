use crate::{assert_close, assert_error, fixture, measured};
use warpbook::{
    prelude::*,
    study::gemm_tuning::{self, Simulation},
};

fn small() -> Result<Sweep> {
    Simulation::default().sweep(&[512, 768, 1088, 2048, 3136, 4096])
}

fn quick() -> Ranking {
    Ranking::default().trees(Boost::default().rounds(20))
}

#[test]
fn metrics_match_a_count_by_hand() -> Result<()> {
    // The model's order is 128, 64, 16. The first problem's best is second, and the second's is tied.
    let runs = "m,n,k,tile_m,tile_n,gflops\n\
        4096,4096,4096,16,16,0\n4096,4096,4096,64,64,100\n4096,4096,4096,128,128,80\n\
        8192,8192,4096,16,16,50\n8192,8192,4096,128,128,50";
    let sweep = Sweep::from_table(
        &Table::from_csv(runs)?,
        &["m", "n", "k"],
        &["tile_m", "tile_n"],
        Measure::speed("gflops"),
    )?;
    let evaluation = Ranker::from_model(&Device::named("v100 pcie")?)?.evaluate(&sweep)?;
    let table = evaluation.table()?;
    assert_eq!(table.strings("method")?, ["training-free", "constant in hindsight", "random"]);
    assert_close(&table.numbers("top1_pct")?, &[50.0, 100.0, 200.0 / 3.0], 1e-9);
    assert_close(&table.numbers("regret1_pct")?, &[10.0, 0.0, 20.0], 1e-9);
    assert_close(&table.numbers("mean_rank")?, &[1.5, 1.0, 1.5], 1e-9);
    assert_close(&[table.numbers("regret1_low")?[0], table.numbers("regret1_high")?[0]], &[0.0, 20.0], 1e-9);
    assert_eq!(evaluation.candidates_for(5.0)?.numbers("candidates")?, [2.0, 1.0, 2.0]);
    Ok(())
}

#[test]
fn folds_keep_a_shape_together_and_cover_every_problem() -> Result<()> {
    let twice = [small()?.derive("layout", lit("NN"))?, small()?.derive("layout", lit("TN"))?];
    let folds = Sweep::concat(&twice)?.folds(5, 3)?;
    assert_eq!(folds.iter().map(|(_, test)| test.len()).sum::<usize>(), 72);
    for (train, test) in folds {
        assert!(train.problems().join(&test.problems(), &["m", "n", "k"])?.is_empty());
    }
    assert_error(small()?.folds(37, 0), "37 folds from 36 shapes");
    Ok(())
}

#[test]
fn a_saved_ranker_ranks_the_same_and_version_1_loads() -> Result<()> {
    let (sweep, dir, device) = (small()?, tempfile::tempdir().unwrap(), Device::named("mi210")?);
    let evaluation = quick().cross_validate(&sweep, 3, 0)?;
    let ranker = quick().fit(&sweep)?.with_held_out(&evaluation);
    ranker.save(dir.path().join("ranker.json"))?;
    let loaded = Ranker::load(dir.path().join("ranker.json"), &device)?;
    let scores = |ranker: &Ranker| ranker.scores(&sweep.problems(), &sweep.configurations());
    assert_eq!(scores(&loaded)?, scores(&ranker)?);
    assert_eq!(loaded.candidates_for(1.0)? as f64, evaluation.candidates_for(1.0)?.numbers("candidates")?[0]);
    assert_error(Ranker::from_model(&device)?.candidates_for(1.0), "its regret is not known");
    assert_error(Ranker::load(fixture("model-v1-mean.json"), &device), "not a whole ranker");

    // It was trained on made-up speeds, in which the small tile wins below m = 1,000.
    let old = Ranker::load(fixture("ranker-v1.json"), &Device::named("t4")?)?;
    let (problems, tiles) = (
        Table::from_csv("m,n,k\n256,512,512\n2048,512,512")?,
        Table::from_csv("tile_m,tile_n\n32,64\n128,64")?,
    );
    assert_eq!(old.top(&problems, &tiles, 1)?.numbers("tile_m")?, [32.0, 128.0]);
    Ok(())
}

#[test]
fn the_stride_penalty_can_be_turned_off() -> Result<()> {
    let speed = |penalty| {
        Ok::<_, Error>(
            Simulation::default().noise(0.0).stride_penalty(penalty).sweep(&[8192, 8160])?.speeds(),
        )
    };
    let slowing = speed(0.0)? / speed(1.0)?;
    // Configuration 0 is 16 wide. Only the first size is a high power of two.
    assert_close(&[slowing[[0, 0]], slowing[[3, 0]]], &[2.0, 1.0], 1e-3);
    Ok(())
}

#[test]
fn only_measured_data_gets_a_verdict() -> Result<()> {
    let verdicts = |sweep: Sweep| {
        let (train, test) = gemm_tuning::split(&sweep)?;
        let trees = Boost::default().rounds(5).patience(5);
        let ranker = Ranking::default().predicting_speed().trees(trees).fit(&train)?;
        gemm_tuning::compare("G1", "G1", 800, &ranker, &ranker.evaluate(&test)?)?.strings("verdict")
    };
    assert_eq!(verdicts(small()?)?, ["not comparable"; 6]);
    let relabelled = verdicts(small()?.with_provenance(Provenance::Measured("a test".into())))?;
    assert!(relabelled.iter().all(|it| it == "match" || it == "differs"), "{relabelled:?}");
    Ok(())
}

#[test]
fn the_rankers_meet_their_targets_on_the_a100() -> Result<()> {
    let Some(sweep) = measured("autoheuristic-mm", datasets::a100_sweep) else { return Ok(()) };
    let trained = Ranking::default().cached().cross_validate(&sweep, 5, 0)?.table()?;
    assert!(trained.numbers("regret1_pct")?[0] <= 1.2, "{trained}");
    let untrained = Ranker::from_model(&Device::named("a100 sxm4 80gb")?)?.evaluate(&sweep)?.table()?;
    assert!(untrained.numbers("regret5_pct")?[0] <= 2.0, "{untrained}");
    Ok(())
}

#[test]
fn cached_scores_are_those_of_the_same_trees_on_the_same_problems() -> Result<()> {
    let [first, second, _] = gemm_tuning::cpu_grids()?;
    let part = |sweep: &Sweep, start: usize| sweep.take(&Vec::from_iter(start..start + 100));
    for train in [part(&first, 0)?, part(&first, 100)?] {
        let (plain, cached) = (Ranking::raw_boost().fit(&train)?, Ranking::raw_boost().cached().fit(&train)?);
        for start in [0, 100, 0] {
            let scores =
                |ranker: &Ranker| ranker.scores(&part(&second, start)?.problems(), &second.configurations());
            assert!(scores(&cached)? == scores(&plain)?);
        }
    }
    Ok(())
}

#[test]
fn our_cpu_sweep_is_whole_and_a_ranker_carries_from_one_shift_to_another() -> Result<()> {
    let grids = gemm_tuning::cpu_grids()?;
    for (grid, (problems, first, last)) in
        grids.iter().zip([(961, 32.0, 512.0), (900, 40.0, 504.0), (3600, 36.0, 508.0)])
    {
        let sizes = grid.problems().sort(&["n"])?.numbers("n")?;
        assert_eq!((grid.speeds().dim(), sizes[0], sizes[problems - 1]), ((problems, 128), first, last));
        assert_eq!(grid.provenance().kind(), "measured");
    }
    let (built_in, read) = (datasets::cpu_sweep_repeat()?, Table::read("data/cpu-gemm/repeat.parquet")?);
    let grouped = Sweep::from_table(
        &read,
        &["m", "n", "k"],
        &["tile_m", "tile_n", "outer_loop"],
        Measure::speed("gflops"),
    )?;
    assert!(built_in.table()?.frame() == grouped.table()?.frame());
    let peak = Device::read("data/cpu-gemm/cpu.toml")?.peak_fp32_flops() / 1e9;
    let speeds = grids[0].speeds();
    assert!(
        speeds.iter().all(|&speed| speed > 0.0 && speed < peak)
            && speeds.iter().any(|&speed| speed > 0.6 * peak)
    );

    let noise = gemm_tuning::repeat_noise(&datasets::cpu_sweep()?, &built_in)?;
    assert_eq!(noise.numbers("problems")?, [400.0]);
    for (train, test) in [(&grids[0], &grids[1]), (&grids[1], &grids[0])] {
        let regret = |ranking: Ranking| {
            Ok::<_, Error>(ranking.cached().fit(train)?.evaluate(test)?.table()?.numbers("regret1_pct")?[0])
        };
        let (ours, raw) = (regret(Ranking::default())?, regret(Ranking::raw_boost())?);
        assert!(ours <= (raw / 2.0).max(noise.numbers("regret1_pct")?[0]), "{ours} against {raw}");
    }
    Ok(())
}

#[test]
fn a_kernel_that_is_often_lucky_on_one_grid_of_tiles_is_picked_there_alone() -> Result<()> {
    // Made-up speeds. Kernel 2 is 1% slower, but 12% faster in a third of the runs with two tiles along m.
    let row = |(m, kernel): (u32, u32)| {
        let is_lucky = (65..128).contains(&m) && (m * m / 7).is_multiple_of(3);
        let share = if kernel == 1 {
            1.0
        } else if is_lucky {
            1.12
        } else {
            0.99
        };
        format!("{m},64,64,64,64,{kernel},{}\n", share * f64::from(m) / f64::from(m.div_ceil(64)))
    };
    let rows: String = (1..256).flat_map(|m| [(m, 1), (m, 2)]).map(row).collect();
    let runs = Table::from_csv(&format!("m,n,k,tile_m,tile_n,kernel,gflops\n{rows}"))?;
    let sweep = Sweep::from_table(
        &runs,
        &["m", "n", "k"],
        &["tile_m", "tile_n", "kernel"],
        Measure::speed("gflops"),
    )?;
    let (train, test) = sweep.split(0.3, 0)?;
    let dir = tempfile::tempdir().unwrap();
    Ranking::default().fit(&train)?.save(dir.path().join("ranker.json"))?;
    let ranker = Ranker::load(dir.path().join("ranker.json"), &Device::named("t4")?)?;
    let problems = test.problems().filter((col("m") % lit(64)).neq(lit(0)))?;
    let expected = problems.numbers("m")?.into_iter().map(|m| 1.0 + f64::from((65.0..128.0).contains(&m)));
    assert_eq!(
        ranker.top(&problems, &test.configurations(), 1)?.numbers("kernel")?,
        Vec::from_iter(expected)
    );
    Ok(())
}
