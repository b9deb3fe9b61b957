//! A table as text, HTML, CSV, JSON, Markdown or LaTeX.

use super::Table;
use crate::{
    Error, Provenance, Result,
    display::{Content, showable, text},
    error::catch_polars,
    io,
};
use polars::prelude::{AnyValue, Column};
use polars_io::parquet::write::ParquetWriter;
use std::path::Path;
use unicode_width::UnicodeWidthStr;

/// A longer table is shown by its ends.
const SHOWN_ROWS: usize = 50;
const END_ROWS: usize = 5;
const SHOWN_CHARACTERS: usize = 200;

/// A way to write a table. CSV and JSON keep every digit; the others round for reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Aligned columns.
    Text,
    /// Text that a spreadsheet would run as a formula is written behind an apostrophe, which
    /// [`Table::read`] removes.
    Csv,
    /// An array with one object per row.
    Json,
    /// A pipe table.
    Markdown,
    /// A `tabular` that needs no package.
    Latex,
    /// A `<table>` element.
    Html,
}

impl std::str::FromStr for Format {
    type Err = Error;

    /// From a name or a file extension.
    fn from_str(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "text" | "txt" => Self::Text,
            "csv" => Self::Csv,
            "json" => Self::Json,
            "markdown" | "md" => Self::Markdown,
            "latex" | "tex" => Self::Latex,
            "html" => Self::Html,
            _ => {
                return Err(Error::unknown(
                    "table format",
                    name,
                    &["text", "csv", "json", "markdown", "latex", "html"],
                ));
            }
        })
    }
}

fn cells(column: &Column, float: fn(f64) -> String) -> Vec<Option<String>> {
    let series = column.as_materialized_series().rechunk();
    let cell = |value: AnyValue| match value {
        AnyValue::Null => None,
        AnyValue::Float64(value) => (!value.is_nan()).then(|| float(value)),
        AnyValue::Float32(value) => {
            (!value.is_nan()).then(|| float(value.to_string().parse().unwrap_or(value.into())))
        }
        other => Some(other.str_value().into_owned()),
    };
    series.iter().map(cell).collect()
}

/// Floats in the shortest form that reads back unchanged.
pub(super) fn exact_cells(column: &Column) -> Vec<Option<String>> {
    cells(column, |value| format!("{value:?}"))
}

/// A table's cells as they are to be read.
struct Grid {
    title: Option<String>,
    /// The names, then the rows.
    rows: Vec<Vec<String>>,
    numeric: Vec<bool>,
    footer: Option<String>,
}

impl Table {
    /// The whole table in `format`.
    ///
    /// CSV and JSON have no room for a caption, so simulated data gains a `provenance` column.
    pub fn render(&self, format: Format) -> Result<String> {
        Ok(match format {
            Format::Csv => self.labelled()?.csv()?,
            Format::Json => self.labelled()?.json(),
            Format::Text => self.grid().text(),
            Format::Markdown => self.grid().markdown(),
            Format::Latex => self.grid().latex(),
            Format::Html => self.grid().html(),
        })
    }

