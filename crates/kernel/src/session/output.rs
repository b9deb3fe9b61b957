//! What a cell produces.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// One piece of content in several MIME types.
pub type Bundle = Map<String, Value>;

/// The library writes `display`, `update` and `result` in this form too.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    Stdout(String),
    Stderr(String),
    Display {
        data: Bundle,
        #[serde(default)]
        metadata: Bundle,
        /// Names the display for later updates.
        id: Option<String>,
    },
    Update {
        data: Bundle,
        id: String,
    },
    /// The value of the cell's final expression.
    Result {
        data: Bundle,
        #[serde(default)]
        metadata: Bundle,
    },
}

/// What the relay tells the session.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// Compiling is over and the cell's own code has begun.
    Started,
    Output(Output),
    Failed(Failure),
}

/// Why a cell did not finish.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub name: String,
    pub message: String,
    pub details: Vec<String>,
}

impl Failure {
    pub fn new(name: &str, message: impl Into<String>) -> Self {
        Self { name: name.into(), message: message.into(), details: Vec::new() }
    }

    pub fn interrupted() -> Self {
        Self::new("Interrupted", "the cell was interrupted")
    }

    /// The fields of Jupyter's `error` message. Front ends show only the traceback.
    pub fn to_json(&self) -> Value {
        let headline = format!("\x1b[1;31m{}\x1b[0m: {}", self.name, self.message);
        let traceback: Vec<_> = std::iter::once(&headline).chain(&self.details).collect();
        json!({ "ename": self.name, "evalue": self.message, "traceback": traceback })
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.name, self.message)?;
        self.details.iter().try_for_each(|line| write!(f, "\n{line}"))
    }
}
