//! Compile errors, shown against the cell's own lines.

use super::output::Failure;
use evcxr::CompilationError;

pub fn describe(errors: &[CompilationError], cell: &str) -> Failure {
    let headline = |error: &CompilationError| match error.code() {
        Some(code) => format!("[{code}] {}", error.message()),
        None => error.message(),
    };
    let mut failure = Failure::new("CompileError", errors.first().map(headline).unwrap_or_default());
    for (index, error) in errors.iter().enumerate() {
        if index > 0 {
            failure.details.push(format!("\nerror: {}", headline(error)));
        }
        for message in error.spanned_messages() {
            let Some(span) = &message.span else { continue };
            let number = span.start_line;
            let Some(line) = cell.lines().nth(number.saturating_sub(1)) else { continue };
            let end =
                if span.end_line == span.start_line { span.end_column } else { line.chars().count() + 1 };
            let indent = " ".repeat(span.start_column.saturating_sub(1));
            let carets = "^".repeat(end.saturating_sub(span.start_column).max(1));
            failure.details.push(format!("{number:>3} | {line}"));
            failure.details.push(format!("    | {indent}{carets} {}", message.label));
        }
        let hints = error.help().into_iter().chain(error.evcxr_extra_hint().map(str::to_owned));
        failure.details.extend(hints.map(|hint| format!("help: {hint}")));
    }
    failure
}
