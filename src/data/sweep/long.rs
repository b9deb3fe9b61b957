//! Tables with one row per measurement.

use super::{
    Sweep,
    columns::{self, BATCH, DTYPE, PARAMETERS, WARPS},
    gather::{Cell, Unit, distinct, gather},
};
use crate::{
    Error, Provenance, Result, Table,
    data::tensile::kernel::MI_COLUMNS,
    display,
    io::units::{self, plain},
    table::cells::whole,
};

/// The column of a table that holds the measurements, and what they are.
#[derive(Debug, Clone, PartialEq)]
pub struct Measure {
    column: String,
    unit: Unit,
}

impl Measure {
    /// Speeds, in GFLOP/s if the problems have `m`, `n` and `k`. Zero or less is a failure.
    pub fn speed(column: &str) -> Self {
        Self { column: column.to_owned(), unit: Unit::Speed(1.0) }
    }

    /// Times in milliseconds. Infinity, zero or less is a failure.
    pub fn time_ms(column: &str) -> Self {
        Self { column: column.to_owned(), unit: Unit::Time(1.0) }
    }

    /// What a column holds, if its name says so and gives the unit.
    fn named(column: &str) -> Option<Self> {
        const FILLERS: [&str; 12] = [
            "time",
            "runtime",
            "latency",
            "duration",
            "elapsed",
            "kernel",
            "gpu",
            "median",
            "mean",
            "avg",
            "speed",
            "throughput",
        ];
        let plain = plain(column);
        let words: Vec<_> = plain.split('_').filter(|word| !FILLERS.contains(word)).collect();
        let unit = match words.concat().as_str() {
            "gflops" | "gflopss" | "gflopspers" => Unit::Speed(1.0),
            "tflops" | "tflopss" | "tflopspers" => Unit::Speed(1e3),
            "s" if plain == "s" => return None,
            unit => Unit::Time(units::shift(1.0, units::time(unit)?)),
        };
        Some(Self { column: column.to_owned(), unit })
    }
}

/// The names that the MI grid study gives to an instruction's nine numbers.
const STUDY_COLUMNS: [&str; 9] = ["M", "N", "K", "B", "MIBlockM", "WaveTileM", "WaveTileN", "WaveM", "WaveN"];
const DEVICE: &[&str] = &["device", "gpu"];
/// What names a problem that is no matrix product.
const SIZE: &[&str] = &["size", "problem_size"];
/// Columns about the run, which would keep repeats apart.
const BOOKKEEPING: &[&str] = &[
    "run",
    "rep",
    "repeat",
    "trial",
    "iteration",
    "timestamp",
    "date",
    "status",
    "error",
    "notes",
    "remarks",
    "comment",
    "provenance",
    "column_1",
    "file",
    "source_file",
    "problem",
    "flops",
    "bytes",
    "flops_byte",
    "gb_s",
    "reported_status",
    "disposition",
    "std_ms",
    "compile_time",
    "verification_time",
    "benchmark_time",
    "strategy_time",
    "framework_time",
    "gflop_s",
];

/// The further columns of that kind in a file from `warpbook measure`. Elsewhere some of these names
/// could be parameters.
const OUR_BOOKKEEPING: &[&str] = &[
    "canary",
    "plan",
    "case",
    "cases",
    "driver",
    "settings",
    "version",
    "repeats",
    "grid_x",
    "grid_y",
    "grid_z",
    "host_time_ms",
    "speedup",
];

fn describes_problem(name: &str) -> bool {
    [&["m", "n", "k", "lda", "ldb", "ldc", "ldd", "layout", "using_tf32"], SIZE, BATCH, DTYPE, DEVICE]
        .concat()
        .contains(&name)
        || ["trans_", "transa", "transb", "transpose_a", "transpose_b", "mat1_", "mat2_", "stride_"]
            .iter()
            .any(|start| name.starts_with(start))
        || ["_dtype", "_major", "_layout"].iter().any(|end| name.ends_with(end))
}

