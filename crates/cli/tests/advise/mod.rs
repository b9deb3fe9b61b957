//! `warpbook advise`.

use super::{User, stderr};
use std::{fs, os::unix::fs::PermissionsExt};
use warpbook::prelude::*;

const SOURCE: &str = "#ifndef BLOCK\n#define BLOCK 64\n#endif
__global__ void scale(float *a, int n) { int i = blockIdx.x * BLOCK + threadIdx.x; if (i < n) a[i] *= 2; }
__global__ void local(float *a) { a[threadIdx.x] = blockDim.x; }";
const LOG: &str = "ptxas info    : Compiling entry function '_Z5scalePfi' for 'sm_89'
ptxas info    : Used 200 registers, 364 bytes cmem[0]\n";

fn user() -> User {
    let user = User::new();
    user.write("k.cu", SOURCE);
    user
}

fn table(user: &User, args: &str) -> Table {
    Table::from_csv(&user.stdout(&format!("advise k.cu --device 4070 --format csv{args}"))).unwrap()
}

#[test]
fn each_kernel_and_size_gets_a_row() {
    let (user, start) = (user(), "kernel,n,block_x,block_y,block_z,grid_x,grid_y,grid_z");
    let all = table(&user, "");
    assert!(all.columns().join(",").starts_with(start));
    assert_eq!(all.strings("status").unwrap(), [["advised"; 6], ["no advice"; 6]].concat());

    let one = table(&user, " --kernel scale --n 1000000 --heat-map map.svg");
    let (block, grid) = (one.numbers("block_x").unwrap()[0], one.numbers("grid_x").unwrap()[0]);
    assert_eq!(
        (grid, one.strings("flags").unwrap()),
        ((1e6 / block).ceil(), vec![format!("-DBLOCK={block}")])
    );
    assert!(fs::read_to_string(user.0.path().join("map.svg")).unwrap().contains("scale on RTX 4070"));
    assert!(user.stdout("advise . --device 4070").contains("Compile with: -DBLOCK="));
    assert!(user.stdout("advise k.cu --show features --format csv").contains("k.cu,scale,n threads"));
}

#[test]
fn the_source_is_read_as_for_the_named_device() {
    let user = User::new();
    let kernel = |name| format!("__global__ void {name}(int *a) {{ a[threadIdx.x] = 0; }}");
    user.write(
        "k.cu",
        &format!("#if __HIP_PLATFORM_AMD__\n{}\n#else\n{}\n#endif", kernel("amd"), kernel("nvidia")),
    );
    for show in ["", " --show features", " --show counts"] {
        for (device, expected) in [("mi210", "amd"), ("4070", "nvidia")] {
            let text = user.stdout(&format!("advise k.cu --device {device} --no-nvcc --format csv{show}"));
            assert_eq!(Table::from_csv(&text).unwrap().strings("kernel").unwrap()[0], expected, "{show}");
        }
    }
}

#[test]
fn registers_come_from_a_log_or_from_nvcc() {
    let user = user();
    let widest = |text: &str| {
        Table::from_csv(text).unwrap().numbers("block_x").unwrap().into_iter().fold(0.0, f64::max)
    };
    let args = "advise k.cu --device 4070 --format csv --show candidates";
    user.write("build.log", LOG);
    assert_eq!(widest(&user.stdout(args)), 1024.0);
    assert_eq!(widest(&user.stdout(&format!("{args} --ptxas build.log"))), 256.0);
    assert!(user.error(&format!("{args} --ptxas runs.csv")).contains("no register counts"));

    // A stand-in that answers only for the right architecture.
    user.write(
        "nvcc",
        "#!/bin/sh\ncase \"$*\" in *sm_89*) /bin/cat build.log >&2 ;; *) echo 'fatal: no' ; exit 1 ;; esac\n",
    );
    fs::set_permissions(user.0.path().join("nvcc"), fs::Permissions::from_mode(0o755)).unwrap();
    let with_nvcc = |args: &str| user.command(args).env("PATH", user.0.path()).output().unwrap();
    assert_eq!(widest(&String::from_utf8_lossy(&with_nvcc(args).stdout)), 256.0);
    assert!(stderr(&with_nvcc("advise k.cu --device h200")).contains("nvcc failed: fatal: no"));
    assert!(stderr(&with_nvcc("advise k.cu --device 4070 -DA=$b")).contains("cannot be passed safely"));
}

#[test]
fn a_model_trained_on_a_users_timings_follows_them() {
    let user = user();
    let row = |(n, x): (u32, u32)| format!("scale,rtx 4070,{n},{x},{}\n", if x == 128 { 1 } else { 2 });
    let rows = (1..=40).flat_map(|step| [32, 64, 128, 256, 512, 1024].map(|x| (4096 * step, x))).map(row);
    user.write("times.csv", &("kernel,device,n,block_x,time_ms\n".to_owned() + &rows.collect::<String>()));
    user.stdout("advise train times.csv --source k.cu --alone --out mine.json");
    assert_eq!(
        table(&user, " --kernel scale --n 50000 --model mine.json").numbers("block_x").unwrap(),
        [128.0]
    );
    assert!(
        user.error("advise train times.csv --alone --out mine.json")
            .contains("line 2: there is no source for kernel")
    );
    assert!(user.error("advise train times.csv --out times.csv").contains("would overwrite"));
}

