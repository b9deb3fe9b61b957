//! The C preprocessor, which tree-sitter lacks. It remembers where each token came from, and which
//! numbers are macros, so that advice can name the macro to change.

mod branch;
mod condition;
mod expand;
mod headers;
mod lex;
mod output;
mod target;

pub use condition::fold;
pub use lex::{character, integer, is_word};
pub use output::{Expanded, Origin};
pub use target::Target;

use crate::Source;
use expand::{Macro, Macros};
use lex::Token;
use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    rc::Rc,
};
use warpbook::{Error, Result, internal};

const BUILTIN: &str = include_str!("builtin.h");
const MAX_BYTES: u64 = 8 << 20;

pub fn too_large() -> Error {
    Error::invalid("the source is over the limit of 8 MiB").fix("put the kernel in a file of its own")
}

/// A source file's text. Bytes that are not UTF-8 are let through, as old comments have them.
pub fn read(path: &Path) -> Result<String> {
    let about = fs::metadata(path).map_err(|error| Error::io(path, &error))?;
    if about.len() > MAX_BYTES {
        return Err(too_large().at(path.display()));
    }
    let bytes = internal::read(path)?;
    // Only UTF-16 has zeros.
    let text =
        if bytes.contains(&0) { internal::decode(&bytes) } else { Ok(String::from_utf8_lossy(&bytes)) };
    let refusal = |_| Error::format("this is not text").at(path.display()).fix("give CUDA or HIP source");
    text.map(String::from).map_err(refusal)
}

/// One open `#if`.
struct Branch {
    is_live: bool,
    was_taken: bool,
    /// The one name that it tests, while it holds no more than that name's default. A `-D` flag would switch
    /// anything else on or off too.
    guarded: Option<Rc<str>>,
    /// The origin of that default.
    default: Option<usize>,
    start: Token,
}

struct Preprocessor<'s> {
    source: &'s Source,
    macros: Macros,
    once: Vec<PathBuf>,
    /// The names that have been tested or undefined so far, where a `-D` flag would come too early.
    mentioned: HashSet<Rc<str>>,
    /// The origins that are defaults under a guard.
    defaults: Vec<usize>,
    /// What `push_macro` has saved.
    pushed: Vec<(Rc<str>, Option<Rc<Macro>>)>,
    /// The first header in quotes that was not found, and the undefined names that have been tested since.
    absent: Option<String>,
    undefined: Vec<Token>,
    /// A note on the first test that needed to know the GPU.
    guessed: Option<String>,
    bytes: u64,
    out: Expanded,
}

pub fn run(source: &Source) -> Result<Expanded> {
    let mut this = Preprocessor {
        source,
        macros: Macros::default(),
        once: Vec::new(),
        mentioned: HashSet::new(),
        defaults: Vec::new(),
        pushed: Vec::new(),
        absent: None,
        undefined: Vec::new(),
        guessed: None,
        bytes: BUILTIN.len() as u64,
        out: Expanded::default(),
    };
    this.out.files.push(source.path.clone());
    this.predefine(BUILTIN);
    this.predefine(&source.target.macros());
    let sizes = source.sizes.iter().map(|name| (name, name));
    for (name, value) in source.defines.iter().map(|(name, value)| (name, value)).chain(sizes) {
        let tokens = lex::lines(&format!("{name} {value}"), 0).unwrap_or_default().concat();
        this.define(&tokens, true)
            .ok_or_else(|| Error::invalid(format!("{name:?} is not the name of a macro")))?;
    }
    this.file(&source.text, 0, 0)?;
    this.out.notes.extend(this.doubts());
    this.out.offer_flags(&this.defaults);
    let pasted = Vec::from_iter(this.macros.pasted.iter().map(|&at| this.out.origins[at].name.clone()));
    this.out.tested.extend(pasted);
    Ok(this.out)
}

