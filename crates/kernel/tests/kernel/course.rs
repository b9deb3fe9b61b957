//! The course's exercises, and the manual's samples.

use super::*;

const WITH_EXERCISES: [&str; 3] =
    ["00-rust-for-pandas-users.ipynb", "14-exercises.ipynb", "15-assignment.ipynb"];
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn code(cell: &Value) -> String {
    cell["source"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect()
}

/// The code cells up to the last exercise, each with whether it is one.
fn exercises(notebook: &Path) -> Vec<(String, bool)> {
    let notebook = read(notebook);
    let cells = notebook["cells"].as_array().unwrap().iter().filter(|cell| cell["cell_type"] == "code");
    let mut cells =
        Vec::from_iter(cells.map(|cell| (code(cell), cell["metadata"]["tags"] == json!(["exercise"]))));
    cells.truncate(cells.iter().rposition(|cell| cell.1).unwrap() + 1);
    cells
}

/// That the solutions pass is shown by running the notebooks themselves.
#[test]
fn each_blank_in_a_student_copy_fails_with_a_hint() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("class")).unwrap();
    fs::write(dir.path().join("class/01-tour.ipynb"), "mine").unwrap();
    assert!(kernel(dir.path(), &["init", "class", "--student"]).status.success());
    assert_eq!(fs::read(dir.path().join("class/01-tour.ipynb")).unwrap(), b"mine");

    let mut cells = Vec::new();
    for name in WITH_EXERCISES {
        let text = fs::read_to_string(dir.path().join("class").join(name)).unwrap();
        assert!(!text.contains("SOLUTION") && !text.contains("output_type"), "{name}");
        cells.extend(exercises(&dir.path().join("class").join(name)));
    }
    let marked = cells
        .iter()
        .map(|(code, is_exercise)| format!("{code}\n{}", if *is_exercise { "// fails" } else { "" }));
    let outputs = run(&Vec::from_iter(marked));
    let blanks = Vec::from_iter(cells.iter().zip(outputs).filter(|(cell, _)| cell.1));
    assert!(blanks.len() >= 12);
    for ((code, _), outputs) in blanks {
        assert!(outputs.last().is_some_and(|last| last.starts_with("Panic: Hint: ")), "{code}\n{outputs:?}");
    }
}

/// A model's error on fresh timings depends on how busy the machine is, so there the mark is left out.
#[test]
fn the_assignment_runs_on_this_cpu_and_is_solved_on_a_gpus_timings() {
    let cells = exercises(&Path::new(ROOT).join("notebooks").join(WITH_EXERCISES[2]));
    let whole = Vec::from_iter(cells.iter().map(|cell| cell.0.as_str())).join(";\n");
    // It ended a cell, and so was shown.
    let whole = whole.replace("\"The first model\")", "\"The first model\").show()");
    let on = |source: &str| whole.replace("hardware(\"shipped\")", &format!("hardware({source:?})"));
    assert_ne!(on("own"), whole);
    let own =
        on("own").replace("random(60,", "random(12,").replace("assert!(errors[2] < 0.8 *", "assert!(0.0 <");
    let gpu = std::env::var_os("WARPBOOK_MIRROR").map(|_| on("gpu"));
    for mut outputs in run(&Vec::from_iter([own].into_iter().chain(gpu))) {
        outputs.retain(|output| !output.starts_with("note: "));
        // The first model's scores and residuals, and the solution's parameters and scores.
        assert_eq!(outputs, ["[table]", "[chart]", "[table]", "[table]"]);
    }
}

#[test]
fn every_sample_in_the_manual_runs() {
    // What the samples take for granted.
    let given = format!(
        r#"{PRELUDE}
        std::fs::copy("{ROOT}/tests/fixtures/tuning.yaml", "hgemm.yaml")?;
        datasets::cpu_sweep_repeat()?.take(&[0, 1, 2])?.table()?.save("benchmark.csv")?;
        let text = String::from("__global__ void product(float *a) {{ a[blockIdx.x * blockDim.x + threadIdx.x] = TILE; }}");
        let rows: String = (1..60).map(|n| format!("\nd{{}},k{{}},{{n}}e6,{{n}}", n % 3, n % 5)).collect();
        let runs = Table::from_csv(&format!("device,kernel,bytes,time_ms{{rows}}"))?;"#
    );
    let mut pages =
        Vec::from_iter(fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|it| it.unwrap().path()));
    pages.sort();
    let mut cells = vec![given];
    for page in pages.into_iter().chain([Path::new(ROOT).join("README.md")]) {
        let text = fs::read_to_string(page).unwrap();
        cells.extend(text.split("```").filter_map(|block| block.strip_prefix("rust\n")).map(String::from));
    }
    assert!(cells.len() > 6);
    assert!(run(&cells).pop().unwrap().ends_with(&["[table]".into(), "[chart]".into()]));
}
