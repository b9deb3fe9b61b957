//! Notebook files (nbformat 4). Kept as JSON, so that fields this program does not know survive.

use crate::{
    session::{
        Frontend,
        output::{Bundle, Failure, Output},
    },
    setup::kernelspec,
};
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Mutex,
};

/// The notebooks in `dir`, of which there must be one.
pub fn all_in(dir: &Path) -> Result<BTreeSet<PathBuf>> {
    let entries = std::fs::read_dir(dir).with_context(|| format!("cannot read {}", dir.display()))?;
    let files = entries.flatten().map(|entry| entry.path());
    let found: BTreeSet<_> = files.filter(|file| file.extension().is_some_and(|it| it == "ipynb")).collect();
    ensure!(!found.is_empty(), "{} holds no .ipynb files", dir.display());
    Ok(found)
}

pub struct Notebook(Value);

impl Notebook {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let text = std::fs::read_to_string(path)?;
            let json: Value =
                serde_json::from_str(text.trim_start_matches('\u{feff}')).context("it is not valid JSON")?;
            let cells = json["cells"].as_array().filter(|_| json["nbformat"] == 4);
            let cells = cells.context("it is not an nbformat 4 notebook; open and save it in JupyterLab")?;
            for (index, cell) in cells.iter().enumerate() {
                ensure!(
                    cell["cell_type"].is_string() && source(cell).is_some(),
                    "cell {} has no type or no source",
                    index + 1
                );
            }
            ensure!(
                json["metadata"].is_object() || json["metadata"].is_null(),
                "its metadata is not an object"
            );
            let language = json["metadata"]["kernelspec"]["language"].as_str().unwrap_or("rust");
            ensure!(
                language.eq_ignore_ascii_case("rust"),
                "it is a {language} notebook, and this kernel runs Rust"
            );
            Ok(Self(json))
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Runs the code cells through `execute`, stopping at the first failure in a cell that is not
    /// tagged `raises-exception`. That cell's position, counted from 1, comes with the failure.
    /// A cell that fails for want of a data set ends the run too, but is no failure.
    pub fn execute(
        &mut self,
        mut execute: impl FnMut(&str, &dyn Frontend) -> Result<(), Failure>,
    ) -> Result<(), (usize, Failure)> {
        self.0["metadata"]["kernelspec"] =
            json!({ "name": kernelspec::NAME, "display_name": kernelspec::DISPLAY_NAME, "language": "rust" });
        self.0["metadata"]["language_info"] = crate::server::language_info();
        let (mut count, mut result, mut skipped) = (0, Ok(()), false);
        for (index, cell) in self.0["cells"].as_array_mut().into_iter().flatten().enumerate() {
            if cell["cell_type"] != "code" {
                continue;
            }
            (cell["outputs"], cell["execution_count"]) = (json!([]), Value::Null);
            match cell["metadata"].as_object_mut() {
                // Timestamps from an earlier run.
                Some(metadata) => drop(metadata.remove("execution")),
                None => cell["metadata"] = json!({}),
            }
            let code = source(cell).unwrap_or_default();
            if result.is_err() || skipped || code.trim().is_empty() {
                continue;
            }
            count += 1;
            let recorder = Recorder::default();
            let failure = execute(&code, &recorder).err();
            cell["outputs"] = recorder.into_outputs(count, failure.as_ref()).into();
            cell["execution_count"] = count.into();
            let may_fail = items(&cell["metadata"]["tags"]).any(|tag| tag == "raises-exception");
            match failure.filter(|_| !may_fail) {
                Some(failure) if failure.name == "Error" && cell_shows(cell, "skipped") => skipped = true,
                Some(failure) => result = Err((index + 1, failure)),
                None => {}
            }
        }
        result
    }

    /// Passes each cell's source through `edit`, which is told whether it is code. Any change clears every output.
    pub fn edit(&mut self, edit: impl Fn(bool, &str) -> Result<String>) -> Result<()> {
        let (mut cells, mut is_changed) = (self.0["cells"].as_array().cloned().unwrap_or_default(), false);
        for (index, cell) in cells.iter_mut().enumerate() {
            let (is_code, old) = (cell["cell_type"] == "code", source(cell).unwrap_or_default());
            let new = edit(is_code, &old).with_context(|| format!("cell {}", index + 1))?;
            is_changed |= new != old;
            cell["source"] = lines(&new);
            if is_code {
                (cell["outputs"], cell["execution_count"]) = (json!([]), Value::Null);
            }
        }
        if is_changed {
            self.0["cells"] = cells.into();
        }
        Ok(())
    }

