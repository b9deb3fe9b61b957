//! Where numbers came from.

use std::fmt;

/// The origin of a table's numbers. It follows them into every derived table, model and chart.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Provenance {
    /// Nobody has said, as for a file just read.
    #[default]
    Unstated,
    /// Measured on real hardware, by those named.
    Measured(String),
    /// Made up by a model; it proves nothing about hardware.
    Simulated,
}

impl Provenance {
    /// One word: `measured`, `simulated` or `unstated`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Unstated => "unstated",
            Self::Measured(_) => "measured",
            Self::Simulated => "simulated",
        }
    }

    /// The origin of something made from both. Any simulated part makes the whole simulated.
    pub(crate) fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Simulated, _) | (_, Self::Simulated) => Self::Simulated,
            (Self::Measured(ours), Self::Measured(theirs)) if theirs.contains(ours) => other.clone(),
            (Self::Measured(ours), Self::Measured(theirs)) if !ours.contains(theirs) => {
                Self::Measured(format!("{ours}; {theirs}"))
            }
            (Self::Unstated, known) | (known, _) => known.clone(),
        }
    }

    /// The line under a table or chart.
    pub(crate) fn caption(&self) -> Option<String> {
        (*self != Self::Unstated).then(|| self.to_string())
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unstated => f.write_str("Origin not stated"),
            Self::Measured(by) => write!(f, "Measured by {by}"),
            Self::Simulated => f.write_str("SIMULATED data: says nothing about real hardware"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credit_is_given_once_in_either_order() {
        let [one, other, both] =
            ["a lab", "a vendor", "a lab; a vendor"].map(|it| Provenance::Measured(it.into()));
        assert_eq!([one.and(&other), one.and(&both), both.and(&one)], [both.clone(), both.clone(), both]);
    }
}
