//! `warpbook report`.

use super::{User, stderr};
use std::{collections::BTreeMap, ffi::OsString, fs};
use warpbook::prelude::*;

#[test]
fn a_simulated_report_says_so_and_leaves_a_measured_one_alone() -> Result<()> {
    let user = User::new();
    let (measured, old) = (user.0.path().join("figures/speedup"), "ours,provenance\n1,measured\n");
    fs::create_dir_all(&measured).unwrap();
    fs::write(measured.join("comparison.csv"), old).unwrap();
    let output = user.command("report speedup --out figures").output().unwrap();
    assert!(
        output.status.success()
            && stderr(&output).contains("SIMULATED")
            && stderr(&output).contains("target/report/speedup")
    );
    assert_eq!(fs::read_dir(&measured).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(measured.join("comparison.csv")).unwrap(), old);

    let check = user.command("report speedup --out figures --check").output().unwrap();
    assert!(check.status.success() && stderr(&check).contains("skipped speedup"));

    let aside = user.0.path().join("target/report/speedup");
    let verdicts = Table::read(aside.join("comparison.csv"))?.count(&["verdict"])?;
    assert_eq!(verdicts.render(Format::Csv)?, "verdict,rows\nnot comparable,192\n");
    // The other two are made from the SVG.
    let is_text =
        |file: &fs::DirEntry| !["png", "pdf"].iter().any(|it| file.path().extension().unwrap() == *it);
    for file in fs::read_dir(aside).unwrap().flatten().filter(is_text) {
        assert!(fs::read_to_string(file.path()).unwrap().to_lowercase().contains("simulated"), "{file:?}");
    }
    Ok(())
}

#[test]
fn a_data_set_can_be_exempt_from_being_required() {
    let succeeds = |names| {
        let user = User::new();
        let mut report = user.command("report speedup --out out --require-measured");
        report.env("WARPBOOK_MAY_SIMULATE", names).output().unwrap().status.success()
    };
    assert!(succeeds("gemm-tuning, speedup") && !succeeds("gemm-tuning"));
}

#[test]
fn a_study_with_no_data_and_no_stand_in_is_skipped() {
    let user = User::new();
    let output = user.command("report gemm-model --out figures").output().unwrap();
    assert!(output.status.success() && stderr(&output).contains("warpbook data fetch neusight"));
    assert!(!user.0.path().join("figures").exists());
    assert!(user.error("report gemm-model --out figures --require-measured").contains("cannot be fetched"));
}

#[test]
fn a_report_repeats_exactly_and_check_finds_what_has_changed() {
    let user = User::new();
    let write = |dir: &str, threads: &str| {
        let mut command = user.command(&format!("report speedup --preset column --out {dir}"));
        assert!(command.env("RAYON_NUM_THREADS", threads).output().unwrap().status.success());
        let dir = user.0.path().join(dir);
        let files = fs::read_dir(dir.join("speedup"))
            .unwrap()
            .map(|it| it.unwrap().path())
            .chain([dir.join("index.html")]);
        BTreeMap::from_iter(files.map(|path| (path.file_name().unwrap().to_owned(), fs::read(path).unwrap())))
    };
    let files = write("a", "1");
    assert!(files == write("b", "3"));
    let text = |name: &str| String::from_utf8_lossy(&files[&OsString::from(name)]).into_owned();
    for (name, part) in [
        ("fault_removal.svg", "width=\"326.4\""),
        ("faults.svg", "width=\"672\""),
        ("faults.png", "PNG"),
        ("faults.pdf", "%PDF"),
        ("audit.tex", "tabular"),
        ("table_01.md", "printed"),
        ("manifest.json", "\"sha256\""),
        ("index.html", "not comparable"),
        ("index.html", "src=\"data:image/svg+xml"),
    ] {
        assert!(text(name).contains(part), "{name} lacks {part}");
    }

    user.stdout("report speedup --out a --check");
    user.write("a/speedup/audit.csv", "edited");
    fs::remove_file(user.0.path().join("a/speedup/scores.svg")).unwrap();
    let error = user.error("report speedup --out a --check");
    let listed = Vec::from_iter(error.lines().filter_map(|line| line.strip_prefix("out of date: ")));
    assert_eq!(listed, ["a/speedup/audit.csv", "a/speedup/scores.svg"]);
    assert!(user.error("report speedup --out absent --check").contains("no report to check"));
}
