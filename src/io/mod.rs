//! The one path from a file to a frame, and safe writing.

pub mod cells;
pub mod csv;
pub mod delimited;
mod dialect;
pub mod infer;
pub mod json;
pub mod records;
pub mod source;
mod stored;
pub mod units;
pub mod xlsx;
pub mod yaml;

pub use dialect::{Dialect, Remarks};
pub use stored::Stored;

use crate::{Error, Result, display, error::catch_polars};
use cells::Lines;
use encoding_rs::{UTF_8, WINDOWS_1252};
use polars::prelude::DataFrame;
use polars_io::{SerReader, parquet::read::ParquetReader};
use std::{
    fs::{self, File},
    io::{self, Cursor, Read, Write},
    path::Path,
};

const MAX_FILE_BYTES: u64 = 2 << 30;

/// A frame, and the line of each of its rows.
pub type Frame = (DataFrame, Lines);

/// A whole file, unless it is past the limit.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let mut bytes = Vec::with_capacity(if length > MAX_FILE_BYTES { 0 } else { length as usize + 1 });
        // A pipe has no length, so the limit applies while reading too.
        if length > MAX_FILE_BYTES
            || file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES
        {
            return Err(io::Error::other(
                "the file is over the limit of 2 GiB; split it or keep fewer columns",
            ));
        }
        Ok(bytes)
    };
    read().map_err(|error| Error::io(path, &error))
}

/// The table in a file's unpacked content: Parquet, a workbook, JSON or delimited text.
pub fn frame(bytes: &[u8], dialect: &Dialect) -> Result<Frame> {
    if is_parquet(bytes) {
        let frame = catch_polars(|| ParquetReader::new(Cursor::new(bytes)).finish()).map_err(|cause| {
            Error::format(format!("this Parquet file cannot be read ({cause})"))
                .fix("export it again, or as CSV")
        })?;
        Ok((frame, Lines::default()))
    } else if xlsx::is_workbook(bytes) {
        delimited::parse(&xlsx::csv(&xlsx::sheets(bytes)?, dialect)?, &dialect.of_workbook())
    } else {
        parse(unfenced(&decode(bytes)?), dialect)
    }
}

pub fn is_parquet(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PAR1")
}

/// `text` without the Markdown fence that it may have been pasted in, and on the same lines.
pub fn unfenced(text: &str) -> &str {
    let inside = || text.trim_end().strip_prefix("```")?.strip_suffix("```");
    inside().map_or(text, |it| it.trim_start_matches(char::is_alphanumeric))
}

/// The table in JSON or delimited text.
pub fn parse(text: &str, dialect: &Dialect) -> Result<Frame> {
    if json::is_json(text) { records::parse(text, dialect) } else { delimited::parse(text, dialect) }
}

/// Text in UTF-8, in UTF-16 with a byte-order mark, or else in Windows-1252.
pub fn decode(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>> {
    source::refuse_opaque(bytes)?;
    // UTF-8 with one bad byte is damaged, and would turn to nonsense in the other encoding.
    let is_legacy =
        str::from_utf8(bytes).is_err() && bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii());
    let (text, used, is_damaged) = if is_legacy { WINDOWS_1252 } else { UTF_8 }.decode(bytes);
    if let Some(at) = text.find('\0').or_else(|| is_damaged.then(|| text.find('\u{fffd}')).flatten()) {
        return Err(Error::format("this is not UTF-8 text")
            .at(format!("line {}", text[..at].matches('\n').count() + 1))
            .fix("save it as \"CSV UTF-8\" or Parquet"));
    }
    if used == WINDOWS_1252 {
        display::note("the text is not UTF-8, and was read as Windows-1252");
    }
    Ok(text)
}

/// Writes to a temporary name and renames, so that a failure leaves any old file whole.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(bytes))
}

/// As [`write()`], for content that arrives in parts.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let replace = || -> io::Result<()> {
        // Through a symbolic link, not over it.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let dir = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
        fs::create_dir_all(dir)?;
        let mut file = tempfile::Builder::new().make_in(dir, |name| File::create_new(name))?;
        fill(file.as_file_mut())?;
        if let Ok(old) = fs::metadata(&path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    replace().map_err(|error| Error::io(path, &error))
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