fn describes_configuration(name: &str) -> bool {
    let own = ["name", "choice", "kernel", "config", "configuration", "mi_idx"];
    [&PARAMETERS.concat()[..], &MI_COLUMNS, WARPS, &own].concat().contains(&name)
}

impl Sweep {
    /// A sweep from a table with one row per measurement. Rows that agree in `problem_columns`
    /// are one problem, and those that agree in `configuration_columns` one configuration. A row
    /// with no value was not run, and one whose `status` is `failed` or the like failed.
    pub fn from_table(
        table: &Table,
        problem_columns: &[&str],
        configuration_columns: &[&str],
        value: Measure,
    ) -> Result<Self> {
        if problem_columns.is_empty() || configuration_columns.is_empty() {
            let error = Error::invalid("a sweep needs columns for both the problem and the configuration");
            return Err(table.blame(error.fix("add one that tells them apart, such as tile_m or kernel")));
        }
        let configurations = table.select(configuration_columns).map_err(|error| table.blame(error))?;
        from_parts(table, problem_columns, &configurations, &value)
    }
}

/// `configurations` has a row for each row of `table`.
fn from_parts(
    table: &Table,
    problem_columns: &[&str],
    configurations: &Table,
    value: &Measure,
) -> Result<Sweep> {
    if table.is_empty() {
        return Err(table.blame(Error::invalid("there are no measurements").fix("add a row for each")));
    }
    let blame = |error| table.blame(error);
    let mut problems = columns::problems(table, problem_columns)?;
    let values = match table.is_numeric(&value.column).map_err(blame)? {
        true => table.numbers(&value.column)?,
        false => {
            let values = table.optional(&[&value.column], |cell| super::wide::value(cell, '.'))?;
            values.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect()
        }
    };
    let statuses = table.strings("status").unwrap_or_default();
    let has_failed = |row: usize| statuses.get(row).is_some_and(|status| super::wide::is_failure(status));
    let values = values.into_iter().enumerate().map(|(row, value)| if has_failed(row) { 0.0 } else { value });
    let mut device = None;
    if let Some(name) = problems.find(DEVICE).filter(|_| problems.frame().width() > 1) {
        let names = problems.strings(name)?;
        if names.iter().all(|name| *name == names[0]) {
            device = Some(names[0].clone()).filter(|name| !name.is_empty());
            problems = problems.drop(&[name])?;
        }
    }
    let cell = |(row, value)| Cell { problem: row, configuration: row, value, runs: 1 };
    let cells = values.enumerate().map(cell).collect();
    gather(&problems, configurations, cells, value.unit, device).map_err(blame)
}

/// Which of the columns `others` belong to the problem and which to the configuration. The rest
/// are further measurements.
fn classify<'n>(table: &Table, known: &[&'n str], others: &[&'n str]) -> Result<[Vec<&'n str>; 2]> {
    let count = |names: &[&str]| Ok::<_, Error>(distinct(&table.select(names)?)?.1.len());
    let (mut problem, mut configuration, mut ignored) = (known.to_vec(), Vec::new(), Vec::new());
    let (codes, firsts) = distinct(&table.select(known)?)?;
    for &name in others {
        if describes_configuration(&plain(name)) {
            configuration.push(name);
            continue;
        }
        let (cells, values) = (table.strings(name)?, count(&[name])?);
        let follows_problem = codes.iter().zip(&cells).all(|(&code, cell)| *cell == cells[firsts[code]]);
        let has_fractions = table.is_numeric(name)? && table.numbers(name)?.iter().any(|it| it.fract() > 0.0);
        let never_recurs = values == table.len() && firsts.len() > 1;
        if values > 1 && follows_problem && firsts.len() < table.len() {
            problem.push(name);
        } else if never_recurs || (has_fractions && values * 2 > table.len()) {
            ignored.push(name);
        } else {
            configuration.push(name);
        }
    }
    if !ignored.is_empty() {
        display::note(&format!("left out columns that differ from run to run: {}", ignored.join(", ")));
    }
    Ok([problem, configuration])
}

