//! The kernel through `warpbook-kernel run`. The Jupyter protocol is tested in `tests/jupyter`.

mod course;

use serde_json::{Value, json};
use std::{
    env, fs,
    path::Path,
    process::{Command, Output},
};

const PRELUDE: &str = "use warpbook::prelude::*;";

/// A cell that holds `// fails` is allowed to.
fn write_notebook(path: &Path, cells: &[impl AsRef<str>]) {
    let cell = |code: &str| {
        let tags = if code.contains("// fails") { json!(["raises-exception"]) } else { json!([]) };
        json!({ "cell_type": "code", "source": code, "metadata": { "tags": tags }, "outputs": [], "execution_count": null })
    };
    let cells: Vec<_> = cells.iter().map(|code| cell(code.as_ref())).collect();
    fs::write(
        path,
        json!({ "cells": cells, "metadata": { "kept": true }, "nbformat": 4, "nbformat_minor": 4 })
            .to_string(),
    )
    .unwrap();
}

fn kernel(dir: &Path, args: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_warpbook-kernel")).args(args).current_dir(dir).output().unwrap()
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Each cell's outputs in short: text as it is, `[kind]` for a rich one, `name: value` for an error.
fn outputs(path: &Path) -> Vec<Vec<String>> {
    let notebook: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert_eq!(notebook["metadata"]["kept"], true);
    let text = |lines: &Value| {
        lines.as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect::<String>()
    };
    let short = |output: &Value| match output["output_type"].as_str().unwrap() {
        "stream" => text(&output["text"]),
        "error" => format!("{}: {}", output["ename"].as_str().unwrap(), output["evalue"].as_str().unwrap()),
        _ if output["data"]["image/svg+xml"].is_array() => "[chart]".into(),
        _ if output["data"]["text/html"].is_array() => "[table]".into(),
        _ => text(&output["data"]["text/plain"]),
    };
    let cells = notebook["cells"].as_array().unwrap().iter();
    cells.map(|cell| cell["outputs"].as_array().unwrap().iter().map(short).collect()).collect()
}

fn run(cells: &[impl AsRef<str>]) -> Vec<Vec<String>> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a notebook.ipynb");
    write_notebook(&path, cells);
    let output = kernel(dir.path(), &["run", "a notebook.ipynb"]);
    assert!(output.status.success(), "{}", stderr(&output));
    outputs(&path)
}

/// Runs the cells, each of which must give the outputs beside it.
fn check(cases: &[(&str, &[&str])]) {
    let cells: Vec<_> = cases.iter().map(|(code, _)| code).collect();
    for ((code, expected), outputs) in cases.iter().zip(run(&cells)) {
        assert_eq!(outputs, *expected, "{code}");
    }
}

#[test]
fn two_kernels_at_once_each_query_their_own_frame_twenty_cells_later() {
    std::thread::scope(|scope| {
        for id in [1000, 2000] {
            scope.spawn(move || {
                let columns = "let wide = (0..30).try_fold(Table::default(), |t, i| t.with_column(&format!(\"c{i}\"), [ID + i]))?;";
                let mut cells = vec![format!("{PRELUDE} {} let frame = wide.frame().clone();", columns.replace("ID", &id.to_string()))];
                cells.extend((1..=20).map(|i| format!("println!(\"{{}}\", frame.column(\"c{i}\")?.get(0)?);")));
                cells.push(format!("wide.filter(col(\"c29\").eq(lit({})))?.len()", id + 29));
                let outputs = run(&cells);
                (1..=20).for_each(|i| assert_eq!(outputs[i], [format!("{}\n", id + i)]));
                assert_eq!(outputs[21], ["1"]);
            });
        }
    });
}

