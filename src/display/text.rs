//! Numbers and users' text made fit to show.

/// Control characters become spaces, so that text can neither break a row nor drive a terminal.
pub fn one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

/// For HTML and SVG.
pub fn escape_markup(text: &str) -> String {
    one_line(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn shorten(text: &str, limit: usize) -> String {
    match text.chars().count() > limit {
        true => text.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
        false => text.to_owned(),
    }
}

/// A number for reading: three decimals, more below 0.1, and an exponent at the extremes.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if !size.is_finite() => value.to_string(),
        0.0 => "0.000".into(),
        size if !(1e-4..1e9).contains(&size) => format!("{value:.3e}"),
        size if size < 0.01 => format!("{value:.5}"),
        size if size < 0.1 => format!("{value:.4}"),
        _ => format!("{value:.3}"),
    }
}

/// A number in at most `digits` significant digits, with no trailing zeros.
pub fn compact(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.0$e}", digits.saturating_sub(1)).parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".into(),
        size if (1e-4..1e7).contains(&size) => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}
