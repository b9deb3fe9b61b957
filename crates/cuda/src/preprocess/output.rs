//! Preprocessed text, with the way back to the source.

use super::lex::{Token, is_word};
use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
};

/// A name that stands for a number.
#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    pub name: String,
    /// Where to change it, if `-D` cannot.
    pub place: Option<String>,
}

#[derive(Clone, Default)]
pub struct Expanded {
    pub text: String,
    /// The main file comes first.
    pub files: Vec<PathBuf>,
    /// Each offset at which the file or line changes.
    lines: Vec<(usize, usize, usize)>,
    pub(super) origins: Vec<Origin>,
    numbers: HashMap<usize, usize>,
    /// The names whose value some `#if` depends on, or that `##` makes part of a name.
    pub tested: HashSet<String>,
    /// The user's headers that were not found.
    pub missing: Vec<String>,
    pub notes: Vec<String>,
}

impl Expanded {
    pub(super) fn push(&mut self, tokens: &[Token]) {
        for token in tokens {
            if self.lines.last().is_none_or(|last| (last.1, last.2) != (token.file, token.line)) {
                self.text.push('\n');
                self.lines.push((self.text.len(), token.file, token.line));
            } else if token.follows_space {
                self.text.push(' ');
            }
            self.numbers.extend(token.origin.map(|origin| (self.text.len(), origin)));
            self.text.push_str(&token.text);
        }
    }

    /// Marks these `defaults` as open to `-D`, unless the code has another use for the name, which the flag
    /// would replace too.
    pub(super) fn offer_flags(&mut self, defaults: &[usize]) {
        if defaults.is_empty() {
            return;
        }
        let mut open =
            HashMap::<_, _>::from_iter(defaults.iter().map(|&at| (self.origins[at].name.clone(), at)));
        for word in self.text.split(|c| !is_word(c)).filter(|it| !it.is_empty()) {
            open.remove(word);
        }
        open.into_values().for_each(|at| self.origins[at].place = None);
    }

    /// A copy with each of the `additions` at its offset. They are in order.
    pub fn with_inserted(&self, additions: &[(usize, &str)]) -> Self {
        let (mut text, mut copied, mut growth) = (String::new(), 0, vec![0]);
        for &(offset, addition) in additions {
            text.extend([&self.text[copied..offset], addition]);
            copied = offset;
            growth.push(text.len() - offset);
        }
        let moved = |offset: usize| offset + growth[additions.partition_point(|it| it.0 < offset)];
        Self {
            text: text + &self.text[copied..],
            lines: self.lines.iter().map(|&(offset, file, line)| (moved(offset), file, line)).collect(),
            numbers: self.numbers.iter().map(|(offset, origin)| (moved(*offset), *origin)).collect(),
            ..self.clone()
        }
    }

    /// The file and line of the text at `offset`.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let before = self.lines.partition_point(|line| line.0 <= offset);
        self.lines.get(before.saturating_sub(1)).map_or((0, 1), |line| (line.1, line.2))
    }

    pub fn file_name(&self, file: usize) -> String {
        self.files[file].file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// `line 7`, with the file's name if it is a header.
    pub fn place(&self, file: usize, line: usize) -> String {
        if file == 0 { format!("line {line}") } else { format!("line {line} of {}", self.file_name(file)) }
    }

    /// The macro behind the number at `offset`.
    pub fn origin(&self, offset: usize) -> Option<&Origin> {
        self.origins.get(*self.numbers.get(&offset)?)
    }
}