#[test]
fn output_keeps_its_order_and_printed_text_stays_text() {
    check(&[
        ("use warpbook::prelude::*; let t = Table::from_csv(\"x,y\\n1,2\")?;", &[]),
        (
            "for i in 0..2 { print!(\"{i}\"); t.show(); t.scatter(\"x\", \"y\").show(); } println!(\"end\"); t",
            &["0", "[table]", "[chart]", "1", "[table]", "[chart]", "end\n", "[table]"],
        ),
        ("print!(\"no newline\");", &["no newline"]),
        ("for _ in 0..2 {}", &[]),
        ("let chart = t.line(\"x\", \"y\"); chart.log_x() // moves", &["[chart]"]),
        ("&t", &["[table]"]),
        ("t.with_column(\"z\", [\"EVCXR_BEGIN_CONTENT text/html\"])?.show(); 1", &["[table]", "1"]),
        ("println!(\"EVCXR_EXECUTION_COMPLETE\"); 2", &["EVCXR_EXECUTION_COMPLETE\n", "2"]),
        (
            "let p = Progress::new(\"x\", 1); std::thread::sleep(std::time::Duration::from_millis(400)); p.advance(1); drop(p);",
            &[],
        ),
        ("display::input(\"Anyone? \")?", &["\"\""]),
        (
            "let map = std::collections::HashMap::from([(1, 2.5)]); let values = map.values().copied().collect::<Vec<_>>(); values",
            &["[2.5]"],
        ),
        (":fmt {:#x}\n255", &["Output format: {:#x}\n", "0xff"]),
        (":clear\nwarpbook::Table::default().len()", &["0x0"]),
    ]);
}

#[test]
fn failures_are_errors_and_earlier_variables_survive() {
    check(&[
        ("use warpbook::prelude::*; let kept = 7; let t = Table::from_csv(\"size\\n1\")?;", &[]),
        ("let wrong: u8 = \"a\"; // fails", &["CompileError: [E0308] mismatched types"]),
        ("println!(\"before\"); if kept == 7 { panic!(\"boom\"); } // fails", &["before\n", "Panic: boom"]),
        (
            "let t = t.select(&[\"sise\"])?; // fails",
            &["Error: there is no column \"sise\"; did you mean \"size\"? (choices: size)"],
        ),
        ("// fails\nt.histogram(\"size\").bins(0)", &["Error: a histogram has from 1 to 1,000 bins"]),
        ("(kept, t.len())", &["(7, 1)"]),
        ("let t = t.head(0);", &[]),
        ("drop(t); assert!(kept == 0, \"moved\"); // fails", &["Panic: moved"]),
        ("t.len() // fails", &["CompileError: [E0425] cannot find value `t` in this scope"]),
        ("struct S(u8); let s = S(1);", &[]),
        ("let s = S(2); s.0", &["2"]),
        (
            "if kept == 7 { std::process::exit(3); } // fails",
            &["Crash: Subprocess terminated with status: exit status: 3"],
        ),
        ("Table::default().len()", &["0"]),
    ]);
}

#[test]
fn dep_adds_a_crate_beside_the_library() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(
        dir.path().join("Cargo.toml"),
        "[package]\nname = \"extra\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"",
    )
    .unwrap();
    fs::write(dir.path().join("lib.rs"), "pub fn answer() -> usize { 42 }").unwrap();
    check(&[
        ("let t = warpbook::Table::from_csv(\"a\\n1\")?;", &[]),
        (
            &format!(":dep extra = {{ path = {:?} }}\nlet sum = extra::answer() + t.len(); sum", dir.path()),
            &["43"],
        ),
    ]);
}

