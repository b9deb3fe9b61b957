//! Damaged copies of the files in `tests/fixtures`, for a quick test and for `examples/fuzz.rs`.

use std::path::{Path, PathBuf};
use warpbook::prelude::*;
use warpbook_trees::Mt19937;

/// Each parser, and how the names of its samples begin.
pub const TARGETS: [(&str, &[&str]); 6] = [
    ("delimited", &["plain.csv", "autoheuristic", "tensile-results"]),
    ("json", &["plain.json", "kernel-tuner", "t4"]),
    ("profilers", &["ncu", "nsys", "nvprof", "rocprof", "cutlass"]),
    ("logs", &["ptxas", "devicequery", "rocminfo", "klaraptor"]),
    ("yaml", &["tensile-logic", "tuning.yaml"]),
    ("workbook-and-formula", &["plain.xlsx", "deepbench.xlsx"]),
];

const PIECES: [&str; 44] = [
    ",",
    ";",
    "\t",
    "\n",
    "\r",
    "\"",
    "'",
    " ",
    "  ",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ":",
    "-",
    "--- ",
    ".",
    "/",
    "\\",
    "%",
    "=",
    "==",
    "é",
    "\u{feff}",
    "0",
    "-1",
    "1e308",
    "NaN",
    "inf",
    "4294967296",
    "99999999999999999999",
    "_Z",
    "ms",
    "KB",
    "null",
    "&a ",
    "*a",
    "^",
    "`",
    "/*",
    "_x",
    "Total",
];

pub fn samples(starts: &[&str]) -> Vec<Vec<u8>> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let entries =
        [fixtures.join("import"), fixtures].into_iter().flat_map(|folder| folder.read_dir().unwrap());
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| {
        starts.iter().any(|start| path.file_name().unwrap().to_str().unwrap().starts_with(start))
    });
    paths.sort();
    paths.iter().map(|path| std::fs::read(path).unwrap()).collect()
}

fn below(random: &mut Mt19937, count: usize) -> usize {
    random.up_to(count.saturating_sub(1) as u32) as usize
}

fn damage(random: &mut Mt19937, mut bytes: Vec<u8>) -> Vec<u8> {
    for _ in 0..=below(random, 4) {
        let (start, from) = (below(random, bytes.len() + 1), below(random, bytes.len() + 1));
        let word = bytes[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let (length, piece) = (below(random, 80), PIECES[below(random, PIECES.len())].as_bytes().to_vec());
        let (removed, added) = match below(random, 12) {
            0 => (bytes.len(), Vec::new()),
            1 => (1, vec![below(random, 256) as u8]),
            2 | 3 => (length, Vec::new()),
            4 | 5 => (0, bytes[from..(from + 4 * length).min(bytes.len())].to_vec()),
            6..9 => (word, piece),
            _ => (0, piece),
        };
        bytes.splice(start..(start + removed).min(bytes.len()), added);
    }
    bytes
}

/// A checksum would stop most damage to a workbook, so one of its parts is damaged and packed anew.
fn damage_part(random: &mut Mt19937, workbook: &[u8]) -> Vec<u8> {
    let mut old = zip::ZipArchive::new(std::io::Cursor::new(workbook)).unwrap();
    let mut new = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for index in 0..old.len() {
        let (mut part, mut bytes) = (old.by_index(index).unwrap(), Vec::new());
        std::io::copy(&mut part, &mut bytes).unwrap();
        let bytes = if part.name().contains("sheets/") && below(random, 2) == 0 {
            damage(random, bytes)
        } else {
            bytes
        };
        new.start_file(part.name(), stored).unwrap();
        std::io::Write::write_all(&mut new, &bytes).unwrap();
    }
    new.finish().unwrap().into_inner()
}

/// Writes a damaged sample to `path` and uses it in every way. Returns whether it was still a table.
pub fn try_one(random: &mut Mt19937, samples: &[Vec<u8>], path: &Path) -> bool {
    let (sample, mut options) = (&samples[below(random, samples.len())], Import::default());
    let is_workbook = sample.starts_with(b"PK");
    std::fs::write(
        path,
        if is_workbook { damage_part(random, sample) } else { damage(random, sample.clone()) },
    )
    .unwrap();
    if is_workbook && below(random, 2) == 0 {
        let formula = damage(random, b"copy: flops = 2e+3 * (`time_ms` - -1)^2 / time_ms".to_vec());
        options = options.declare(&String::from_utf8_lossy(&formula));
    }
    match below(random, 8) {
        0 => drop(Sweep::read(path)),
        1 => drop(Device::read(path)),
        2 => options = options.lenient(),
        _ => {}
    }
    options
        .read(path)
        .inspect(|table| {
            drop((table.audit(&Catalog::builtin()).map(|it| it.to_string()), table.render(Format::Csv)))
        })
        .is_ok()
}
