//! One HTML page, which needs no other file, for all the reports in a folder.

use super::{COMPARISON, Manifest};
use crate::{
    Result, Table,
    display::{note, text::escape_markup},
    io,
    study::NAMES,
    table::Format,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::path::Path;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Published claims and our results</title>
<style>
:root { color-scheme: light dark; font-family: system-ui, sans-serif }
body { max-width: 72rem; margin: auto; padding: 1rem }
nav a { margin-right: 1rem }
table { border-collapse: collapse; font-size: 0.85rem; font-variant-numeric: tabular-nums }
th, td { padding: 0.15rem 0.6rem; border-bottom: 1px solid #8884 }
th { position: sticky; top: 0; background: Canvas }
.claims { max-height: 30rem; overflow: auto; margin: 1rem 0 }
img { max-width: 100%; margin: 0.5rem 0.5rem 0 0; vertical-align: top }
</style>
<h1>Published claims and our results</h1>
"#;

fn section(study: &str, folder: &Path) -> Result<Option<String>> {
    let Some(manifest) = Manifest::read(folder)? else { return Ok(None) };
    let mut html = format!("<h2 id=\"{study}\">{study}</h2>\n<ul>\n");
    for data in &manifest.data {
        let absence =
            if data.available { "" } else { ". <strong>Not available: simulated or left out</strong>" };
        html += &format!(
            "<li><code>{}</code>: {}{absence}\n",
            escape_markup(&data.name),
            escape_markup(&data.credit)
        );
    }
    let comparison = Table::read(folder.join(COMPARISON).with_extension("csv"))?;
    let verdicts = comparison.count(&["verdict", "provenance"])?.rename("rows", "figures")?;
    let [verdicts, claims] = [verdicts, comparison].map(|table| table.render(Format::Html));
    html += &format!("</ul>\n{}\n<div class=\"claims\">{}</div>\n", verdicts?, claims?);
    for name in &manifest.figures {
        let svg = BASE64_STANDARD.encode(io::read(&folder.join(format!("{name}.svg")))?);
        html += &format!("<img alt=\"{}\" src=\"data:image/svg+xml;base64,{svg}\">\n", escape_markup(name));
    }
    Ok(Some(html))
}

/// It is made from the files, so that a run of one study keeps the others' sections.
pub fn write(dir: &Path) -> Result<()> {
    let (mut links, mut sections) = (String::new(), String::new());
    for study in NAMES {
        match section(study, &dir.join(study)) {
            Ok(Some(section)) => {
                links += &format!("<a href=\"#{study}\">{study}</a>");
                sections += &section;
            }
            Ok(None) => {}
            Err(error) => note(&format!("index.html leaves out {study}: {error}")),
        }
    }
    io::write(&dir.join("index.html"), format!("{HEAD}<nav>{links}</nav>\n{sections}</html>\n").as_bytes())
}