    /// Writes the table in the format that the name ends in: `.csv`, `.md`, `.tex`, `.json`,
    /// `.html`, `.txt` or `.parquet`. A failure leaves any old file as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_to(path.as_ref())
    }

    fn save_to(&self, path: &Path) -> Result<()> {
        let mut bytes = Vec::new();
        match io::extension(path).as_str() {
            "parquet" => {
                let mut frame = self.labelled()?.frame;
                catch_polars(|| ParquetWriter::new(&mut bytes).finish(&mut frame))?;
            }
            extension => {
                let fix = "end the name in .csv, .md, .tex, .json, .html, .txt or .parquet";
                let format = extension.parse().map_err(|error: Error| error.at(path.display()).fix(fix))?;
                bytes = self.render(format)?.into();
            }
        }
        io::write(path, &bytes)
    }

    fn labelled(&self) -> Result<Self> {
        match self.provenance == Provenance::Simulated && self.column("provenance").is_err() {
            true => self.with_column("provenance", vec![self.provenance.kind(); self.len()]),
            false => Ok(self.clone()),
        }
    }

    fn csv(&self) -> Result<String> {
        let guard = |text: String| if io::csv::looks_like_formula(&text) { format!("'{text}") } else { text };
        let written = |column: &Column| -> Vec<String> {
            let cells = exact_cells(column).into_iter().map(Option::unwrap_or_default);
            if column.dtype().is_primitive_numeric() { cells.collect() } else { cells.map(guard).collect() }
        };
        let columns: Vec<_> = self.frame.columns().iter().map(written).collect();
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(self.columns().into_iter().map(guard)).map_err(Error::invalid)?;
        for row in 0..self.len() {
            writer.write_record(columns.iter().map(|column| &column[row])).map_err(Error::invalid)?;
        }
        String::from_utf8(writer.into_inner().map_err(Error::invalid)?).map_err(Error::invalid)
    }

    fn json(&self) -> String {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let fields = |column: &Column| -> Vec<String> {
            let is_bare = column.dtype().is_primitive_numeric() || column.dtype().is_bool();
            let value = |cell: Option<String>| match cell {
                Some(text) if !is_bare => quoted(&text),
                Some(number) if !number.ends_with("inf") => number,
                _ => "null".into(),
            };
            exact_cells(column)
                .into_iter()
                .map(|cell| format!("{}: {}", quoted(column.name()), value(cell)))
                .collect()
        };
        let columns: Vec<_> = self.frame.columns().iter().map(fields).collect();
        let object = |row: usize| {
            format!("\n  {{{}}}", columns.iter().map(|column| &*column[row]).collect::<Vec<_>>().join(", "))
        };
        format!("[{}\n]\n", (0..self.len()).map(object).collect::<Vec<_>>().join(","))
    }

    fn grid(&self) -> Grid {
        let columns = self.frame.columns();
        let cells: Vec<_> = columns.iter().map(|column| cells(column, text::number)).collect();
        let row = |row: usize| cells.iter().map(|column| column[row].clone().unwrap_or_default()).collect();
        Grid {
            title: self.title.clone(),
            rows: std::iter::once(self.columns()).chain((0..self.len()).map(row)).collect(),
            numeric: cells
                .iter()
                .map(|column| column.iter().flatten().all(|cell| cell.parse::<f64>().is_ok()))
                .collect(),
            footer: self.provenance.caption(),
        }
    }

    pub(crate) fn content(&self) -> Result<Content> {
        let mut grid;
        if self.len() > SHOWN_ROWS {
            let ends: Vec<_> = (0..END_ROWS).chain(self.len() - END_ROWS..self.len()).collect();
            grid = Self { title: self.title.clone(), ..self.take(&ends)? }.grid();
            grid.rows.insert(1 + END_ROWS, vec!["…".into(); self.frame.width()]);
        } else {
            grid = self.grid();
        }
        if self.len() > SHOWN_ROWS || self.is_empty() {
            let size = format!("{} rows × {} columns", self.len(), self.frame.width());
            grid.footer = Some(grid.footer.map_or(size.clone(), |origin| format!("{size}. {origin}")));
        }
        grid.rows.iter_mut().flatten().for_each(|cell| *cell = text::shorten(cell, SHOWN_CHARACTERS));
        Ok(Content::html(grid.text().trim_end().to_owned(), grid.html(), self.provenance.clone()))
    }
}

showable!(Table);

