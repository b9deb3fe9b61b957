//! What a saved report was made from.

use super::Report;
use crate::{
    Error, Result,
    data::{datasets, registry},
    io::Stored,
    plot::Preset,
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::Path};

const NAME: &str = "manifest.json";
const FORMAT: Stored = Stored {
    name: "warpbook-report",
    version: 1,
    what: "report manifest",
    remedy: "write the report again with `warpbook report`",
};

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    study: String,
    versions: BTreeMap<String, String>,
    pub settings: Settings,
    pub data: Vec<Data>,
    tables: Vec<String>,
    pub figures: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub preset: Preset,
    provenance: String,
}

#[derive(Serialize, Deserialize)]
pub struct Data {
    pub name: String,
    pub credit: String,
    repo: String,
    commit: String,
    /// If not, it was simulated or left out.
    pub available: bool,
    files: Vec<registry::File>,
}

impl Manifest {
    pub fn of(report: &Report) -> Result<Self> {
        let data = |name: &&str| {
            let available = datasets::is_cached(name)?;
            let registry::Dataset { name, credit, repo, commit, files, .. } = registry::named(name)?;
            Ok(Data { name, credit, repo, commit, available, files })
        };
        let versions = [("warpbook", env!("CARGO_PKG_VERSION")), ("polars", polars::VERSION)];
        Ok(Self {
            study: report.study.into(),
            versions: versions.into_iter().map(|(name, version)| (name.into(), version.into())).collect(),
            settings: Settings {
                preset: report.charts.first().map(|(_, chart)| chart.preset).unwrap_or_default(),
                provenance: report.comparison.provenance().kind().into(),
            },
            data: report.data.iter().map(data).collect::<Result<_>>()?,
            tables: report.all_tables().into_iter().map(|it| it.0).collect(),
            figures: report.charts.iter().map(|it| it.0.clone()).collect(),
        })
    }

    /// The one in `folder`, if there is one.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(NAME);
        path.exists().then(|| FORMAT.read(&path)).transpose()
    }

    /// Its name and its content, which is indented for people to read.
    pub fn file(&self) -> Result<(String, String)> {
        let json: serde_json::Value = serde_json::from_str(&FORMAT.encode(self)?).map_err(Error::invalid)?;
        Ok((NAME.into(), format!("{json:#}\n")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_whole() -> Result<()> {
        let text = include_str!("../../../tests/fixtures/report-v1.json");
        let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(json(&FORMAT.parse::<Manifest>(text)?.file()?.1), json(text));
        Ok(())
    }
}