#[test]
fn mistakes_are_named() {
    let user = user();
    user.write("bad.cu", "__global__ void k(float *a) {\n a[0] = = 1; }");
    for (args, expected) in [
        ("bad.cu --device 4070", "bad.cu, line 2: syntax error"),
        ("runs.csv --device 4070", "runs.csv: it defines no __global__ function"),
        ("k.cu", "add --device"),
        ("k.cu --device 4070 --kernel scal", "did you mean \"scale\""),
        ("k.cu --device 4070 --heat-map a.svg", "add --kernel"),
        ("k.cu --device 4070 -I nowhere", "names no folder"),
        ("k.cu --device 4070 --n 0", "out of range"),
    ] {
        let error = user.error(&format!("advise {args}"));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_studys_models_train_advise_and_stand_side_by_side() {
    let user = user();
    let row = |(n, x): (u32, u32)| format!("scale,rtx 4070,{n},{x},{}\n", if x == 128 { 1 } else { 4 });
    let rows = (1..=40).flat_map(|step| [32, 64, 128, 256].map(|x| (4096 * step, x))).map(row);
    user.write("times.csv", &("kernel,device,n,block_x,time_ms\n".to_owned() + &rows.collect::<String>()));
    let (train, tiny) =
        ("advise train times.csv --source k.cu --alone --method", "/../neural/tests/fixtures/llama");
    std::os::unix::fs::symlink(env!("CARGO_MANIFEST_DIR").to_owned() + tiny, user.0.path().join("tiny"))
        .unwrap();
    user.stdout(&format!("{train} forest --out forest.json"));
    user.stdout(&format!("{train} ensemble --small --out net.onnx --curve curve.csv"));
    user.stdout(&format!("{train} language-model --base tiny --rows 8 --epochs 1 --out tuned"));
    assert!(fs::read_to_string(user.0.path().join("curve.csv")).unwrap().starts_with("network,round,"));

    let models =
        " --kernel scale --n 50000 --model warpbook --model forest.json --model net.onnx --model tuned";
    let all = table(&user, models);
    assert_eq!(all.strings("model").unwrap(), ["warpbook", "forest.json", "net.onnx", "tuned"]);
    assert_eq!(all.numbers("block_x").unwrap()[1..3], [128.0, 128.0]);
    assert!(all.strings("reason").unwrap()[3].contains("this is no choice"));
    let wide = user.command(&format!("advise k.cu --device 4070{models}")).output().unwrap();
    assert!(String::from_utf8_lossy(&wide.stdout).lines().next().unwrap().ends_with("net.onnx  tuned"));
    assert!(stderr(&wide).contains("answers are not numbers"));

    assert!(user.error(&format!("{train} ensemble --out net.json")).contains("end the name in .onnx"));
    assert!(user.error(&format!("{train} forest --epochs 2 --out f.json")).contains("need --method"));
    assert!(user.error(&format!("{train} language-model --out .")).contains("choose a new folder"));
    assert!(user.error(&format!("{train} language-model --out new")).contains("the network is off"));
    user.stdout("fit runs.csv --target time --out other.json");
    assert!(
        user.error("advise k.cu --device 4070 --model other.json").contains("other.json: there is no column")
    );
}

#[test]
fn a_pretrained_model_is_fetched_once_by_name() {
    use std::io::{BufRead, BufReader, Write};
    let (user, hub) = (user(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("http://{}", hub.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in hub.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|it| !it.is_empty())
                .collect();
            let (model, file) = head[0].split(' ').nth(1).unwrap().split_once("/resolve/main/").unwrap();
            let body =
                fs::read(format!("{}/../neural/tests/fixtures/llama/{file}", env!("CARGO_MANIFEST_DIR")));
            let is_allowed = head.iter().any(|line| line.ends_with("Bearer key"));
            let (status, body) =
                body.map_or((404, Vec::new()), |body| (if is_allowed { 200 } else { 401 }, body));
            let promised = body.len() + usize::from(model == "/us/cut");
            write!(stream, "HTTP/1.1 {status} -\r\nContent-Length: {promised}\r\nConnection: close\r\n\r\n")
                .unwrap();
            let _ = stream.write_all(&body);
        }
    });
    user.write("times.csv", "kernel,device,n,block_x,time_ms\nscale,rtx 4070,64,32,1\n");
    let train = "advise train times.csv --source k.cu --alone --method language-model --out tuned --base";
    let online = |model: &str, token: &str| {
        let mut command = user.command(&format!("{train} {model}"));
        stderr(
            &command
                .env_remove("WARPBOOK_OFFLINE")
                .env("HF_ENDPOINT", &address)
                .env("HF_TOKEN", token)
                .output()
                .unwrap(),
        )
    };
    assert!(online("us/tiny", "").contains("401; download the model elsewhere"));
    assert!(
        online("us/cut", "key").contains("error: ")
            && !user.0.path().join("cache/hub/us/cut/config.json").exists()
    );
    assert_eq!(online("us/tiny", "key"), "wrote tuned\n");
    user.stdout(&format!("{train} us/tiny"));

    // A student reads a class's copy, and makes none.
    fs::rename(user.0.path().join("cache"), user.0.path().join("class")).unwrap();
    assert!(user.error(&format!("{train} us/tiny")).contains("the network is off"));
    let student = user.command(&format!("{train} us/tiny")).env("WARPBOOK_SHARED", "class").output().unwrap();
    assert_eq!(stderr(&student), "wrote tuned\n");
    assert!(!user.0.path().join("cache/hub").exists());
}

#[test]
fn the_features_stored_with_our_timings_are_those_that_the_source_gives() {
    let user = User::new();
    user.write("common.cuh", include_str!("../../../../benchmarks/blocks/common.cuh"));
    user.write("training.cu", include_str!("../../../../benchmarks/blocks/training.cu"));
    user.write("unseen.cu", include_str!("../../../../benchmarks/blocks/unseen.cu"));
    let found = user.stdout("advise training.cu unseen.cu --show features --format csv");
    assert_eq!(found, include_str!("../../../../data/h100/features.csv"), "see data/h100/README.md");
}