/// A sweep from a table whose columns say what they are.
pub(crate) fn detect(table: &Table) -> Result<Sweep> {
    let names = table.columns();
    let measures: Vec<_> = names.iter().filter_map(|name| Measure::named(name)).collect();
    let speed = measures.iter().find(|measure| matches!(measure.unit, Unit::Speed(_)));
    let (Some(measure), true) =
        (speed.or(measures.first()), columns::has_sizes(table) || table.find(SIZE).is_some())
    else {
        return Err(table.blame(Error::format("this is not a sweep in a known layout").fix(
            "it needs the columns m, n and k, or size, and a speed or time with its unit, such as gflops or time_ms; \
             name any others with --problem and --configuration, or Sweep::from_table",
        )));
    };
    let has = |name: &str| names.iter().any(|it| it == name);
    let sweep = if ["m", "n", "k"].iter().any(|name| has(name) && has(&name.to_uppercase())) {
        study(table, measure)?
    } else {
        let ours = if has("canary") && has("plan") { OUR_BOOKKEEPING } else { &[] };
        let is_used = |name: &&str| {
            Measure::named(name).is_none() && !BOOKKEEPING.iter().chain(ours).any(|it| *it == plain(name))
        };
        let (known, others): (Vec<_>, Vec<_>) = names
            .iter()
            .map(String::as_str)
            .filter(is_used)
            .partition(|name| describes_problem(&plain(name)));
        let [problem, configuration] = classify(table, &known, &others)?;
        Sweep::from_table(table, &problem, &configuration, measure.clone())?
    };
    // A saved table says so if it was simulated.
    let is_simulated =
        table.strings("provenance").is_ok_and(|kinds| kinds.iter().any(|it| it == "simulated"));
    by_index(if is_simulated { sweep.with_provenance(Provenance::Simulated) } else { sweep })
}

/// The layout of the MI grid study, the only one with both an `m` and an `M`.
fn study(table: &Table, measure: &Measure) -> Result<Sweep> {
    let names = table.columns();
    let find = |wanted: &str| {
        // Only case tells the single letters apart.
        let fits = |name: &&String| match wanted {
            "m" | "n" | "k" | "M" | "N" | "K" => *name == wanted,
            _ => plain(name).replace('_', "") == plain(wanted).replace('_', ""),
        };
        names.iter().find(fits).map(String::as_str).ok_or_else(|| {
            let fix = format!("beside m, n and k, an instruction needs {}", STUDY_COLUMNS.join(", "));
            table.blame(Error::format(format!("there is no column {wanted:?}")).fix(fix))
        })
    };
    let mut problem = ["m", "n", "k"].into_iter().map(find).collect::<Result<Vec<_>>>()?;
    problem.extend([&BATCH[..3], DTYPE, DEVICE].into_iter().filter_map(|names| table.find(names)));
    let index = find("mi_idx").is_ok().then_some(("mi_idx", "mi_idx"));
    let mut columns = Vec::new();
    for (ours, theirs) in index.into_iter().chain(MI_COLUMNS.into_iter().zip(STUDY_COLUMNS)) {
        columns.push((
            ours,
            table.required(&[find(theirs)?], |cell| whole(cell, u32::from(ours != "mi_idx")))?.into(),
        ));
    }
    from_parts(table, &problem, &Table::of(table.provenance(), columns)?, measure)
}

/// The study leaves failed runs out, so its first problem need not list every `mi_idx` in order.
fn by_index(sweep: Sweep) -> Result<Sweep> {
    let Ok(index) = sweep.configurations.numbers("mi_idx") else { return Ok(sweep) };
    let mut order: Vec<_> = (0..index.len()).collect();
    order.sort_by(|&a, &b| index[a].total_cmp(&index[b]));
    sweep.take_configurations(&order)
}
