//! The `warpbook` command, as a user runs it.

mod advise;
#[cfg(unix)]
mod manual;
mod measure;
mod report;

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::{Command, Output},
};
use tempfile::TempDir;
use warpbook::prelude::*;

/// A user with an empty cache, no mirror and no network.
struct User(TempDir);

impl User {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let row = |n: u32| format!("{n},{},{}\n", ["a", "b", "c"][n as usize % 3], 2 * n + n % 3);
        fs::write(
            dir.path().join("runs.csv"),
            "n,card,time\n".to_owned() + &(0..60).map(row).collect::<String>(),
        )
        .unwrap();
        Self(dir)
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warpbook"));
        command.args(args.split(' ')).current_dir(self.0.path()).env_clear();
        command.env("WARPBOOK_HOME", "cache").env("WARPBOOK_OFFLINE", "1");
        command
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn stdout(&self, args: &str) -> String {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    fn error(&self, args: &str) -> String {
        let output = self.command(args).output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
        stderr(&output)
    }
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn fit_prints_scores_and_importances_and_saves_the_model() -> Result<()> {
    let user = User::new();
    let text = user.stdout("fit runs.csv --target time --model linear --out model.json");
    assert!(text.contains("baseline") && text.contains("card_b"), "{text}");
    let prediction =
        Fit::load(user.0.path().join("model.json"))?.predict(&Table::from_csv("n,card\n100,c")?)?;
    assert!((prediction[0] - 202.0).abs() < 1e-9);

    let grouped = Table::from_csv(&user.stdout("fit runs.csv --target time --group card --format csv"))?;
    let forest = grouped.pivot(&["model"], "quantity", "value")?;
    assert_eq!(forest.numbers("rows")?, [60.0, 60.0]);
    assert!(forest.numbers("r2")?[0] > 0.99 && forest.numbers("importance:n")?[0] > 0.999);
    Ok(())
}

#[test]
fn fit_is_the_same_at_any_thread_count() {
    let user = User::new();
    let on = |threads| {
        let mut fit = user.command("fit runs.csv --target time --format json");
        fit.env("RAYON_NUM_THREADS", threads).env("POLARS_MAX_THREADS", threads).output().unwrap().stdout
    };
    assert!(on("1").starts_with(b"["));
    assert_eq!(on("1"), on("7"));
}

#[test]
fn bad_input_names_the_file_the_cause_and_the_fix() {
    let user = User::new();
    assert!(
        user.error("fit runs.csv --target tiem")
            .contains("runs.csv: there is no column \"tiem\"; did you mean \"time\"")
    );
    assert!(user.error("fit runs.csv --target time --out runs.csv").contains("would overwrite"));
    assert!(user.error("data fetch speedpu").contains("did you mean \"speedup\""));
    assert!(user.error("data fetch speedup").contains("WARPBOOK_MIRROR"));
    let all = user.error("data fetch");
    assert!(all.contains("fetch speedup") && all.contains("fetch gemm-tuning"), "{all}");
    assert!(
        user.error("report speedup --out out --require-measured").contains("warpbook data fetch speedup")
    );
    assert!(user.stdout("data list --format json").contains("\"cached\": false"));
}

#[test]
fn downloads_go_through_the_proxy() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let mirror = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let user = User::new();
    let mut fetch = user.command("data fetch speedup");
    fetch
        .env("WARPBOOK_MIRROR", format!("http://{mirror}"))
        .env("HTTP_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
    let (log, requests) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in proxy.incoming().flatten() {
            let _ = log.send(BufReader::new(&stream).lines().next());
            let _ = stream.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
        }
    });
    assert!(!fetch.output().unwrap().status.success());
    assert!(requests.try_recv().unwrap().unwrap().unwrap().contains(&mirror.to_string()));
}

#[test]
fn occupancy_matches_nvidias_calculator_in_every_column_of_6000_cases() {
    let (user, golden) = (User::new(), include_str!("../../../tests/fixtures/occupancy_golden.csv"));
    let inputs = golden.lines().map(|line| line.split(',').take(5).collect::<Vec<_>>().join(",") + "\n");
    user.write("launches.csv", &inputs.collect::<String>());
    let ours = user.stdout("occupancy --batch launches.csv --format csv");
    assert_eq!(ours.lines().count(), 6001);
    ours.lines().zip(golden.lines()).for_each(|(ours, theirs)| assert_eq!(ours, theirs));

    let single = user.stdout("occupancy --device t4 --threads 256 --registers 128 --blocks 100 --format csv");
    assert_eq!(single.lines().nth(1), Some("T4,256,2,16,50.0,registers,512,2,25.0"));
    assert!(user.stdout("occupancy --cc gfx942 --threads 2048").contains("over the limit of 1024"));
    assert!(user.error("occupancy --device t4 --threads 0").contains("at least one thread"));
}

