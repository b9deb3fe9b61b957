//! Sizing a chart for where it will be seen.

use crate::Error;
use serde::{Deserialize, Serialize};

/// CSS pixels.
const INCH: f64 = 96.0;
/// A chart that needs more pixels than this spans both columns of a paper.
const WIDEST_IN_A_COLUMN: f64 = 700.0;

/// Where a chart will be seen. It is laid out again, so that its text stays legible there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// A notebook or a web page, at the chart's own size.
    #[default]
    Screen,
    /// A two-column paper: 3.4 inches wide, or 7 for a chart with panels or many categories.
    Column,
    /// A slide of 1280 by 720 pixels.
    Slide,
}

impl Preset {
    /// For a chart of this size on a screen, the size at which to lay it out and how much to enlarge that.
    pub(super) fn layout(self, (width, height): (f64, f64), is_busy: bool) -> ((f64, f64), f64) {
        let (size, page_width) = match self {
            Self::Screen => ((width, height), width),
            Self::Column if is_busy || width > WIDEST_IN_A_COLUMN => ((width.max(780.0), height), 7.0 * INCH),
            Self::Column => ((400.0, (0.8 * height).round()), 3.4 * INCH),
            Self::Slide => {
                let unit = (width / 16.0).max(height / 9.0).ceil();
                ((16.0 * unit, 9.0 * unit), 1280.0)
            }
        };
        (size, page_width / size.0)
    }
}

impl std::str::FromStr for Preset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_lowercase().as_str() {
            "screen" => Ok(Self::Screen),
            "column" => Ok(Self::Column),
            "slide" => Ok(Self::Slide),
            _ => Err(Error::unknown("preset", name, &["screen", "column", "slide"])),
        }
    }
}
