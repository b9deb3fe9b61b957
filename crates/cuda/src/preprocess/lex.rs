//! Source text as lines of preprocessing tokens.

use std::rc::Rc;

const OPERATORS: [&str; 10] = ["...", "##", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

#[derive(Clone)]
pub struct Token {
    pub text: Rc<str>,
    pub file: usize,
    pub line: usize,
    pub follows_space: bool,
    /// For a number that is the whole of a macro, that macro's place among the origins.
    pub origin: Option<usize>,
    /// The macros that made it, and so may not expand it again.
    pub made_by: Rc<[Rc<str>]>,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    pub fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
    }

    pub fn is_number(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_digit())
    }

    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.into(), origin: None, ..self.clone() }
    }
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

fn quoted(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while at < bytes.len() && bytes[at] != b'\n' {
        if bytes[at] == bytes[0] {
            return at + 1;
        }
        at += 1 + usize::from(bytes[at] == b'\\');
    }
    // An apostrophe in prose that `#if 0` hides.
    1
}

fn number(text: &str) -> usize {
    let mut previous = ' ';
    let ends = |c: char| {
        let goes_on = is_word(c)
            || matches!(c, '.' | '\'')
            || matches!((previous, c), ('e' | 'E' | 'p' | 'P', '+' | '-'));
        previous = c;
        !goes_on
    };
    text.find(ends).unwrap_or(text.len())
}

fn raw_string(text: &str) -> Option<usize> {
    let (mark, _) = text.strip_prefix("R\"")?.split_once('(')?;
    Some(text.find(&format!("){mark}\""))? + mark.len() + 2)
}

/// The lines of `text` that hold tokens, with continued lines joined and comments gone. The error is
/// the line of a comment that never ends.
pub fn lines(text: &str, file: usize) -> Result<Vec<Vec<Token>>, usize> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut rest, mut line, mut follows_space) = (text.as_str(), 1, true);
    let (mut lines, mut current, made_by) = (Vec::new(), Vec::new(), Rc::<[Rc<str>]>::from([]));
    while let Some(first) = rest.chars().next() {
        let continuation = rest.strip_prefix('\\').map(|after| after.trim_start_matches([' ', '\t']));
        let (length, is_token) = match first {
            '\n' => {
                lines.extend((!current.is_empty()).then(|| std::mem::take(&mut current)));
                (1, false)
            }
            '\\' if let Some(after) = continuation.filter(|it| it.starts_with('\n')) => {
                (rest.len() - after.len() + 1, false)
            }
            '/' if rest.starts_with("//") => {
                let mut ends = rest.match_indices('\n').map(|(at, _)| at);
                (ends.find(|&at| !rest[..at].ends_with('\\')).unwrap_or(rest.len()), false)
            }
            '/' if rest.starts_with("/*") => (rest[2..].find("*/").ok_or(line)? + 4, false),
            '"' | '\'' => (quoted(rest), true),
            'R' if let Some(length) = raw_string(rest) => (length, true),
            _ if first.is_whitespace() || matches!(first, '\u{feff}' | '\u{1a}') => (first.len_utf8(), false),
            _ if first.is_ascii_digit() => (number(rest), true),
            _ if is_word(first) => (rest.find(|c| !is_word(c)).unwrap_or(rest.len()), true),
            _ => (
                OPERATORS.iter().find(|it| rest.starts_with(**it)).map_or(first.len_utf8(), |it| it.len()),
                true,
            ),
        };
        let (taken, after) = rest.split_at(length);
        if is_token {
            current.push(Token {
                text: taken.into(),
                file,
                line,
                follows_space,
                origin: None,
                made_by: made_by.clone(),
            });
        }
        (rest, follows_space) = (after, !is_token);
        line += taken.bytes().filter(|&byte| byte == b'\n').count();
    }
    lines.extend((!current.is_empty()).then_some(current));
    Ok(lines)
}

/// The value of a literal of one byte. A `char` is taken to be signed, as on x86.
pub fn character(text: &str) -> Option<i8> {
    let inside = text.strip_prefix('\'')?.strip_suffix('\'')?;
    match inside.as_bytes() {
        [code] | [b'\\', code @ (b'\\' | b'\'' | b'"' | b'?')] => Some(*code),
        [b'\\', b'x', ..] => u8::from_str_radix(&inside[2..], 16).ok(),
        [b'\\', b'0'..=b'7', ..] => u8::from_str_radix(&inside[1..], 8).ok(),
        // These are in the order of their codes.
        [b'\\', letter] => b"abtnvfr".iter().position(|it| it == letter).map(|at| 7 + at as u8),
        _ => None,
    }
    .map(u8::cast_signed)
}

/// The value of an integer literal in any base, with any suffix.
pub fn integer(text: &str) -> Option<i64> {
    let text = text.replace('\'', "").to_lowercase();
    let (sign, text) = text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |rest| (-1, rest));
    let digits = text.trim_end_matches(['u', 'l', 'z']);
    let (digits, base) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (rest, 16),
        Some(("0b", rest)) => (rest, 2),
        _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    Some((u64::from_str_radix(digits, base).ok()? as i64).wrapping_mul(sign))
}
