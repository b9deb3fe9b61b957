//! The examples in `--help`. They are lines of the manual, all of which the tests run.

use clap::Command;

const MANUAL: [&str; 12] = [
    include_str!("../../../docs/advice.md"),
    include_str!("../../../docs/audit.md"),
    include_str!("../../../docs/commands.md"),
    include_str!("../../../docs/devices.md"),
    include_str!("../../../docs/gemm-model.md"),
    include_str!("../../../docs/hardware-models.md"),
    include_str!("../../../docs/import.md"),
    include_str!("../../../docs/install.md"),
    include_str!("../../../docs/measure.md"),
    include_str!("../../../docs/ranking.md"),
    include_str!("../../../docs/reports.md"),
    include_str!("../../../docs/transfer.md"),
];
const MOST: usize = 4;

/// Gives `command` and each of its subcommands the manual's examples of it.
pub fn add(command: Command) -> Command {
    let lines = MANUAL.iter().flat_map(|page| page.lines());
    let whole = lines.filter(|line| line.starts_with("warpbook ") && !line.ends_with('\\'));
    below("warpbook ", &Vec::from_iter(whole), command)
        .after_help("`warpbook COMMAND --help` has a command's options, with examples.")
}

fn below(start: &str, lines: &[&str], command: Command) -> Command {
    command.mut_subcommands(|subcommand| {
        let start = format!("{start}{} ", subcommand.get_name());
        let own = lines.iter().filter(|line| format!("{line} ").starts_with(&start));
        let examples: String = own.take(MOST).map(|line| format!("\n  {line}")).collect();
        let subcommand = below(&start, lines, subcommand);
        if examples.is_empty() { subcommand } else { subcommand.after_help(format!("Examples:{examples}")) }
    })
}
