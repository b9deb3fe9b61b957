//! The whole study, and its report.

use super::{
    Set, choices,
    choices::{geometric_mean, groups, picks},
    compare::compare,
    distance, kernels, launches, on_h100, protocol, scores,
    sets::{self, LABELS},
    strides,
};
use crate::{
    Result, Table, datasets, device::Catalog, display::Progress, model::Kernel, predict::Advisor, stats,
    study::Report,
};
use polars::prelude::{col, lit};

const FIXED: [(&str, [u32; 2]); 3] = [("16x16", [16, 16]), ("32x8", [32, 8]), ("256x1", [256, 1])];
const LEARNT: [&str; 5] =
    ["best fixed", "best fixed by dimensions", "study's forest", "hardware model", "warpbook"];

fn with_fixed(launches: &Table) -> Result<Table> {
    FIXED.iter().try_fold(launches.clone(), |table, (name, block)| {
        table.with_column(name, distance(launches, *block)?)
    })
}

/// The one shape that does best on `train`.
fn best_fixed(train: &Table) -> Result<[u32; 2]> {
    let (groups, slowdowns) = (groups(train)?, train.numbers("slowdown")?);
    let mut best = (f64::INFINITY, [16, 16]);
    for block in (5..=10).flat_map(|threads| (0..=threads).map(move |x| [1 << x, 1 << (threads - x)])) {
        let slowdown =
            geometric_mean(picks(&groups, &distance(train, block)?).into_iter().map(|row| slowdowns[row]));
        if slowdown < best.0 {
            best = (slowdown, block);
        }
    }
    Ok(best.1)
}

/// Each of `tests` with a column for each method that learns. The fixed shapes learn from `train`, our advisor
/// from its `comparable` rows, and the study's forest from `runs`, the same benchmarks as the study had them.
fn trial(
    [train, comparable, runs]: &[Table; 3],
    tests: Vec<Table>,
    kernels: &[Kernel],
    catalog: &Catalog,
) -> Result<Vec<Table>> {
    let (forest, advisor, overall) =
        (protocol::fit(runs)?, Advisor::fit(comparable, kernels, catalog)?, best_fixed(train)?);
    let of = |dimensions: u32| best_fixed(&train.filter(col("dims").eq(lit(dimensions)))?);
    let by_dimensions = [of(1)?, of(2)?];
    let score = |test: Table| {
        let (flat, square) = (distance(&test, by_dimensions[0])?, distance(&test, by_dimensions[1])?);
        let own = test
            .numbers("dims")?
            .into_iter()
            .enumerate()
            .map(|(row, dims)| if dims == 1.0 { flat[row] } else { square[row] });
        let costs = [
            distance(&test, overall)?,
            own.collect(),
            forest.predict(&test)?,
            advisor.clone().uncorrected().predict(&test, kernels, catalog)?,
            advisor.predict(&test, kernels, catalog)?,
        ];
        LEARNT.iter().zip(costs).try_fold(test, |table, (name, costs)| table.with_column(name, costs))
    };
    tests.into_iter().map(score).collect()
}

/// The valid, comparable and unused launches, each scored by methods that saw only the study's rows with
/// another value in column `by`.
fn hold_out(sets: &[Table; 3], by: &str) -> Result<Vec<Table>> {
    let [valid, comparable, _unused] = sets;
    let (kernels, catalog, names) = (kernels()?, Catalog::builtin(), stats::levels(valid.strings(by)?).0);
    let (progress, mut scored) =
        (Progress::new(&format!("Holding out each {by}"), names.len()), vec![Vec::new(); sets.len()]);
    let runs =
        datasets::block_size()?.join(&Table::from_csv(LABELS)?.select(&["kernel", by])?, &["kernel"])?;
    for name in &names {
        let is_held = || col(by).eq(lit(name.as_str()));
        let tests = sets.iter().map(|set| set.filter(is_held())).collect::<Result<_>>()?;
        let others = |table: &Table| table.filter(is_held().not());
        let tests = trial(&[others(valid)?, others(comparable)?, others(&runs)?], tests, &kernels, &catalog)?;
        scored.iter_mut().zip(tests).for_each(|(all, test)| all.push(test));
        progress.advance(1);
    }
    scored.iter().map(|parts| with_fixed(&Table::concat(parts)?)).collect()
}

/// The runs in the traces, by whether the study read them and by their status.
fn census() -> Result<Table> {
    let traces = datasets::klaraptor_traces()?.derive("read_by_study", col("block_z").is_not_null())?;
    traces.count(&["read_by_study", "status"])?.sort(&["read_by_study", "status"])
}

