//! Published studies: each one's protocol, its printed figures, and a report that compares them
//! with ours.

mod report;
pub mod speedup;

pub use report::Report;

use crate::{Error, Result};

/// The studies that [`report()`] knows.
pub const NAMES: &[&str] = &["speedup"];

/// Runs the study called `name`.
pub fn report(name: &str) -> Result<Report> {
    match name {
        "speedup" => speedup::report(&crate::datasets::speedup()?),
        _ => Err(Error::unknown("study", name, NAMES)),
    }
}
