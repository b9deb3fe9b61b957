//! Which branch of an `#if` is taken, and when that is a guess.

use super::{Preprocessor, condition, lex::Token};
use warpbook::{Error, Result};

const HAS_INCLUDE: &str = "__has_include";

impl Preprocessor<'_> {
    /// Whether the condition of `directive`, which is `rest`, holds.
    pub(super) fn test(&mut self, directive: &Token, rest: &[Token]) -> Result<bool> {
        self.mentioned.extend(rest.iter().map(|token| token.text.clone()));
        if directive.text.ends_with("def") {
            return Ok(rest.first().is_some_and(|it| self.asks_for(it)) != directive.text.ends_with("ndef"));
        }
        let (mut tokens, mut rest) = (Vec::new(), rest.iter());
        while let Some(token) = rest.next() {
            let holds = if token.is("defined") {
                let mut name = rest.next();
                if name.is_some_and(|it| it.is("(")) {
                    (name, _) = (rest.next(), rest.next());
                }
                name.is_some_and(|it| self.asks_for(it))
            } else if token.is(HAS_INCLUDE) {
                let written = Vec::from_iter(rest.by_ref().skip(1).take_while(|it| !it.is(")")).cloned());
                self.has_header(directive, &written)?
            } else {
                if token.is_name() && !token.is("true") && !token.is("false") {
                    self.asks_for(token);
                }
                tokens.push(token.clone());
                continue;
            };
            tokens.push(token.with_text(if holds { "1" } else { "0" }));
        }
        let tokens = self.expand(tokens)?;
        let name = |token: &Token| {
            token.origin.map_or(token.text.to_string(), |it| self.out.origins[it].name.clone())
        };
        let names: Vec<_> = tokens.iter().map(name).collect();
        self.out.tested.extend(names);
        let malformed =
            || Error::format("this condition cannot be read").fix("correct it, or supply its macros with -D");
        condition::holds(&tokens).ok_or_else(|| self.blame(directive, malformed()))
    }

    /// Whether `name`, which a condition tests, is defined. Remembers it if a compiler might see otherwise.
    fn asks_for(&mut self, name: &Token) -> bool {
        let is_defined = name.is(HAS_INCLUDE) || self.macros.defined.contains_key(&name.text);
        if self.guessed.is_none() {
            let place = || self.out.place(name.file, name.line);
            self.guessed = self.source.target.guess(&name.text).map(|it| format!("{} {it}", place()));
        }
        if !is_defined && self.absent.is_some() && !name.text.starts_with('_') {
            self.undefined.push(name.clone());
        }
        is_defined
    }

    /// Notes on the branches that a compiler might not take.
    pub(super) fn doubts(&self) -> Vec<String> {
        let is_guard =
            |name: &Token| self.macros.defined.get(&name.text).is_some_and(|it| it.body.is_empty());
        let unseen =
            self.absent.as_ref().zip(self.undefined.iter().find(|it| !is_guard(it))).map(|(header, name)| {
                let place = self.out.place(name.file, name.line);
                format!(
                    "{place} tests {}, which {header} may define; add -I, as that header was not found",
                    name.text
                )
            });
        unseen.into_iter().chain(self.guessed.clone()).collect()
    }
}
