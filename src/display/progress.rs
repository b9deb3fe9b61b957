//! Progress bars.

use super::{Frontend, frontend, send, text};
use serde_json::json;
use std::{
    io::{IsTerminal, stderr},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant, SystemTime},
};

/// Quick work shows no bar at all.
const FIRST_DRAW: Duration = Duration::from_millis(300);
const REDRAW: Duration = Duration::from_millis(100);

/// A live progress bar that disappears when dropped. Threads may share it.
///
/// ```
/// let progress = warpbook::display::Progress::new("Fitting", 10);
/// for _ in 0..10 {
///     progress.advance(1);
/// }
/// ```
#[derive(Debug)]
pub struct Progress {
    label: String,
    total: u64,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    done: u64,
    next_draw: Instant,
    /// The notebook's name for the bar, once it has been drawn.
    id: Option<String>,
}

impl Progress {
    /// A bar for `total` steps of work.
    pub fn new(label: &str, total: usize) -> Self {
        let state = State { done: 0, next_draw: Instant::now() + FIRST_DRAW, id: None };
        Self { label: text::one_line(label), total: total.max(1) as u64, state: Mutex::new(state) }
    }

    /// Records that `steps` more are done.
    pub fn advance(&self, steps: usize) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.done = state.done.saturating_add(steps as u64).min(self.total);
        if Instant::now() >= state.next_draw {
            state.next_draw = Instant::now() + REDRAW;
            let percent = (100.0 * state.done as f64 / self.total as f64) as usize;
            let text = format!("{} [{:<20}] {percent}%", self.label, "#".repeat(percent / 5));
            let html = format!(
                "<progress max=\"100\" value=\"{percent}\"></progress> {} {percent}%",
                text::escape_markup(&self.label)
            );
            state.draw(&text, &html);
        }
    }
}

impl State {
    fn draw(&mut self, text: &str, html: &str) {
        let role = if self.id.is_some() { "update" } else { "display" };
        let place = std::ptr::from_ref(self);
        let id = self.id.get_or_insert_with(|| format!("{place:p} {:?}", SystemTime::now()));
        match frontend() {
            Frontend::Kernel(marker) => {
                send(
                    &marker,
                    &json!({ role: { "id": id, "data": { "text/plain": text, "text/html": html } } }),
                );
            }
            Frontend::Terminal if stderr().is_terminal() => eprint!("\r\x1b[K{text}"),
            _ => {}
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        if state.id.is_some() {
            state.draw("", "");
        }
    }
}
