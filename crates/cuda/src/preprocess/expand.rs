//! Macro expansion.

use super::lex::Token;
use crate::attributes::Demand;
use std::{collections::HashMap, rc::Rc};

const MAX_TOKENS: usize = 2_000_000;
const MAX_DEPTH: usize = 100;
const REST: &str = "__VA_ARGS__";

pub struct Macro {
    /// `None` for one that takes no parentheses.
    parameters: Option<Vec<Rc<str>>>,
    is_variadic: bool,
    pub body: Vec<Token>,
}

impl Macro {
    /// From what follows the name in a `#define`.
    pub fn new(rest: &[Token]) -> Option<Self> {
        if !rest.first().is_some_and(|token| token.is("(") && !token.follows_space) {
            return Some(Self { parameters: None, is_variadic: false, body: rest.into() });
        }
        let (list, body) = rest.split_at(rest.iter().position(|token| token.is(")"))?);
        let mut parameters: Vec<_> =
            list.iter().filter(|it| it.is_name()).map(|it| it.text.clone()).collect();
        let is_variadic = list.last()?.is("...");
        if is_variadic && !list[list.len() - 2].is_name() {
            parameters.push(REST.into());
        }
        Some(Self { parameters: Some(parameters), is_variadic, body: body[1..].into() })
    }

    /// The number that is its whole body, parentheses apart.
    pub fn number(&mut self) -> Option<&mut Token> {
        let mut inner = self.body.iter_mut().filter(|token| !token.is("(") && !token.is(")"));
        inner.next().filter(|token| token.is_number() && inner.next().is_none() && self.parameters.is_none())
    }

    /// Takes a call's arguments off `pending`, whose next token is its last.
    fn arguments(&self, pending: &mut Vec<Token>) -> Option<Vec<Vec<Token>>> {
        let (wanted, mut depth) = (self.parameters.as_ref()?.len(), 0);
        pending.last().filter(|token| token.is("("))?;
        let mut arguments = vec![Vec::new()];
        for (at, token) in pending.iter().enumerate().rev().skip(1) {
            match &*token.text {
                ")" if depth == 0 => {
                    pending.truncate(at);
                    arguments.resize(arguments.len().max(wanted), Vec::new());
                    return Some(arguments);
                }
                "," if depth == 0 && !(self.is_variadic && arguments.len() == wanted) => {
                    arguments.push(Vec::new())
                }
                text => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    arguments.last_mut()?.push(token.clone());
                }
            }
        }
        None
    }
}

#[derive(Default)]
pub struct Macros {
    pub defined: HashMap<Rc<str>, Rc<Macro>>,
    /// The origins of the numbers that `##` has joined to something.
    pub pasted: Vec<usize>,
    made: usize,
}

impl Macros {
    /// `tokens` with every macro replaced. The error is the name at which expansion ran away.
    pub fn expand(&mut self, mut pending: Vec<Token>, depth: usize) -> Result<Vec<Token>, Token> {
        pending.reverse();
        let mut done = Vec::with_capacity(pending.len());
        while let Some(token) = pending.pop() {
            let found =
                self.defined.get(&token.text).filter(|_| !token.made_by.contains(&token.text)).cloned();
            let call = found.and_then(|it| match it.parameters {
                None => Some((it, Vec::new())),
                Some(_) => it.arguments(&mut pending).map(|arguments| (it, arguments)),
            });
            let Some((definition, arguments)) = call else {
                done.push(if token.is("__LINE__") {
                    token.with_text(&token.line.to_string())
                } else {
                    token
                });
                continue;
            };
            if self.made > MAX_TOKENS || depth.max(token.made_by.len()) > MAX_DEPTH {
                return Err(token);
            }
            let mut body = self.substitute(&definition, &arguments, depth)?;
            self.made += body.len() + 1;
            let concerns_launch = |it: &[Token]| Demand::named(&it[0].text).is_some() && it[1].is("(");
            if token.is("__attribute__") && !body.windows(2).any(concerns_launch) {
                body.clear();
            }
            let made_by: Rc<[_]> = token.made_by.iter().chain([&token.text]).cloned().collect();
            for made in &mut body {
                (made.file, made.line) = (token.file, token.line);
                // A name that an argument's own expansion left alone stays so.
                if !made.made_by.contains(&made.text) {
                    made.made_by = made_by.clone();
                }
            }
            body.first_mut().into_iter().chain(pending.last_mut()).for_each(|edge| edge.follows_space = true);
            pending.extend(body.into_iter().rev());
        }
        Ok(done)
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &[Vec<Token>],
        depth: usize,
    ) -> Result<Vec<Token>, Token> {
        let argument = |token: &Token| {
            arguments.get(definition.parameters.as_ref()?.iter().position(|name| *name == token.text)?)
        };
        let (body, mut result) = (&definition.body, Vec::<Token>::new());
        let (mut last_was_empty, mut follows_argument) = (false, false);
        for (at, token) in body.iter().enumerate().filter(|(_, token)| !token.is("##") && !token.is("#")) {
            let follows = |text: &str| at > 0 && body[at - 1].is(text);
            let is_pasted = follows("##") || body.get(at + 1).is_some_and(|next| next.is("##"));
            let mut piece = match argument(token) {
                // What a string says never matters here.
                Some(_) if follows("#") => vec![token.with_text("\"\"")],
                Some(tokens) if is_pasted => tokens.clone(),
                Some(tokens) => self.expand(tokens.clone(), depth + 1)?,
                None => vec![token.clone()],
            };
            if let Some(first) = piece.first_mut() {
                first.follows_space = token.follows_space || follows_argument || argument(token).is_some();
            }
            let is_empty = piece.is_empty();
            match result.last().filter(|_| follows("##") && !last_was_empty) {
                Some(last) if last.is(",") => result.truncate(result.len() - usize::from(is_empty)),
                Some(last) if !is_empty => {
                    self.pasted.extend(last.origin.into_iter().chain(piece[0].origin));
                    piece[0] = last.with_text(&format!("{}{}", last.text, piece[0].text));
                    result.pop();
                }
                _ => {}
            }
            (last_was_empty, follows_argument) = (is_empty && !follows("##"), argument(token).is_some());
            result.extend(piece);
            if result.len() > MAX_TOKENS {
                return Err(token.clone());
            }
        }
        Ok(result)
    }
}