/// The geometric mean of each method's slowdown, in each family of kernels.
fn by_family(launches: &Table, methods: &[&str]) -> Result<Table> {
    let one = |method: &&str| {
        let mean = col("slowdown").log(lit(std::f64::consts::E)).mean().exp();
        choices(launches, method)?.group_by(&["family"], &[mean])?.derive("method", lit(*method))
    };
    Table::concat(&methods.iter().map(one).collect::<Result<Vec<_>>>()?)
}

/// The shipped advisor's scores on the H100 beside those of one that saw no H100, and its slowdown by family.
fn h100() -> Result<[Table; 2]> {
    let without = on_h100(&Advisor::train(&sets::timings(&Catalog::builtin())?)?)?;
    let (ablation, methods) =
        ("with registers, trained on no H100", ["default", "source alone", "with registers"]);
    let launches = on_h100(&Advisor::shipped())?.with_column(ablation, without.numbers("with registers")?)?;
    Ok([
        scores(&launches, &[&methods[..], &[ablation, "second run"]].concat())?,
        by_family(&launches, &methods)?,
    ])
}

/// The reproduction, and every method's choices with a benchmark or a family held out.
pub fn report() -> Result<Report> {
    let runs = datasets::block_size()?;
    let sets = [launches(Set::Valid)?, launches(Set::Comparable)?, launches(Set::Unused)?];
    let (r2, fixed) = (protocol::reproduce(&runs)?, FIXED.map(|it| it.0));
    let label = |scores: Table, set: &str, by: &str| {
        let columns = scores.columns();
        let order: Vec<_> =
            ["set", "held_out"].into_iter().chain(columns.iter().map(String::as_str)).collect();
        scores.derive("set", lit(set))?.derive("held_out", lit(by))?.select(&order)
    };
    let (mut all, mut families, mut worst) = (Vec::new(), Vec::new(), Vec::new());
    for by in ["benchmark", "family"] {
        let scored = hold_out(&sets, by)?;
        for (set, scored) in ["valid", "comparable", "unused"].into_iter().zip(&scored) {
            all.push(label(scores(scored, &[&fixed[..], &LEARNT].concat())?, set, by)?);
        }
        let ours =
            choices(&scored[0], "warpbook")?.select(&["kernel", "device", "N", "bx", "by", "slowdown"])?;
        worst.push(ours.sort_descending(&["slowdown"])?.head(10).derive("held_out", lit(by))?);
        families.push(
            by_family(&scored[0], &["16x16", "study's forest", "warpbook"])?.derive("held_out", lit(by))?,
        );
    }
    let (held_out, families) = (Table::concat(&all)?, Table::concat(&families)?);
    let published = label(scores(&with_fixed(&launches(Set::All)?)?, &fixed)?, "all", "nothing")?;
    let trials = held_out.derive("trial", col("set") + lit(", ") + col("held_out") + lit(" out"))?;

    let lost = |table: &Table, category: &str| {
        let table = table.derive("lost_pct", (col("slowdown") - lit(1.0)) * lit(100.0))?;
        Ok::<_, crate::Error>(
            table
                .bar(category, "lost_pct")
                .horizontal()
                .x_label("Slowdown against the best block (%)")
                .y_label(""),
        )
    };
    let [h100, h100_families] = h100()?;
    let charts = vec![
        ("choices".into(), lost(&trials, "method")?.facet("trial").title("Choosing a block for unseen code")),
        (
            "families".into(),
            lost(&families, "family")?
                .color("method")
                .facet("held_out")
                .title("Valid launches, by what is held out"),
        ),
        ("h100".into(), lost(&h100_families, "family")?.color("method").title("Unseen kernels on an H100")),
    ];
    let summary = trials.derive("trial", col("set") + lit("/") + col("held_out"))?.pivot(
        &["method"],
        "trial",
        "slowdown",
    )?;
    let tables = [
        ("forest", r2.clone()),
        ("choices", Table::concat(&[held_out, published])?),
        ("families", families),
        ("h100", h100),
        ("h100_families", h100_families),
        ("worst", Table::concat(&worst)?),
        ("strides", strides()?),
        ("traces", census()?),
        ("parameters", Advisor::shipped().parameters()?),
    ];
    let r2 = r2.numbers("r2_ms")?[0];
    Ok(Report {
        study: "block-size", data: &["block-size", "klaraptor-traces"],
        comparison: compare(&runs, r2)?,
        summary: Some(summary.title(&format!("The study's forest has R² = {r2:.3} on its split. Slowdown against the best block, by set and by what is held out"))),
        tables: tables.into_iter().map(|(name, table)| (name.into(), table)).collect(),
        charts,
        texts: Vec::new(),
    })
}
