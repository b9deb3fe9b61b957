//! `warpbook-kernel init`: copies of the notebooks to work in, with or without their solutions.

use crate::{
    files,
    notebook::{self, Notebook},
    setup::{source::Source, to_terminal},
};
use anyhow::{Context, Result, bail, ensure};
use std::{
    fs,
    path::{Path, PathBuf},
};

#[derive(clap::Args)]
pub struct Options {
    /// Where to write them. A notebook that is already there is left as it is
    dir: PathBuf,
    /// Leave out the solutions, and the outputs of notebooks that had any
    #[arg(long)]
    student: bool,
    /// A folder of your own notebooks [default: the project's]
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
}

pub fn init(Options { dir, student, from }: &Options) -> Result<()> {
    let from = from.clone().map_or_else(|| Source::find().map(|it| it.root.join("notebooks")), Ok)?;
    let (written, kept) = copy(&from, dir, *student)?;
    to_terminal(&format!("wrote {written} notebooks to {}", dir.display()));
    if !kept.is_empty() {
        let names = Vec::from_iter(kept.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy())));
        to_terminal(&format!("left as they are, with any solutions in them: {}", names.join(", ")));
    }
    Ok(())
}

/// Returns how many it wrote, and those that were there already.
fn copy(from: &Path, to: &Path, for_students: bool) -> Result<(usize, Vec<PathBuf>)> {
    let (mut copies, mut kept) = (Vec::new(), Vec::new());
    for original in notebook::all_in(from)? {
        let copy = to.join(original.file_name().context("a notebook is a file")?);
        if copy.exists() {
            kept.push(copy);
        } else if for_students {
            let mut notebook = Notebook::read(&original)?;
            notebook.edit(without_solutions).with_context(|| original.display().to_string())?;
            copies.push((copy, notebook.into_bytes()?));
        } else {
            copies.push((copy, fs::read(&original)?));
        }
    }
    copies.iter().try_for_each(|(path, bytes)| files::write(path, bytes))?;
    Ok((copies.len(), kept))
}

/// The project's notebooks. An installed kernel copies them to `warpbook-notebooks` in the current folder, because
/// work kept in a cache is easily lost.
pub fn project_notebooks() -> Result<PathBuf> {
    let source = Source::find()?;
    let originals = source.root.join("notebooks");
    if source.is_checkout {
        return Ok(originals);
    }
    let copies = std::path::absolute("warpbook-notebooks")?;
    copy(&originals, &copies, false)?;
    Ok(copies)
}

/// The marker that is all of `line`, in either kind of comment and in any case.
fn marker(line: &str) -> String {
    let words =
        line.split(|it: char| it.is_whitespace() || "/<!->#".contains(it)).filter(|it| !it.is_empty());
    Vec::from_iter(words).join(" ").to_uppercase()
}

/// In code, the blank is a value of any type that has a default, so that the cell compiles and its check gives a hint.
fn without_solutions(is_code: bool, source: &str) -> Result<String> {
    let blank = if is_code { "Default::default() // Your answer.\n" } else { "*Your answer.*\n" };
    let (mut kept, mut is_solution) = (String::new(), false);
    for line in source.split_inclusive('\n') {
        match (marker(line).as_str(), is_solution) {
            ("BEGIN SOLUTION", false) => {
                kept.extend([&line[..line.len() - line.trim_start().len()], blank]);
                is_solution = true;
            }
            ("END SOLUTION", true) => is_solution = false,
            ("BEGIN SOLUTION" | "END SOLUTION", _) => bail!("{:?} is out of turn", line.trim()),
            (_, true) => {}
            (_, false) => {
                ensure!(!line.contains("BEGIN SOLUTION"), "put BEGIN SOLUTION on a line of its own");
                kept += line;
            }
        }
    }
    ensure!(!is_solution, "BEGIN SOLUTION has no END SOLUTION");
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use super::without_solutions;

    #[test]
    fn a_solution_goes_or_the_notebook_is_refused() {
        let code = "let a: f64 = {\n  //begin Solution\r\n  1.0\n  // END SOLUTION\n};";
        assert_eq!(
            without_solutions(true, code).unwrap(),
            "let a: f64 = {\n  Default::default() // Your answer.\n};"
        );
        let text = "Why?\n<!-- BEGIN SOLUTION -->\nBecause.\n<!-- END SOLUTION -->";
        assert_eq!(without_solutions(false, text).unwrap(), "Why?\n*Your answer.*\n");
        for code in ["// BEGIN SOLUTION\n1", "1\n// END SOLUTION", "f(); // BEGIN SOLUTION\n1"] {
            assert!(without_solutions(true, code).is_err(), "{code}");
        }
    }
}