#[test]
fn a_roofline_is_printed_and_drawn() {
    let user = User::new();
    user.write("kernels.csv", "kernel,flops,bytes,time_ms\ncopy,1e8,8e8,5");
    let table = user.stdout("roofline kernels.csv --device t4 --out roof.svg --format csv");
    assert!(table.ends_with("DRAM,catalogue,2.5,50.0\n"), "{table}");
    assert!(fs::read_to_string(user.0.path().join("roof.svg")).unwrap().contains("copy 50%"));
    assert!(user.stdout("roofline kernels.csv --device t4 --set bandwidth_gb_per_s=640").contains("25.000"));

    let metrics = String::from_iter((0..300).map(|at| format!(",metric{at}")));
    user.write(
        "wide.csv",
        &format!("kernel,flops,bytes,time_ms{metrics}\ncopy,1e8,8e8,5{}", ",1".repeat(300)),
    );
    let text = user.stdout("roofline wide.csv --device t4");
    assert!(text.contains("roof_pct") && text.contains("copy") && !text.contains("metric"), "{text}");
    assert!(user.stdout("roofline wide.csv --device t4 --format csv").contains("metric299"));
    user.write("none.csv", "kernel,bytes,time_ms,L2 Compression Ratio (%)\ncopy,8e8,5,1");
    let error = user.error("roofline none.csv --device t4");
    assert!(error.contains("no column \"flops\"") && !error.contains("did you mean"), "{error}");
}

#[test]
fn gemm_fit_then_predict_needs_no_data() -> Result<()> {
    let user = User::new();
    let row = |n: u32| format!("{0},{0},{0},{1}\n", 256 * n, 0.004 + f64::from(256 * n).powi(3) / 4e9);
    user.write("timings.csv", &("M,N,K,time_ms\n".to_owned() + &(1..=16).map(row).collect::<String>()));
    user.write("card.toml", "name = 'mine'\nlike = 'v100 pcie'");
    let error = |args: &str| {
        let table =
            Table::from_csv(&user.stdout(&format!("gemm predict --batch timings.csv --format csv {args}")))?;
        assert_eq!(table.columns()[4..], ["predicted_ms", "bottleneck"]);
        let errors =
            table.derive("error", (col("predicted_ms") / col("time_ms") - lit(1)).abs())?.numbers("error")?;
        Ok::<_, Error>(errors.iter().sum::<f64>() / 16.0)
    };
    assert!(user.stdout("gemm fit timings.csv --device card.toml --out mine.json").contains("launch_us"));
    assert!(error("--device card.toml --model mine.json")? < 0.1 && error("--device card.toml")? > 0.2);
    assert!(
        user.stdout("gemm predict 4096 4096 4096 --device h200 --dtype bf16").contains("the bottleneck is")
    );
    assert!(user.error("gemm fit timings.csv --device t4 --out timings.csv").contains("would overwrite"));

    for size in ["0", "-4", "2.5", "1e30", "99999999999999999999", "many"] {
        user.write("bad.csv", &format!("m,n,k\n\n8,8,8\n8,{size},8\n"));
        let message = user.error("gemm predict --device t4 --batch bad.csv");
        assert!(message.contains("bad.csv, line 4, column \"n\""), "{message}");
    }
    Ok(())
}

#[test]
fn fit_takes_every_learner() {
    let user = User::new();
    for model in ["ridge", "lasso", "svr", "knn", "boost", "best", "best --group card", "forest --log-target"]
    {
        fs::write(
            user.0.path().join("t.csv"),
            fs::read_to_string(user.0.path().join("runs.csv")).unwrap().replace("0,a,0\n", ""),
        )
        .unwrap();
        let printed = user.stdout(&format!(
            "fit t.csv --target time --features n --model {model} --out m.json --format csv"
        ));
        let table = Table::from_csv(&printed).unwrap();
        let value = |quantity: &str| {
            table.filter(col("quantity").eq(lit(quantity))).unwrap().numbers("value").unwrap()[0]
        };
        assert!(value("r2") > 0.95 && value("importance:n") > 0.5, "{printed}");
        assert!(Fit::load(user.0.path().join("m.json")).is_ok());
    }
    assert!(user.error("fit runs.csv --target time --log-target").contains("0 is not above zero"));
}

