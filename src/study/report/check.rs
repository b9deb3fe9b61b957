//! Whether saved results are still what the code gives.

use super::{Manifest, Report};
use crate::{Error, ErrorKind, Result, io};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// Processors round sums of products differently, and a fit carries that into its last digits.
const TOLERANCE: f64 = 1e-6;

fn same_cells(old: &str, new: &str) -> bool {
    let same = |(old, new): (&str, &str)| match (old.parse::<f64>(), new.parse::<f64>()) {
        (Ok(a), Ok(b)) if a.is_finite() && b.is_finite() => {
            (a - b).abs() <= TOLERANCE * a.abs().max(b.abs()).max(TOLERANCE)
        }
        _ => old == new,
    };
    let same_line = |(old, new): (&str, &str)| {
        old.split(',').count() == new.split(',').count() && old.split(',').zip(new.split(',')).all(same)
    };
    old.lines().count() == new.lines().count() && old.lines().zip(new.lines()).all(same_line)
}

impl Report {
    /// The CSV and SVG files that [`save`](Self::save) would write below `dir`, and that are missing or differ
    /// there. Figures are drawn at the preset that they were saved with, and numbers may differ by a millionth.
    ///
    /// If these results are simulated and those are measured, the error's kind is
    /// [`Unavailable`](ErrorKind::Unavailable).
    pub fn outdated(&self, dir: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let folder = dir.as_ref().join(self.study);
        if self.would_replace_measured(&folder) {
            let error =
                Error::new(ErrorKind::Unavailable, "it holds measured results, whose data is not here");
            return Err(error.at(folder.display()).fix("run `warpbook data fetch`"));
        }
        let preset = Manifest::read(&folder)?.map(|it| it.settings.preset).unwrap_or_default();
        let is_current = |path: &Path, new: &str| {
            fs::read_to_string(path).is_ok_and(|old| match io::extension(path).as_str() {
                "csv" => same_cells(&old, new),
                _ => old.lines().eq(new.lines()),
            })
        };
        let files = self.preset(preset).sources()?.into_iter().map(|(name, new)| (folder.join(name), new));
        Ok(files.filter(|(path, new)| !is_current(path, new)).map(|(path, _)| path).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::same_cells;

    #[test]
    fn only_rounding_and_line_endings_may_differ() {
        assert!(same_cells("a,b\r\nx,1.00000001\r\n", "a,b\nx,1.0\n"));
        for other in
            ["a,b\nx,1.00001\n", "a,b\ny,1.0\n", "a,b\nx,1.0,\n", "a,b\n", "a,b\nx,\n", "a,b\nx,inf\n"]
        {
            assert!(!same_cells(other, "a,b\nx,1.0\n"), "{other}");
        }
    }
}
