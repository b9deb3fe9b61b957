//! Delimited text as people save it: finds the separator and the header, and splits the cells.

use super::{Dialect, cells::on_line, infer};
use crate::{Error, Result};
use csv::StringRecord;
use std::collections::BTreeSet;

pub const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// Rows examined to find the separator and the header.
const SAMPLE_ROWS: usize = 200;
const MAX_LINE_BYTES: usize = 64 << 20;

/// A row's line and cells.
pub type Row = (usize, StringRecord);

/// Whether a spreadsheet would run `text` as a formula. Such cells are written behind an apostrophe.
pub fn looks_like_formula(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

pub fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(cell)
}

pub fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !cell.is_empty()).count()
}

/// The character by which the lines of `text` are counted.
pub fn line_ending(text: &str) -> char {
    if text.contains('\n') { '\n' } else { '\r' }
}

pub fn check_line_lengths(text: &str) -> Result<()> {
    let long = (text.len() > MAX_LINE_BYTES)
        .then(|| text.split(line_ending(text)).position(|line| line.len() > MAX_LINE_BYTES));
    long.flatten().map_or(Ok(()), |index| {
        let error =
            Error::format("this line is over the limit of 64 MiB").fix("check that the file is a table");
        Err(on_line(index + 1)(error))
    })
}

/// The rows that are not blank, from `first_line` on. Nothing above that line is parsed, so a stray
/// quotation mark there does no harm.
pub fn rows(text: &str, separator: u8, first_line: usize) -> impl Iterator<Item = Row> {
    let ending = line_ending(text);
    let skipped: usize = text.split_inclusive(ending).take(first_line.saturating_sub(1)).map(str::len).sum();
    let bytes = &text.as_bytes()[skipped..];
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    let (mut counted, mut line) = (0, first_line.max(1));
    // Flexible reading of valid UTF-8 from memory has no way to fail.
    let numbered = builder.from_reader(bytes).into_records().flatten().map(move |mut record| {
        // The reader's own count is off after blank lines and CRLF.
        let start = record.position().map_or(0, |position| position.byte() as usize).max(counted);
        let start = start + bytes[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        line += bytes[counted..start].iter().filter(|&&byte| byte == ending as u8).count();
        counted = start;
        // Trimming copies the record, and few need it.
        if record.iter().any(|cell| cell.trim().len() < cell.len()) {
            record.trim();
        }
        (line, record)
    });
    numbered.filter(|(_, record)| record.iter().any(|cell| !cell.is_empty()))
}

/// Where a table stands in its text.
pub struct Layout {
    pub separator: u8,
    pub header: Row,
    /// Whether anything stands above the header.
    pub has_preamble: bool,
    pub names_are_words: bool,
    width: usize,
    /// How many sampled rows have that width.
    support: usize,
}

/// Whether a line is a profiler's or a comment, whatever separators it happens to hold.
fn is_remark(line: &str) -> bool {
    let tag = line.strip_prefix("==").and_then(|rest| rest.split_once("== "));
    tag.is_some_and(|(tag, _)| tag.chars().all(char::is_alphanumeric)) || line.starts_with("sep=")
}

impl Layout {
    fn with(text: &str, separator: u8, header_line: Option<usize>) -> Option<Self> {
        let remarks = text.split(line_ending(text)).take_while(|line| is_remark(line)).count();
        let sample: Vec<_> =
            rows(text, separator, header_line.unwrap_or(remarks + 1)).take(SAMPLE_ROWS).collect();
        let records = || sample.iter().map(|row| &row.1);
        let count = |width: usize| records().filter(|record| record.len() == width).count();
        // Lines of prose may outnumber the rows, but hold no number as a cell of its own.
        let numeric = |width: usize| {
            records().filter(|it| it.len() == width && it.iter().any(infer::is_number)).count()
        };
        let widths = BTreeSet::from_iter(records().map(StringRecord::len));
        let width = widths.into_iter().max_by_key(|&width| (numeric(width), count(width), width))?;
        let fullest = records().filter(|record| record.len() == width).map(filled).max()?;
        let has_header_below = |at: usize| {
            let mut below = records().skip(at + 1);
            below.find(|other| other.len() >= width).is_some_and(|other| !other.iter().any(infer::is_number))
        };
        // A title fills a cell or two, even when a spreadsheet pads it to the table's width. pandas
        // leaves the first name of a real header blank.
        let is_header = |(at, record): (usize, &StringRecord)| {
            let names = filled(record) + usize::from(record[0].is_empty());
            let is_comment = is_remark(&record[0]) || (record[0].starts_with('#') && record.len() != width);
            names * 2 > fullest && (record.len() >= width || !has_header_below(at)) && !is_comment
        };
        let above = if header_line.is_some() { 0 } else { records().enumerate().position(is_header)? };
        let header = sample[above].clone();
        let names_are_words = header.1.iter().any(|name| !name.is_empty() && !infer::is_number(name));
        let support = if header.1.len() > 1 { count(width) } else { 0 };
        let has_preamble = header_line.is_none() && above + remarks > 0;
        Some(Self { separator, header, has_preamble, names_are_words, width, support })
    }

    pub fn find(text: &str, dialect: &Dialect) -> Option<Self> {
        let separators = dialect.separator.map_or(SEPARATORS.to_vec(), |only| vec![only]);
        let layouts = separators.into_iter().rev().filter_map(|it| Self::with(text, it, dialect.header_line));
        layouts.max_by_key(|it| (it.width > 1 && it.names_are_words && it.support > 0, it.support, it.width))
    }

    /// The rows under the header.
    pub fn body<'t>(&self, text: &'t str) -> impl Iterator<Item = Row> + use<'t> {
        rows(text, self.separator, self.header.0).skip(1)
    }
}
