//! Copies of source files without what rust-analyzer does not need, which is most of their text.
//!
//! It parses every file of every crate before it can type one variable, and keeps the trees. An outline has the
//! signatures and the documentation, but no function bodies and no tests.

use crate::files;
use anyhow::{Context, Result};
use ra_ap_syntax::{
    AstNode, Edition, NodeOrToken, SourceFile, SyntaxElement, SyntaxKind, SyntaxNode, T, ast, ast::HasAttrs,
};
use std::{fs, path::Path};

const BODY: &str = "{loop{}}";
/// Attributes that change neither names nor types.
const IDLE: [&str; 7] =
    ["inline", "must_use", "stable", "rustc_const_stable", "rustc_const_unstable", "track_caller", "allow"];

/// Outlines every `.rs` file below `from` into `to`.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    files::create_dir(to)?;
    for entry in fs::read_dir(from).with_context(|| format!("cannot read {}", from.display()))? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy(&from, &to)?;
        } else if from.extension().is_some_and(|it| it == "rs") {
            fs::write(to, outline(&String::from_utf8_lossy(&fs::read(from)?)))?;
        }
    }
    Ok(())
}

fn outline(source: &str) -> String {
    let parse = SourceFile::parse(source, Edition::Edition2021);
    let mut text = String::new();
    write(&parse.syntax_node(), &mut text);
    text
}

fn is_test(node: &SyntaxNode) -> bool {
    ast::Item::cast(node.clone())
        .is_some_and(|item| item.attrs().any(|it| it.syntax().text() == "#[cfg(test)]"))
}

/// A free `const fn` may give an array's length, and so keeps its body.
fn is_needless_body(node: &SyntaxNode) -> bool {
    let is_method = |it: &ast::Fn| it.param_list().is_some_and(|list| list.self_param().is_some());
    node.kind() == SyntaxKind::BLOCK_EXPR
        && node
            .parent()
            .and_then(ast::Fn::cast)
            .is_some_and(|it| it.const_token().is_none() || is_method(&it))
}

fn write(node: &SyntaxNode, text: &mut String) {
    if node.kind() == SyntaxKind::TOKEN_TREE && !node.ancestors().any(|it| it.kind() == SyntaxKind::ATTR) {
        return write_macro(node, text);
    }
    for child in node.children_with_tokens() {
        match child {
            NodeOrToken::Node(child) if is_test(&child) => {}
            NodeOrToken::Node(child) if is_needless_body(&child) => text.push_str(BODY),
            NodeOrToken::Node(child) => write(&child, text),
            NodeOrToken::Token(token) => text.push_str(token.text()),
        }
    }
}

/// The same for the unparsed inside of a macro, which is read again for each use: `u8` to `u128` come from one.
/// There, documentation is cut to its first paragraph. Whatever holds a `$` may be a pattern's binding, and stays,
/// unless it is in a place where only a template would have it.
fn write_macro(tree: &SyntaxNode, text: &mut String) {
    let children = Vec::from_iter(tree.children_with_tokens());
    let starts_with = |it: &SyntaxElement, kind| {
        it.as_node().and_then(SyntaxNode::first_token).is_some_and(|first| first.kind() == kind)
    };
    let (mut at, mut in_signature, mut past_summary) = (0, false, false);
    while let Some(child) = children.get(at) {
        at += 1;
        match child {
            NodeOrToken::Token(token) if token.kind() == SyntaxKind::COMMENT => {
                past_summary |= token.text().trim_end() == "///";
                if !past_summary {
                    text.push_str(token.text());
                }
            }
            NodeOrToken::Token(token) if token.kind() == SyntaxKind::WHITESPACE => {
                text.push(if token.text().contains('\n') { '\n' } else { ' ' });
            }
            NodeOrToken::Token(token) if token.kind() == T![#] && is_idle(children.get(at), past_summary) => {
                at += 1
            }
            NodeOrToken::Token(token) => {
                past_summary &= token.kind() == T![#];
                in_signature = token.kind() == T![fn] && is_named(&children[at..])
                    || in_signature && token.kind() != T![;];
                text.push_str(token.text());
            }
            NodeOrToken::Node(node) if in_signature && starts_with(child, T!['{']) && !binds(node) => {
                in_signature = false;
                text.push_str(BODY);
            }
            NodeOrToken::Node(node) => {
                in_signature &= !starts_with(child, T!['{']);
                write_macro(node, text);
            }
        }
    }
}

/// Whether a plain name follows, as it does not in a function pointer's type or in most patterns.
fn is_named(after_fn: &[SyntaxElement]) -> bool {
    after_fn.get(1).is_some_and(|it| it.kind() == SyntaxKind::IDENT)
}

/// Whether it holds a `$name:kind`, and so is part of a pattern.
fn binds(tree: &SyntaxNode) -> bool {
    let tokens = Vec::from_iter(tree.descendants_with_tokens().filter_map(NodeOrToken::into_token));
    tokens
        .windows(4)
        .any(|it| it[0].kind() == T![$] && it[2].kind() == T![:] && it[3].kind() == SyntaxKind::IDENT)
}

fn is_idle(attribute: Option<&SyntaxElement>, past_summary: bool) -> bool {
    let Some(NodeOrToken::Node(tree)) = attribute else { return false };
    let name = tree.first_token().and_then(|bracket| bracket.next_token());
    !binds(tree)
        && name.is_some_and(|name| IDLE.contains(&name.text()) || past_summary && name.text() == "doc")
}

#[cfg(test)]
mod tests {
    use super::outline;

    #[test]
    fn bodies_and_tests_go_and_what_makes_a_type_stays() {
        let kept = "/// One.\n///\n/// Two.\nconst fn len() -> usize { 3 } const N: usize = { 4 }; trait T { fn g(); }";
        assert_eq!(outline(kept), kept);
        assert_eq!(
            outline("fn f() -> u8 { 1 }#[cfg(test)] mod tests { fn t() {} }"),
            "fn f() -> u8 {loop{}}"
        );
    }
}