impl Grid {
    /// Each row's cells, escaped and padded to their column's width.
    fn aligned(&self, escape: fn(&str) -> String) -> Vec<Vec<String>> {
        let rows: Vec<Vec<_>> =
            self.rows.iter().map(|row| row.iter().map(|cell| escape(cell)).collect()).collect();
        let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0).max(3);
        let widths: Vec<_> = (0..self.numeric.len()).map(widest).collect();
        let pad = |(column, cell): (usize, &String)| {
            let space = " ".repeat(widths[column] - cell.width());
            if self.numeric[column] { space + cell } else { format!("{cell}{space}") }
        };
        rows.iter().map(|row| row.iter().enumerate().map(pad).collect()).collect()
    }

    fn text(&self) -> String {
        let mut lines: Vec<_> = self.title.iter().map(|title| text::one_line(title)).collect();
        lines.extend(self.aligned(text::one_line).iter().map(|row| row.join("  ").trim_end().to_owned()));
        lines.extend(self.footer.as_deref().map(text::one_line));
        lines.join("\n") + "\n"
    }

    fn markdown(&self) -> String {
        let mut rows = self.aligned(escape_markdown);
        let rule = |(name, &numeric): (&String, &bool)| {
            "-".repeat(name.width() - 1) + if numeric { ":" } else { "-" }
        };
        rows.insert(1, rows[0].iter().zip(&self.numeric).map(rule).collect());
        let mut lines: Vec<_> =
            self.title.iter().map(|title| format!("**{}**\n", escape_markdown(title))).collect();
        lines.extend(rows.iter().map(|row| format!("| {} |", row.join(" | "))));
        lines.extend(self.footer.iter().map(|footer| format!("\n{}", escape_markdown(footer))));
        lines.join("\n") + "\n"
    }

    fn latex(&self) -> String {
        let alignment: String = self.numeric.iter().map(|&numeric| if numeric { 'r' } else { 'l' }).collect();
        let across = |text: &String| {
            format!("\\multicolumn{{{}}}{{l}}{{{}}} \\\\", alignment.len(), escape_latex(text))
        };
        let mut lines = vec![format!("\\begin{{tabular}}{{{alignment}}}")];
        lines.extend(self.title.iter().map(across));
        for (index, row) in self.aligned(escape_latex).iter().enumerate() {
            lines.extend((index < 2).then(|| "\\hline".into()));
            lines.push(format!("{} \\\\", row.join(" & ")));
        }
        lines.push("\\hline".into());
        lines.extend(self.footer.iter().map(across));
        lines.join("\n") + "\n\\end{tabular}\n"
    }

    fn html(&self) -> String {
        // JupyterLab typesets any text between dollar signs, but not across elements.
        let escape = |text: &str| {
            text::escape_markup(text).replace('$', "<span>$</span>").replace('\\', "<span>\\</span>")
        };
        let row = |cells: &Vec<String>, tag: &str| {
            let cell = |(text, &numeric): (&String, &bool)| {
                let style = match (numeric, text.width()) {
                    (true, _) => "",
                    (false, ..20) => " style=\"text-align:left;white-space:nowrap\"",
                    (false, _) => " style=\"text-align:left\"",
                };
                format!("<{tag}{style}>{}</{tag}>", escape(text))
            };
            format!("<tr>{}</tr>\n", cells.iter().zip(&self.numeric).map(cell).collect::<String>())
        };
        let title: String = self
            .title
            .iter()
            .map(|title| format!("<div><strong>{}</strong></div>\n", escape(title)))
            .collect();
        let body: String = self.rows[1..].iter().map(|cells| row(cells, "td")).collect();
        let footer: String = self
            .footer
            .iter()
            .map(|footer| format!("<div><small>{}</small></div>\n", escape(footer)))
            .collect();
        let header = row(&self.rows[0], "th");
        format!(
            "{title}<table style=\"margin:0.3em 0\">\n<thead>{header}</thead>\n<tbody>\n{body}</tbody>\n</table>\n{footer}"
        )
    }
}

fn escape_markdown(text: &str) -> String {
    let escape = |c: char| if "\\`*_[]<>|&$~".contains(c) { format!("\\{c}") } else { c.into() };
    text::one_line(text).chars().map(escape).collect()
}

fn escape_latex(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        // At the start of a row, these would be read as arguments of the `\\` before it.
        '[' | '*' => format!("{{{c}}}"),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        _ => c.into(),
    };
    text::one_line(text).chars().map(escape).collect()
}
