//! Every command in the README and the manual. The kernel's tests run the samples in Rust.

mod files;

use crate::{User, stderr};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

/// Text in a command, and what makes it quick or lets it run with no GPU.
const SHRUNK: [(&str, &str); 6] = [
    ("=/opt/warpbook warpbook data fetch", "=shared warpbook data fetch speedup"),
    ("--problems 100", "--problems 6"),
    ("cpu-ceilings", "cpu-ceilings --seconds 0.1"),
    ("measure gpu-gemm", "measure gpu-gemm --dry-run"),
    ("--method ensemble", "times.csv --source src --alone --epochs 1 --method ensemble"),
    (
        "--method language-model",
        "times.csv --source src --alone --epochs 1 --base llama --rows 4 --method language-model",
    ),
];
/// These fail without the public data.
const NEED_DATA: [&str; 3] = ["data fetch", "advise train --out", "--out mine.json"];
/// Commands that build, install or take minutes, by their start: the file that runs each, and how it does.
const ELSEWHERE: [(&str, &str, &str); 14] = [
    ("cargo lab", "tests/jupyter/test_browser.py", "\"lab\""),
    ("cargo test", ".ci/run", "cargo test"),
    ("cargo kernel run", ".ci/run", "cargo kernel run"),
    ("cargo run -- report", ".ci/run", "report --out figures --check"),
    ("cargo build --bin warpbook && cargo run --example advise_speed", ".ci/run", "examples/advise_speed"),
    ("cargo run --example fuzz", ".ci/run", "examples/fuzz"),
    ("cargo install", "scripts/check-install", "cargo install --locked --git"),
    ("scripts/package", "scripts/check-install", "scripts/package"),
    ("tar ", "scripts/check-install", "tar -x"),
    ("scripts/benchmark", ".ci/run", "scripts/benchmark"),
    ("warpbook lab", "tests/jupyter/test_browser.py", "\"lab\""),
    ("warpbook-kernel share", "tests/jupyter/test_class.py", "\"share\""),
    ("warpbook-kernel install", ".ci/run", "kernel install"),
    ("jupyter nbconvert", "tests/jupyter/test_protocol.py", "\"nbconvert\""),
];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut pages = Vec::from_iter(docs.chain([root().join("README.md")]));
    pages.retain(|path| path.extension().unwrap() == "md");
    pages.sort();
    pages.into_iter().map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn every_command_in_a_block_runs() {
    let (user, mirror) =
        (files::user(), env::var_os("WARPBOOK_MIRROR").map(|it| std::path::absolute(it).unwrap()));
    let bin = Path::new(env!("CARGO_BIN_EXE_warpbook")).parent().unwrap();
    let path = format!("{}:{}:/usr/bin:/bin", user.0.path().join("bin").display(), bin.display());
    let mut ran = 0;
    for (page, text) in pages() {
        let script = blocks(&text, "sh").concat().replace("\\\n", "");
        for line in script.lines().filter(|line| !line.starts_with('#')) {
            if let Some((_, file, how)) = ELSEWHERE.iter().find(|it| line.starts_with(it.0)) {
                assert!(fs::read_to_string(root().join(file)).unwrap().contains(how), "nothing runs {line}");
                continue;
            }
            assert!(!line.starts_with("cargo"), "{}: nothing runs {line}", page.display());
            if mirror.is_none() && NEED_DATA.iter().any(|part| line.contains(part)) {
                eprintln!("skipped for want of WARPBOOK_MIRROR: {line}");
                continue;
            }
            let line = SHRUNK.iter().fold(line.to_owned(), |line, (from, to)| line.replace(from, to));
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", &line]).current_dir(&user.0).env_clear().env("PATH", &path);
            shell.envs([("WARPBOOK_HOME", "cache"), ("WARPBOOK_OFFLINE", "1"), ("SLURM_ARRAY_TASK_ID", "1")]);
            let output = shell.envs(mirror.iter().map(|it| ("WARPBOOK_MIRROR", it))).output().unwrap();
            assert!(output.status.success(), "{}: {line}\n{}", page.display(), stderr(&output));
            ran += 1;
        }
    }
    assert!(ran > 40, "only {ran} commands were found");
}

/// Those in running text often have placeholders, so they are only parsed.
#[test]
fn every_command_in_the_text_has_the_subcommands_and_options_that_it_names() {
    let user = User::new();
    for (page, text) in pages() {
        let prose: String = text.split("```").step_by(2).collect();
        for span in prose.split('`').skip(1).step_by(2) {
            let Some(rest) = span.strip_prefix("warpbook ").or(span.strip_prefix("cargo run -- ")) else {
                continue;
            };
            let mut command = String::new();
            let mut help = user.stdout("--help");
            for word in rest.split_whitespace().map(|word| word.trim_matches(['[', ']'])) {
                if help.contains(&format!("\n  {word} ")) && !word.starts_with('-') {
                    command += &format!("{word} ");
                    help = user.stdout(&format!("{command}--help"));
                } else if word.starts_with("--") || command.is_empty() && word.starts_with(char::is_lowercase)
                {
                    assert!(help.contains(word), "{}: `{span}` has an unknown {word}", page.display());
                }
            }
        }
    }
}

#[test]
fn every_link_leads_somewhere() {
    for (page, text) in pages() {
        let prose: String = text.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            let slug = |line: &str| {
                let words = line.strip_prefix('#')?.trim_start_matches(['#', ' ']).to_lowercase();
                Some(words.replace(' ', "-").replace(|it: char| !it.is_alphanumeric() && it != '-', ""))
            };
            let has_anchor =
                || fs::read_to_string(&target).unwrap().lines().filter_map(slug).any(|it| it == anchor);
            assert!(anchor.is_empty() || has_anchor(), "{}: {link}", page.display());
        }
    }
}

#[test]
fn each_command_has_an_example_in_its_help() {
    let user = User::new();
    let help = user.stdout("--help");
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    for name in listed.filter_map(|line| line.split_whitespace().next()) {
        // The first two are the kernel's.
        if !["lab", "init", "help"].contains(&name) {
            assert!(
                user.stdout(&format!("{name} --help")).contains(&format!("Examples:\n  warpbook {name}")),
                "{name}"
            );
        }
    }
    assert!(user.stdout("completions bash").contains("cpu-gemm"));
}