impl Preprocessor<'_> {
    fn blame(&self, token: &Token, error: Error) -> Error {
        error.at(format!("line {}", token.line)).at(self.out.files[token.file].display())
    }

    fn expand(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>> {
        self.macros.expand(tokens, 0).map_err(|name| {
            self.blame(
                &name,
                Error::invalid(format!("expanding {} passes the limit on macros", name.text))
                    .fix("simplify it"),
            )
        })
    }

    fn file(&mut self, text: &str, file: usize, depth: usize) -> Result<()> {
        let name = self.out.files[file].display().to_string();
        self.bytes += text.len() as u64;
        if self.bytes > MAX_BYTES {
            return Err(too_large().at(name));
        }
        let unclosed = |line| {
            Error::format("this comment never ends").fix("add */").at(format!("line {line}")).at(&name)
        };
        let (mut branches, mut code) = (Vec::<Branch>::new(), Vec::new());
        for line in lex::lines(&self.source.target.ported(text), file).map_err(unclosed)? {
            if line[0].is("#") {
                let [_, directive, rest @ ..] = &line[..] else { continue };
                let expanded = self.expand(std::mem::take(&mut code))?;
                self.out.push(&expanded);
                self.directive(directive, rest, &mut branches, depth)?;
                continue;
            }
            branches.iter_mut().for_each(|it| it.guarded = None);
            if branches.iter().all(|it| it.is_live) {
                code.extend(line);
            }
        }
        if let Some(open) = branches.last() {
            return Err(self.blame(
                &open.start,
                Error::format(format!("this #{} never ends", open.start.text)).fix("add #endif"),
            ));
        }
        let expanded = self.expand(code)?;
        self.out.push(&expanded);
        Ok(())
    }

    fn directive(
        &mut self,
        directive: &Token,
        rest: &[Token],
        branches: &mut Vec<Branch>,
        depth: usize,
    ) -> Result<()> {
        let is_live = branches.iter().all(|it| it.is_live);
        let first = rest.first().map_or("", |token| &*token.text);
        if !directive.text.starts_with("if") && !directive.text.starts_with("el") && !directive.is("endif") {
            for open in branches.iter_mut() {
                open.guarded.take_if(|name| !(open.is_live && directive.is("define") && **name == *first));
            }
        }
        match &*directive.text {
            "if" | "ifdef" | "ifndef" => {
                let guarded =
                    match Vec::from_iter(rest.iter().filter(|it| it.is_name() && !it.is("defined")))[..] {
                        [only] if !self.mentioned.contains(&only.text) => Some(only.text.clone()),
                        _ => None,
                    };
                let holds = is_live && self.test(directive, rest)?;
                branches.push(Branch {
                    is_live: holds,
                    was_taken: holds || !is_live,
                    guarded,
                    default: None,
                    start: directive.clone(),
                });
            }
            word @ ("elif" | "elifdef" | "elifndef" | "else" | "endif") => {
                let stray = || {
                    self.blame(directive, Error::format(format!("this #{word} has no #if")).fix("remove it"))
                };
                let mut open = branches.pop().ok_or_else(stray)?;
                if word == "endif" {
                    self.defaults.extend(open.guarded.and(open.default));
                } else {
                    open.is_live = !open.was_taken && (word == "else" || self.test(directive, rest)?);
                    open.was_taken |= open.is_live;
                    branches.push(open);
                }
            }
            _ if !is_live => {}
            "define" | "undef" if self.source.sizes.iter().any(|size| size == first) => {}
            "define" => {
                let is_new = !self.macros.defined.contains_key(first);
                if !is_new && self.source.defines.iter().any(|(name, _)| name == first) {
                    self.out.notes.push(format!(
                        "{} defines {first} again, which overrides -D",
                        self.out.place(directive.file, directive.line)
                    ));
                }
                let known = self.out.origins.len();
                let malformed = || Error::format("this #define is malformed").fix("correct it");
                self.define(rest, false).ok_or_else(|| self.blame(directive, malformed()))?;
                let default = (is_new && known < self.out.origins.len()).then_some(known);
                branches.iter_mut().for_each(|it| it.default = default);
            }
            "undef" => {
                self.macros.defined.remove(first);
                self.mentioned.insert(first.into());
            }
            "include" => self.include(directive, rest, depth)?,
            "pragma" if first == "once" => self.once.extend(self.out.files[directive.file].canonicalize()),
            "pragma" if matches!(first, "push_macro" | "pop_macro") => self.stack_macro(rest),
            "error" => self.out.notes.push(format!(
                "the #error on {} was passed over",
                self.out.place(directive.file, directive.line)
            )),
            _ => {}
        }
        Ok(())
    }

    fn define(&mut self, tokens: &[Token], takes_flag: bool) -> Option<()> {
        let (name, rest) = tokens.split_first().filter(|it| it.0.is_name())?;
        let mut definition = Macro::new(rest)?;
        if let Some(number) = definition.number() {
            number.origin = Some(self.out.origins.len());
            let place = (!takes_flag).then(|| format!("on {}", self.out.place(name.file, name.line)));
            self.out.origins.push(Origin { name: name.text.to_string(), place });
        }
        self.macros.defined.insert(name.text.clone(), Rc::new(definition));
        Some(())
    }

    /// Takes the `#define`s of a `header` of ours, unless `-D` came first. None is offered as a value to change.
    fn predefine(&mut self, header: &str) {
        for line in lex::lines(header, 0).unwrap_or_default() {
            if let [_, _, name, rest @ ..] = &line[..]
                && let Some(definition) = Macro::new(rest)
            {
                self.macros.defined.entry(name.text.clone()).or_insert(definition.into());
            }
        }
    }

    /// `#pragma push_macro("NAME")` or `pop_macro`.
    fn stack_macro(&mut self, pragma: &[Token]) {
        let [action, _, name, _] = pragma else { return };
        let name = Rc::from(name.text.trim_matches('"'));
        if action.is("push_macro") {
            self.pushed.push((Rc::clone(&name), self.macros.defined.get(&name).cloned()));
        } else if let Some(at) = self.pushed.iter().rposition(|it| it.0 == name) {
            self.macros.defined.remove(&name);
            self.macros.defined.extend(self.pushed.remove(at).1.map(|it| (name, it)));
        }
    }
}
