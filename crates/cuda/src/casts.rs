//! Casts that the parser takes for arithmetic, as it does not know which names are types.

use crate::{
    preprocess::Expanded,
    unit::{Syntax, Unit},
};
use tree_sitter::Node;

/// What is put before the type's name. Expanded source has no tab of its own, so a quote can leave it out.
pub const QUALIFIER: &str = "const\t";

impl<'t> Unit<'t> {
    /// The source with `(Name)*p` and its kin as `(const Name)*p`, which can only be a cast. `None` if it has none.
    pub fn with_plain_casts(&self) -> Option<Expanded> {
        let casts = Vec::from_iter(self.parentheses.iter().filter_map(|it| self.misread_cast(*it)));
        (!casts.is_empty()).then(|| self.source.with_inserted(QUALIFIER, &casts))
    }

    /// Where the type's name starts, if `parentheses` hold one and an operand follows.
    fn misread_cast(&self, parentheses: Node<'t>) -> Option<usize> {
        self.source.text.get(parentheses.end_byte()..)?.trim_start().strip_prefix(['+', '-', '*', '&'])?;
        let inner = parentheses.named_child(0).filter(|it| it.kind() == "identifier")?;
        let (name, function) = (self.text(inner), parentheses.within("function_definition"));
        let mut parameters = function.into_iter().flat_map(|it| self.template_parameters(it));
        let is_type = match parameters.find(|it| self.template_parameter(*it).0 == name) {
            Some(parameter) => self.template_parameter(parameter).1,
            None => self.is_type(name, &[]) && !self.globals.contains_key(name),
        };
        let is_own = |it: &Node| function.is_some_and(|all| all.byte_range().contains(&it.start_byte()));
        let is_hidden = || self.locals.get(name).is_some_and(|all| all.iter().any(|it| is_own(&it.0)));
        (is_type && !is_hidden() && parentheses.parent()?.kind() != "sizeof_expression")
            .then(|| inner.start_byte())
    }
}
