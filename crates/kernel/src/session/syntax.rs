//! What can be told from a cell's text without compiling it.

use ra_ap_syntax::{AstNode, Edition, SourceFile, SyntaxKind, ast, ast::HasName};

const OPENING: &str = "async fn cell() {\n";

/// Splits a cell into its leading `:` and `!` lines and its Rust, as evcxr does.
pub fn split_commands(cell: &str) -> (&str, &str) {
    let is_command = |line: &&str| {
        line.starts_with('!')
            || line.starts_with("//")
            || line.trim().is_empty()
            || line.trim_start().starts_with(':')
    };
    cell.split_at(cell.split_inclusive('\n').take_while(is_command).map(str::len).sum())
}

fn body(code: &str) -> Option<ast::StmtList> {
    let file = SourceFile::parse(&format!("{OPENING}{code}\n}}"), Edition::Edition2024);
    file.errors().is_empty().then(|| file.syntax_node().descendants().find_map(ast::StmtList::cast))?
}

/// The names that the cell's top-level `let` statements bind.
pub fn bound_names(code: &str) -> Vec<String> {
    let lets =
        body(code).into_iter().flat_map(|body| body.syntax().children().filter_map(ast::LetStmt::cast));
    let patterns = lets.filter_map(|statement| statement.pat());
    let bindings =
        patterns.flat_map(|pattern| pattern.syntax().descendants().filter_map(ast::IdentPat::cast));
    bindings.filter_map(|binding| Some(binding.name()?.text().to_string())).collect()
}

/// The code before the cell's last expression, and that expression.
pub fn split_last_expression(code: &str) -> Option<(&str, &str)> {
    let range = body(code)?.tail_expr()?.syntax().text_range();
    let (start, end) = (usize::from(range.start()) - OPENING.len(), usize::from(range.end()) - OPENING.len());
    Some((code.get(..start)?, code.get(start..end)?))
}

/// Jupyter's verdict on a cell: `complete`, `incomplete` or `invalid`.
pub fn completeness(cell: &str) -> &'static str {
    let code = split_commands(cell).1.trim_end();
    let parse = SourceFile::parse(&format!("{OPENING}{code}\n}}"), Edition::Edition2024);
    let errors = parse.errors();
    if errors.is_empty() {
        return "complete";
    }
    let end = OPENING.len() + code.len();
    let mut open = Vec::new();
    for token in parse.syntax_node().descendants_with_tokens().filter_map(|element| element.into_token()) {
        let range = token.text_range();
        if usize::from(range.start()) < OPENING.len() || usize::from(range.start()) >= end {
            continue;
        }
        match token.kind() {
            // A string or comment that swallowed the closing brace.
            _ if usize::from(range.end()) > end + 1 => return "incomplete",
            SyntaxKind::L_PAREN => open.push(SyntaxKind::R_PAREN),
            SyntaxKind::L_BRACK => open.push(SyntaxKind::R_BRACK),
            SyntaxKind::L_CURLY => open.push(SyntaxKind::R_CURLY),
            kind @ (SyntaxKind::R_PAREN | SyntaxKind::R_BRACK | SyntaxKind::R_CURLY)
                if open.pop() != Some(kind) =>
            {
                return "invalid";
            }
            _ => {}
        }
    }
    let only_at_end = errors.iter().all(|error| usize::from(error.range().start()) >= end);
    if only_at_end || !open.is_empty() { "incomplete" } else { "invalid" }
}

/// The expression that ends with the name at byte `cursor`, such as `runs.head(3)?.sort`.
pub fn expression_at(code: &str, cursor: usize) -> &str {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let cursor = if code[..cursor].ends_with('(') { cursor - 1 } else { cursor };
    let end = code[cursor..].find(|c| !is_name(c)).map_or(code.len(), |length| cursor + length);
    let (mut start, mut depth) = (end, 0);
    for (index, c) in code[..end].char_indices().rev() {
        match c {
            ')' | ']' => depth += 1,
            '(' | '[' if depth > 0 => depth -= 1,
            _ if depth > 0 || is_name(c) || ".:?".contains(c) => {}
            _ if c.is_whitespace() && code[start..].trim_start().starts_with('.') => {}
            _ => break,
        }
        start = index;
    }
    code[start..end].trim_start()
}

/// Jupyter counts cursors in characters, and evcxr in bytes.
pub fn byte_offset(code: &str, characters: usize) -> usize {
    code.char_indices().nth(characters).map_or(code.len(), |(offset, _)| offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completeness_follows_the_grammar() {
        for code in ["", "1 + 1", "let x = '}';", ":vars", "fn f() {} // {", ":dep a\nlet b = r#\"(\"#;"] {
            assert_eq!(completeness(code), "complete", "{code}");
        }
        for code in ["fn f() {", "let x = ", "let s = \"open", "f(1,", "/* open", "1 +"] {
            assert_eq!(completeness(code), "incomplete", "{code}");
        }
        for code in ["f(]", "}", "let = 3;"] {
            assert_eq!(completeness(code), "invalid", "{code}");
        }
    }

    #[test]
    fn only_top_level_lets_are_bound() {
        assert_eq!(bound_names("let (a, mut b) = f(); { let c = 1; } let d = |e| e;"), ["a", "b", "d"]);
    }

    #[test]
    fn the_expression_at_the_cursor_includes_its_receiver() {
        let code = "let é = runs.head(3)\n    .sort(";
        assert_eq!(expression_at(code, code.len()), "runs.head(3)\n    .sort");
        assert_eq!(expression_at("f(Table::read)", 11), "Table::read");
    }
}