    /// Whether any output says it comes from data of this kind: `measured`, `simulated` or `skipped`.
    fn shows(&self, provenance: &str) -> bool {
        items(&self.0["cells"]).any(|cell| cell_shows(cell, provenance))
    }

    /// Whether this run has stand-ins or gaps where `old` shows measurements. A notebook may rightly
    /// show both kinds, so cells are compared one by one where they can be.
    pub fn loses_measurements_of(&self, old: &Self) -> bool {
        let was_measured = |cell: &Value| {
            items(&old.0["cells"]).any(|it| source(it) == source(cell) && cell_shows(it, "measured"))
        };
        let is_lost = |cell: &Value| !cell_shows(cell, "measured") && was_measured(cell);
        let none_left = !self.shows("measured") && old.shows("measured");
        (self.shows("simulated") || self.shows("skipped"))
            && (none_left || items(&self.0["cells"]).any(is_lost))
    }

    /// What the banner says, if a data set was missing.
    pub fn skipped(&self) -> Option<String> {
        let mut outputs = items(&self.0["cells"]).flat_map(|cell| items(&cell["outputs"]));
        let banner = outputs.find(|output| output["metadata"]["warpbook"]["provenance"] == "skipped")?;
        Some(items(&banner["data"]["text/plain"]).filter_map(Value::as_str).collect())
    }

    /// The file as Jupyter writes it: sorted keys, one space of indent, a final newline.
    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        self.0.sort_all_objects();
        let mut bytes = Vec::new();
        let formatter = serde_json::ser::PrettyFormatter::with_indent(b" ");
        self.0.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))?;
        bytes.push(b'\n');
        Ok(bytes)
    }
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn cell_shows(cell: &Value, provenance: &str) -> bool {
    items(&cell["outputs"]).any(|output| output["metadata"]["warpbook"]["provenance"] == provenance)
}

fn source(cell: &Value) -> Option<String> {
    match &cell["source"] {
        Value::Array(lines) => lines.iter().map(Value::as_str).collect(),
        text => text.as_str().map(str::to_owned),
    }
}

fn lines(text: &str) -> Value {
    text.split_inclusive('\n').collect()
}

/// A bundle as a notebook stores it: text as a list of lines, JSON as JSON.
fn stored(data: Bundle) -> Bundle {
    let store = |(mime, content): (String, Value)| {
        let content = match content.as_str() {
            Some(text) if mime.ends_with("json") => serde_json::from_str(text).unwrap_or(content),
            Some(text) if mime.starts_with("text/") || mime == "image/svg+xml" => lines(text),
            _ => content,
        };
        (mime, content)
    };
    data.into_iter().map(store).collect()
}

/// Collects a cell's output in a form that does not depend on timing.
#[derive(Default)]
struct Recorder(Mutex<Vec<Output>>);

impl Frontend for Recorder {
    fn show(&self, output: Output) {
        let Ok(mut outputs) = self.0.lock() else { return };
        let Output::Update { data: new, id: updated } = output else { return outputs.push(output) };
        for output in outputs.iter_mut() {
            if let Output::Display { data, id: Some(id), .. } = output
                && *id == updated
            {
                data.clone_from(&new);
            }
        }
    }
}

impl Recorder {
    fn into_outputs(self, count: usize, failure: Option<&Failure>) -> Vec<Value> {
        let stream = |name, text: &mut String| {
            let text = std::mem::take(text);
            (!text.is_empty()).then(|| json!({ "output_type": "stream", "name": name, "text": lines(&text) }))
        };
        let (mut outputs, mut stdout, mut stderr) = (Vec::new(), String::new(), String::new());
        for output in self.0.into_inner().unwrap_or_default() {
            match output {
                Output::Stdout(text) => stdout += &text,
                Output::Stderr(text) => stderr += &text,
                // A finished progress bar, which only appears at all if the work was slow.
                Output::Display { data, .. } if data.values().all(|content| content == "") => {}
                Output::Display { data, metadata, .. } => {
                    outputs.extend(stream("stdout", &mut stdout));
                    outputs.push(
                        json!({ "output_type": "display_data", "data": stored(data), "metadata": metadata }),
                    );
                }
                Output::Result { data, metadata } => {
                    outputs.extend(stream("stdout", &mut stdout));
                    outputs.push(json!({
                        "output_type": "execute_result", "data": stored(data), "metadata": metadata, "execution_count": count,
                    }));
                }
                Output::Update { .. } => {}
            }
        }
        outputs.extend(stream("stdout", &mut stdout));
        // stderr is a separate pipe, so only a fixed place for it is repeatable.
        outputs.extend(stream("stderr", &mut stderr));
        outputs.extend(failure.map(|failure| {
            let mut error = failure.to_json();
            error["output_type"] = "error".into();
            error
        }));
        outputs
    }
}
