//! The library's one error type.

use std::{fmt, path::Path};

/// A name less alike than this, by Jaro and Winkler's measure, is no misspelling of another.
const NEAR: f64 = 0.7;

/// A result whose error is, by default, the library's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of thing went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// A file's content is damaged or not understood.
    Format,
    /// No column, device, data set or the like has the given name.
    UnknownName,
    /// The data or the settings do not suit the operation.
    Invalid,
    /// A data set is not in the cache and could not be fetched.
    Unavailable,
}

/// Where something went wrong, why, and what to do about it.
///
/// `Debug` prints the same sentence as `Display`, because that is what `?` shows in a notebook.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    place: Vec<String>,
    cause: String,
    fix: Option<String>,
}

impl Error {
    /// The sort of failure, for code that handles some and not others.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    #[doc(hidden)]
    pub fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        Self { kind, place: Vec::new(), cause: cause.to_string(), fix: None }
    }

    /// An error of kind [`ErrorKind::Invalid`], for a model or reader of your own.
    pub fn invalid(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, cause)
    }

    /// An error of kind [`ErrorKind::Format`].
    pub fn format(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Format, cause)
    }

    /// A failure to read or write `path`.
    pub fn io(path: &Path, cause: &std::io::Error) -> Self {
        let error = Self::new(ErrorKind::Io, cause).at(path.display());
        match cause.kind() {
            std::io::ErrorKind::NotFound => error.fix("check the path"),
            std::io::ErrorKind::PermissionDenied => {
                error.fix("check its permissions, or choose another place")
            }
            _ => error,
        }
    }

    /// `name` is no `what`; suggests the nearest of `known`, if any is near.
    #[doc(hidden)]
    pub fn unknown(what: &str, name: &str, known: &[impl AsRef<str>]) -> Self {
        let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
        let error = Self::new(ErrorKind::UnknownName, format!("there is no {what} {name:?}"));
        let Some(nearest) = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) else {
            return error;
        };
        let more = if known.len() > 20 { ", …" } else { "" };
        let choices = format!("choices: {}{more}", known[..known.len().min(20)].join(", "));
        error.fix(if likeness(nearest) < NEAR {
            choices
        } else {
            format!("did you mean {nearest:?}? ({choices})")
        })
    }

    /// Adds an enclosing place, such as the line and then the file.
    #[must_use]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.place.insert(0, place.to_string());
        self
    }

    /// Says what to do about it.
    #[must_use]
    pub fn fix(mut self, fix: impl fmt::Display) -> Self {
        self.fix = Some(fix.to_string());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.place.is_empty() {
            write!(f, "{}: ", self.place.join(", "))?;
        }
        f.write_str(&self.cause)?;
        self.fix.iter().try_for_each(|fix| write!(f, "; {fix}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<polars::error::PolarsError> for Error {
    fn from(error: polars::error::PolarsError) -> Self {
        // What follows the first paragraph is the query plan.
        Self::invalid(error.to_string().split("\n\n").next().unwrap_or_default())
    }
}

/// Runs polars code, which panics on some types and damaged files where it should return an error.
pub(crate) fn catch_polars<T>(work: impl FnOnce() -> polars::error::PolarsResult<T>) -> Result<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).map_err(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Error::invalid(format!("polars cannot do this: {}", text.unwrap_or("no reason given")))
    });
    Ok(outcome??)
}
