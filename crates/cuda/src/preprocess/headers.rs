//! Finding and including headers.

use super::{Preprocessor, lex::Token, read};
use std::path::PathBuf;
use warpbook::{Error, Result};

const MAX_INCLUDES: usize = 2000;
const MAX_DEPTH: usize = 64;

/// A header as a directive names it.
struct Header {
    name: String,
    is_quoted: bool,
    path: Option<PathBuf>,
}

impl Preprocessor<'_> {
    /// The header that `written` names, on the line of `directive`.
    fn header(&mut self, directive: &Token, written: &[Token]) -> Result<Header> {
        let is_macro = written.first().is_some_and(Token::is_name);
        let tokens = if is_macro { self.expand(written.into())? } else { written.into() };
        let written: String = tokens.iter().map(|token| &*token.text).collect();
        let (name, is_quoted) =
            (written.trim_matches(['"', '<', '>']).replace('\\', "/"), written.starts_with('"'));
        let beside = self.out.files[directive.file].parent().filter(|_| is_quoted);
        let folders = beside.into_iter().chain(self.source.includes.iter().map(PathBuf::as_path));
        let path = folders.map(|folder| folder.join(&name)).find(|path| path.is_file());
        Ok(Header { name, is_quoted, path })
    }

    /// The value of `__has_include`.
    pub(super) fn has_header(&mut self, directive: &Token, written: &[Token]) -> Result<bool> {
        let header = self.header(directive, written)?;
        Ok(header.path.is_some() || self.source.target.supplies(&header.name))
    }

    pub(super) fn include(&mut self, directive: &Token, written: &[Token], depth: usize) -> Result<()> {
        let Header { name, is_quoted, path } = self.header(directive, written)?;
        let Some(path) = path else {
            if name.starts_with("hip/") {
                self.predefine(&self.source.target.hip_macros());
            } else if name.contains('.') && !is_system(&name) {
                if is_quoted {
                    self.absent.get_or_insert_with(|| name.clone());
                }
                self.out.missing.push(name);
            }
            return Ok(());
        };
        if path.canonicalize().is_ok_and(|real| self.once.contains(&real)) {
            return Ok(());
        }
        if depth >= MAX_DEPTH || self.out.files.len() >= MAX_INCLUDES {
            return Err(self.blame(
                directive,
                Error::invalid(format!("{name} is included without end")).fix("give it an include guard"),
            ));
        }
        let text = read(&path)?;
        self.out.files.push(path);
        self.file(&text, self.out.files.len() - 1, depth + 1)
    }
}

/// Whether a header is the C library's or the toolkit's, and so holds no code of the user's.
fn is_system(header: &str) -> bool {
    const PREFIXES: [&str; 18] = [
        "std",
        "sys/",
        "cuda",
        "cublas",
        "math.",
        "string.",
        "strings.",
        "ctype.",
        "time.",
        "unistd.",
        "assert.",
        "float.",
        "limits.",
        "omp.",
        "sched.",
        "errno.",
        "device_",
        "cooperative_groups",
    ];
    PREFIXES.iter().any(|prefix| header.starts_with(prefix))
}