#[test]
fn runs_repeat_exactly_and_neither_a_failure_nor_a_simulation_replaces_a_good_one() {
    let dir = tempfile::tempdir().unwrap();
    let (dir, path) = (dir.path(), dir.path().join("n.ipynb"));
    let table = "let origin = if std::fs::read_to_string(\"mode\")? == \"real\" { Provenance::Measured(\"us\".into()) } else { Provenance::Simulated };
        eprintln!(\"a\"); println!(\"b\"); Table::from_csv(\"x\\n1\")?.with_provenance(origin)";
    write_notebook(&path, &[format!("{PRELUDE} {table}")]);
    fs::write(dir.join("mode"), "real").unwrap();
    assert!(kernel(dir, &["run", "n.ipynb", "--out", "out"]).status.success());
    assert!(outputs(&path)[0].is_empty());
    assert!(kernel(dir, &["run", "n.ipynb"]).status.success());
    let measured = fs::read(&path).unwrap();
    assert_eq!(measured, fs::read(dir.join("out/n.ipynb")).unwrap());

    fs::write(dir.join("mode"), "simulated").unwrap();
    let output = kernel(dir, &["run", "n.ipynb"]);
    assert!(
        output.status.success() && stderr(&output).contains("target/notebooks/n.ipynb"),
        "{}",
        stderr(&output)
    );
    assert!(fs::read_to_string(dir.join("target/notebooks/n.ipynb")).unwrap().contains("SIMULATED"));

    fs::remove_file(dir.join("mode")).unwrap();
    let output = kernel(dir, &["run", "n.ipynb"]);
    assert!(!output.status.success() && stderr(&output).contains("n.ipynb, cell 1: Error"));
    assert_eq!(fs::read(&path).unwrap(), measured);
}

#[test]
fn a_file_that_is_no_notebook_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    for (content, cause) in
        [("{", "not valid JSON"), ("[]", "nbformat 4"), (r#"{"nbformat":4,"cells":[1]}"#, "cell 1")]
    {
        fs::write(dir.path().join("bad.ipynb"), content).unwrap();
        let output = kernel(dir.path(), &["run", "bad.ipynb"]);
        assert!(!output.status.success() && stderr(&output).contains(cause), "{}", stderr(&output));
    }
}

#[test]
fn doctor_names_what_is_missing_and_its_fix() {
    let dir = tempfile::tempdir().unwrap();
    let mut doctor = Command::new(env!("CARGO_BIN_EXE_warpbook-kernel"));
    let output = doctor
        .arg("doctor")
        .env("WARPBOOK_HOME", dir.path())
        .env("JUPYTER_DATA_DIR", dir.path())
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(!output.status.success() && report.contains("ok       rustc"));
    assert!(
        report.contains("MISSING  library build: run `cargo lab`") && report.contains("MISSING  kernelspec")
    );
}

#[test]
fn an_extra_joins_a_running_session_and_shares_its_types() {
    let read = "let kernel = warpbook_cuda::Source::new(\"__global__ void k(int *a) { a[threadIdx.x] = 0; }\").kernel(\"k\")?;";
    let outputs = run(&[
        "use warpbook::prelude::*; let earlier = Table::from_csv(\"array,note\\na,kept\")?;",
        "// fails\nwarpbook_cuda::Source::new(\"\");",
        ":extra cude // fails",
        &format!(":extra cuda\n{read}"),
        "kernel.accesses()?.join(&earlier, &[\"array\"])?.strings(\"note\")?",
    ]);
    assert!(outputs[1][0].starts_with("CompileError"), "{outputs:?}");
    assert!(outputs[2][0].contains("there is no extra \"cude\""), "{outputs:?}");
    assert_eq!(outputs[4], ["[\"kept\"]"]);

    // The same build, reached through a link.
    let dir = tempfile::tempdir().unwrap();
    let home = env::var_os("WARPBOOK_HOME").map_or(dirs::cache_dir().unwrap().join("warpbook"), Into::into);
    std::os::unix::fs::symlink(home, dir.path().join("link")).unwrap();
    write_notebook(&dir.path().join("n.ipynb"), &[format!(":extra cuda\n{read}")]);
    let mut linked = Command::new(env!("CARGO_BIN_EXE_warpbook-kernel"));
    let output =
        linked.args(["run", "n.ipynb"]).current_dir(&dir).env("WARPBOOK_HOME", "link").output().unwrap();
    assert!(output.status.success() && !stderr(&output).contains("building"), "{}", stderr(&output));
}

#[test]
fn uninstall_removes_the_builds_but_not_the_data_or_what_a_link_points_to() {
    let dir = tempfile::tempdir().unwrap();
    let at = |name: &str| dir.path().join(name);
    let uninstall = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warpbook-kernel"));
        command.arg("uninstall").envs([("WARPBOOK_HOME", at("home")), ("JUPYTER_DATA_DIR", at("jupyter"))]);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
        stderr(&output).matches("removed").count()
    };
    for folder in ["home/kernel/library", "home/data", "jupyter/kernels/warpbook", "elsewhere/library"] {
        fs::create_dir_all(at(folder)).unwrap();
    }
    assert_eq!([uninstall(), uninstall()], [2, 0]);
    assert!(at("home/data").exists() && !at("home/kernel").exists());

    std::os::unix::fs::symlink(at("elsewhere"), at("home/kernel")).unwrap();
    assert_eq!(uninstall(), 1);
    assert!(at("elsewhere/library").exists() && !at("home/kernel").is_symlink());
}
