//! How output, progress and questions reach a notebook or a terminal.
//!
//! Tables and charts appear by themselves as a cell's last expression, and anywhere else through
//! their `show` method.

mod progress;
pub(crate) mod text;

pub use progress::Progress;

use crate::{Error, Provenance, Result};
use serde_json::{Value, json};
use std::{
    cell::RefCell,
    collections::HashSet,
    io::{self, Write},
};

enum Frontend {
    /// `warpbook-kernel`, which takes JSON from stdout lines that begin with this marker.
    Kernel(String),
    /// Stock evcxr.
    Evcxr,
    Terminal,
}

fn frontend() -> Frontend {
    match std::env::var("WARPBOOK_DISPLAY") {
        Ok(marker) => Frontend::Kernel(marker),
        Err(_) if std::env::var_os("EVCXR_IS_RUNTIME").is_some() => Frontend::Evcxr,
        Err(_) => Frontend::Terminal,
    }
}

fn print_line(line: &str) {
    // A closed pipe is the reader's choice, not a failure.
    let _ = writeln!(io::stdout().lock(), "{line}");
}

fn send(marker: &str, message: &Value) {
    print_line(&format!("{marker}{message}"));
}

/// Something to show, as plain text and in one richer form.
pub(crate) struct Content {
    pub text: String,
    pub mime: &'static str,
    pub rich: String,
    pub provenance: Provenance,
}

impl Content {
    pub fn html(text: String, html: String, provenance: Provenance) -> Self {
        Self { text, mime: "text/html", rich: html, provenance }
    }
}

fn send_content(marker: &str, role: &str, content: &Content, provenance: &str) {
    let data = json!({ "text/plain": content.text, content.mime: content.rich });
    let metadata = json!({ "warpbook": { "provenance": provenance } });
    send(marker, &json!({ role: { "data": data, "metadata": metadata } }));
}

/// Shows `content` as a `"display"` or as the cell's `"result"`. An error fails the cell.
pub(crate) fn emit(role: &str, content: Result<Content>) {
    match (frontend(), content) {
        (Frontend::Kernel(marker), Ok(content)) => {
            send_content(&marker, role, &content, content.provenance.kind())
        }
        (Frontend::Kernel(marker), Err(error)) => send(&marker, &json!({ "error": error.to_string() })),
        (Frontend::Evcxr, Ok(content)) => {
            let rich = content.rich.replace("EVCXR_", "EVCXR&#95;");
            print_line(&format!("EVCXR_BEGIN_CONTENT {}\n{rich}\nEVCXR_END_CONTENT", content.mime));
        }
        (Frontend::Terminal, Ok(content)) => print_line(&content.text),
        (_, Err(error)) => eprintln!("error: {error}"),
    }
}

/// Gives a type with a `content` method its `show`, its notebook display, `Display` and `Debug`.
macro_rules! showable {
    ($name:ty) => {
        impl $name {
            /// Shows this now: inline in a notebook, as text in a terminal.
            pub fn show(&self) {
                $crate::display::emit("display", self.content());
            }

            /// evcxr calls this on a cell's last expression.
            #[doc(hidden)]
            pub fn evcxr_display(&self) {
                $crate::display::emit("result", self.content());
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.content().map_or_else(|error| error.to_string(), |content| content.text))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
pub(crate) use showable;

/// Tells the user of something done on their behalf.
#[doc(hidden)]
pub fn note(message: &str) {
    if TOLD.with_borrow_mut(|told| told.as_mut().is_none_or(|told| told.insert(message.to_owned()))) {
        eprintln!("note: {}", text::one_line(message));
    }
}

thread_local! {
    /// The notes so far, inside [`without_repeats`].
    static TOLD: RefCell<Option<HashSet<String>>> = const { RefCell::new(None) };
}

/// Runs `work`, telling each of its notes once however many files give it.
pub(crate) fn without_repeats<T>(work: impl FnOnce() -> T) -> T {
    let outer = TOLD.replace(Some(HashSet::new()));
    let result = work();
    TOLD.set(outer);
    result
}

fn banner(headline: &str, explanation: &str, provenance: Provenance) -> Content {
    let style = "background:#fff3cd;color:#4d3800;border-left:6px solid #d55e00;padding:0.7em 1em";
    let html = format!(
        "<div style=\"{style}\"><strong>{headline}.</strong> {}</div>",
        text::escape_markup(explanation)
    );
    Content::html(format!("{headline}. {explanation}"), html, provenance)
}

/// The warning that stands above anything run on simulated data.
pub(crate) fn simulated_banner(explanation: &str) {
    let banner = banner(&Provenance::Simulated.to_string(), explanation, Provenance::Simulated);
    match frontend() {
        Frontend::Terminal => eprintln!("{}", banner.text),
        _ => emit("display", Ok(banner)),
    }
}

/// Says that a notebook cannot go on without some data. `warpbook-kernel run` then counts the
/// cell's failure as a skip.
pub(crate) fn skipped_banner(explanation: &str) {
    if let Frontend::Kernel(marker) = frontend() {
        send_content(&marker, "display", &banner("SKIPPED", explanation, Provenance::Unstated), "skipped");
    }
}

/// Asks the user for a line of text, in a notebook or a terminal.
///
/// The answer is empty where there is nobody to ask, as under `warpbook-kernel run`.
///
/// ```no_run
/// let device = warpbook::display::input("Which GPU? ")?;
/// # Ok::<(), warpbook::Error>(())
/// ```
pub fn input(prompt: &str) -> Result<String> {
    match frontend() {
        Frontend::Terminal => eprint!("{prompt}"),
        _ => print_line(&format!("EVCXR_INPUT_REQUEST:{}", text::one_line(prompt))),
    }
    let mut line = String::new();
    io::stdin().read_line(&mut line).map_err(|error| Error::io("standard input".as_ref(), &error))?;
    Ok(line.trim_end_matches(['\r', '\n']).to_owned())
}
