//! A study's results as files.

mod check;
mod manifest;
mod page;

use crate::{
    Error, Provenance, Result, Table, display, io,
    plot::{Chart, Preset},
    table::Format,
};
use manifest::Manifest;
use rayon::prelude::*;
use std::{
    fs,
    path::{Path, PathBuf},
};

const COMPARISON: &str = "comparison";
/// Where results go that may not replace measured ones.
const ASIDE: &str = "target/report";

/// A study's tables and figures.
///
/// ```no_run
/// use warpbook::prelude::*;
///
/// let report = study::report("speedup")?;
/// report.chart("faults")?.show();
/// report.preset(Preset::Column).save("paper/figures")?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Report {
    pub(super) study: &'static str,
    /// The names of the data sets that it reads.
    pub(super) data: &'static [&'static str],
    pub(super) comparison: Table,
    pub(super) summary: Option<Table>,
    /// By file name, without the extension.
    pub(super) tables: Vec<(String, Table)>,
    pub(super) charts: Vec<(String, Chart)>,
    /// Files that have one format only, by path.
    pub(super) texts: Vec<(String, String)>,
}

fn named<T: Clone>(what: &str, name: &str, all: &[(String, T)]) -> Result<T> {
    let unknown = || Error::unknown(what, name, &Vec::from_iter(all.iter().map(|it| &it.0)));
    all.iter().find(|it| it.0 == name).map(|it| it.1.clone()).ok_or_else(unknown)
}

impl Report {
    /// Each printed figure beside ours, with a `verdict` and the `provenance` of ours.
    pub fn comparison(&self) -> Table {
        self.comparison.clone()
    }

    /// The study's main result, where the comparison does not say it all.
    pub fn summary(&self) -> Option<Table> {
        self.summary.clone()
    }

    /// The table that is saved as `NAME.csv`.
    pub fn table(&self, name: &str) -> Result<Table> {
        named("table", name, &self.all_tables())
    }

    /// The figure that is saved as `NAME.svg`.
    pub fn chart(&self, name: &str) -> Result<Chart> {
        named("figure", name, &self.charts)
    }

    /// This report with every figure sized by `preset`.
    #[must_use]
    pub fn preset(&self, preset: Preset) -> Self {
        let charts = self.charts.iter().map(|(name, chart)| (name.clone(), chart.clone().preset(preset)));
        Self { charts: charts.collect(), ..self.clone() }
    }

    fn all_tables(&self) -> Vec<(String, Table)> {
        [&[(COMPARISON.to_owned(), self.comparison())], &self.tables[..]].concat()
    }

    /// The files from which all the others follow, with their content.
    fn sources(&self) -> Result<Vec<(String, String)>> {
        let table = |(name, table): (String, Table)| Ok((format!("{name}.csv"), table.render(Format::Csv)?));
        let chart = |(name, chart): &(String, Chart)| Ok((format!("{name}.svg"), chart.to_svg()?));
        self.all_tables().into_iter().map(table).chain(self.charts.iter().map(chart)).collect()
    }

    /// Whether these results are simulated, and those in `folder` are not.
    fn would_replace_measured(&self, folder: &Path) -> bool {
        let old = Table::read(folder.join(COMPARISON).with_extension("csv"));
        *self.comparison.provenance() == Provenance::Simulated
            && old.and_then(|old| old.strings("provenance")).is_ok_and(|it| it.contains(&"measured".into()))
    }

    /// Writes a folder below `dir` that is named after the study, and returns it. Tables are there as CSV,
    /// Markdown and LaTeX, and figures as SVG, PNG and PDF. `index.html` in `dir` shows every study below it.
    ///
    /// Simulated results never replace measured ones: they go below `target/report` instead.
    pub fn save(&self, dir: impl AsRef<Path>) -> Result<PathBuf> {
        let mut dir = dir.as_ref().to_owned();
        if self.would_replace_measured(&dir.join(self.study)) {
            display::note(&format!(
                "left {} as it is: it holds measured results, and these are simulated",
                dir.join(self.study).display()
            ));
            dir = ASIDE.into();
            if self.would_replace_measured(&dir.join(self.study)) {
                dir.push("simulated");
            }
        }

        // Everything is written before anything is replaced.
        let folder = dir.join(self.study);
        fs::create_dir_all(&folder).map_err(|error| Error::io(&folder, &error))?;
        let staging = tempfile::tempdir_in(&folder).map_err(|error| Error::io(&folder, &error))?;
        for name in self.write(staging.path())? {
            let path = folder.join(&name);
            fs::create_dir_all(path.parent().unwrap_or(&folder))
                .and_then(|()| fs::rename(staging.path().join(name), &path))
                .map_err(|error| Error::io(&path, &error))?;
        }
        page::write(&dir)?;
        Ok(folder)
    }

    /// Returns the files' names.
    fn write(&self, folder: &Path) -> Result<Vec<String>> {
        let charts = self.charts.iter().flat_map(|(name, chart)| {
            ["svg", "png", "pdf"].map(|extension| (format!("{name}.{extension}"), chart))
        });
        let draw = |(name, chart): (String, &Chart)| chart.save(folder.join(&name)).map(|()| name);
        let mut names = Vec::from_iter(charts).into_par_iter().map(draw).collect::<Result<Vec<_>>>()?;
        for (name, table) in self.all_tables() {
            for name in ["csv", "md", "tex"].map(|extension| format!("{name}.{extension}")) {
                table.save(folder.join(&name))?;
                names.push(name);
            }
        }
        for (name, text) in self.texts.iter().cloned().chain([Manifest::of(self)?.file()?]) {
            io::write(&folder.join(&name), text.as_bytes())?;
            names.push(name);
        }
        Ok(names)
    }
}