#[test]
fn transfer_and_speedup_work_with_no_data() {
    let user = User::new();
    let write = |name: &str, text: &str| fs::write(user.0.path().join(name), text).unwrap();
    let table = |args: &str| Table::from_csv(&user.stdout(&format!("{args} --format csv"))).unwrap();
    write("k.csv", "kernel;time_ms;bytes\ncopy;0,39;200000000\n");
    let there = table("transfer k.csv --from 2080ti --to titanx");
    assert_eq!(there.columns()[3..], ["predicted_ms", "low_ms", "high_ms", "bottleneck", "warning"]);
    assert!((0.65..0.9).contains(&there.numbers("predicted_ms").unwrap()[0]));
    write("p.csv", "m,n,k,time_ms\n4096,4096,4096,40\n");
    assert!(table("transfer p.csv --from t4 --to titanv").numbers("high_ms").unwrap()[0] < 40.0);
    write("bad.csv", "time_ms,bytes\n1,2\n\nfast,3\n");
    assert!(
        user.error("transfer bad.csv --from t4 --to titanv").contains("bad.csv, line 4, column \"time_ms\"")
    );
    assert!(table("speedup reduction --size 1000000 --device titanv").numbers("low").unwrap()[0] > 10.0);
}

#[test]
fn a_ranker_is_scored_trained_and_prunes_a_search() -> Result<()> {
    let user = User::new();
    let sweep = study::gemm_tuning::Simulation::default().sweep(&[576, 1024, 4288])?;
    sweep.table()?.with_provenance(Provenance::Unstated).save(user.0.path().join("sweep.csv"))?;
    let scores = Table::from_csv(&user.stdout("rank eval sweep.csv --device mi210 --format csv"))?;
    assert_eq!(scores.columns()[..3], ["method", "top1_pct", "regret1_pct"]);
    assert_eq!(scores.strings("method")?, ["warpbook", "raw-boost", "training-free", "constant", "random"]);
    user.stdout("rank train sweep.csv --device mi210 --out ranker.json");

    let (small, large) = (
        "          - [16, 16, 16, 1, 1, 1, 1, 2, 2]\n",
        "          - [32, 32, 8, 1, 1, 2, 2, 2, 2] # Stays.\n",
    );
    let tuning = format!(
        "BenchmarkProblems:\n  - - {{OperationType: GEMM, DataType: h, Batched: True}}\n    - ForkParameters:\n        \
         - MatrixInstruction:\n{small}{large}      BenchmarkFinalParameters:\n        - ProblemSizes:\n          \
         - Exact: [4288, 4288, 1, 4096]\n"
    );
    user.write("tuning.yaml", &tuning);
    for model in ["", " --model ranker.json"] {
        let dir = format!("pruned{}", model.len());
        user.stdout(&format!("rank prune tuning.yaml --device mi210 --top-k 1 --out {dir}{model}"));
        let pruned =
            fs::read_to_string(user.0.path().join(dir).join("m4288_n4288_b1_k4096_top1.yaml")).unwrap();
        assert_eq!(pruned, tuning.replace(small, ""));
    }
    Ok(())
}

#[test]
fn a_foreign_table_is_imported_audited_and_fitted() {
    let user = User::new();
    let row = |n: u32| format!("mm;A;{};{};{},5\n", 100 * n, if n == 7 { 64 } else { 16 }, 10 * n.pow(3));
    user.write(
        "odd.csv",
        &("Kernel Name;GPU;N;Threads;Time (us)\n".to_owned() + &(1..21).map(row).collect::<String>()),
    );
    assert!(
        user.stdout("import odd.csv --format csv")
            .starts_with("kernel,time_ms,GPU,N,Threads\nmm,0.0105,A,100,16\n")
    );
    assert_eq!(user.stdout("audit odd.csv --device t4"), "No faults were found.\n");
    let found =
        user.stdout("audit odd.csv --device A=t4 --declare mm:block_y=threads --out clean.csv --format csv");
    assert!(found.contains("illegal launch,mm,T4,1,7,"), "{found}");
    assert_eq!(Table::read(user.0.path().join("clean.csv")).unwrap().len(), 19);
    assert!(user.error("audit odd.csv --device B=t4").contains("no row has the device label"));
    assert!(user.error("import odd.csv --out odd.csv").contains("overwrite"));
    for target in ["time_ms", "time_us"] {
        assert!(user.stdout(&format!("fit odd.csv --target {target} --features n")).contains("baseline"));
    }
    assert!(
        user.stdout("roofline odd.csv --device t4 --declare flops=2*n^3 --declare bytes=12*n^2")
            .contains("roof_pct")
    );
}
