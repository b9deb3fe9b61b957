//! The store against a server on loopback.

use super::*;
use crate::{
    Provenance,
    data::{
        datasets,
        registry::{self, Checksum, git_blob, sha256},
    },
};
use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc,
    thread,
};

const CONTENT: &str = "n,time\n1,2\n";
const GOOD: &str = "HTTP/1.1 200 OK\r\nContent-Length: 11\r\nConnection: close\r\n\r\nn,time\n1,2\n";
const CUT_OFF: &str = "HTTP/1.1 200 OK\r\nContent-Length: 11\r\nConnection: close\r\n\r\nn,ti";
const CORRUPT: &str = "HTTP/1.1 200 OK\r\nContent-Length: 11\r\nConnection: close\r\n\r\nn,time\n1,3\n";
const BUSY: &str = "HTTP/1.1 503 Busy\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
const ABSENT: &str = "HTTP/1.1 404 Absent\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
/// Keeps the connection open and says nothing.
const SILENT: &str = "";

/// Gives each response once, in order. Returns its URL and the request lines it receives.
fn server(responses: &'static [&str]) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (log, requests) = mpsc::channel();
    thread::spawn(move || {
        for (response, stream) in responses.iter().zip(listener.incoming().flatten()) {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let _ = log.send(head[0].clone());
            (&stream).write_all(response.as_bytes()).unwrap();
            if *response == SILENT {
                std::mem::forget(stream);
            }
        }
    });
    (url, requests)
}

fn dataset() -> Dataset {
    let checksum = Checksum::Sha256 { bytes: CONTENT.len(), sha256: sha256(CONTENT.as_bytes()) };
    let file = File { path: "a b.csv".into(), checksum };
    let (name, repo, commit) = ("tiny".into(), "owner/repo".into(), "c0ffee".into());
    Dataset {
        name,
        repo,
        commit,
        files: vec![file],
        description: String::new(),
        credit: String::new(),
        licence: String::new(),
    }
}

fn store(mirror: Option<&str>, origin: Option<&str>) -> (Store, tempfile::TempDir) {
    let dir = tempfile::tempdir().unwrap();
    let (mirror, origin) = (mirror.map(Into::into), origin.map(Into::into));
    (
        Store {
            cache: dir.path().into(),
            shared: None,
            mirror,
            origin,
            patience: Duration::from_millis(500),
        },
        dir,
    )
}

fn fetched(store: &Store) -> String {
    fs::read_to_string(store.fetch(&dataset()).unwrap().join("a b.csv")).unwrap()
}

#[test]
fn a_file_is_downloaded_once_and_again_only_if_the_cache_is_damaged() {
    let (url, requests) = server(&[GOOD, GOOD]);
    let (store, _dir) = store(None, Some(&url));
    assert_eq!([fetched(&store), fetched(&store)], [CONTENT; 2]);
    assert_eq!(Vec::from_iter(requests.try_iter()), ["GET /owner/repo/c0ffee/a%20b.csv HTTP/1.1"]);
    fs::write(store.dir(&dataset()).join("a b.csv"), "n,time\n9,9\n").unwrap();
    assert_eq!(fetched(&store), CONTENT);
}

#[test]
fn passing_failures_are_retried() {
    for responses in [&[BUSY, CUT_OFF, GOOD], &[SILENT, CORRUPT, GOOD]] {
        let (store, _dir) = store(Some(&server(responses).0), None);
        assert_eq!(fetched(&store), CONTENT);
    }
}

#[test]
fn a_cut_off_or_corrupt_download_never_enters_the_cache() {
    for (responses, kind) in [(&[CUT_OFF; 3], ErrorKind::Unavailable), (&[CORRUPT; 3], ErrorKind::Format)] {
        let (store, dir) = store(Some(&server(responses).0.replace("//", "//user:secret@")), None);
        let error = store.fetch(&dataset()).unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert!(
            error.to_string().contains("warpbook data fetch tiny") && !error.to_string().contains("secret")
        );
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
    }
}

#[test]
fn the_mirror_is_asked_before_the_origin() {
    let ((mirror, asked), (origin, _)) = (server(&[ABSENT, GOOD]), server(&[GOOD]));
    let (store, _dir) = store(Some(&mirror), Some(&origin));
    assert_eq!(fetched(&store), CONTENT);
    assert_eq!(asked.try_iter().count(), 1);
}

#[test]
fn a_failed_origin_is_not_tried_again_at_once() {
    let (url, requests) = server(&[ABSENT, GOOD]);
    let (store, _dir) = store(None, Some(&url));
    assert!(store.fetch(&dataset()).is_err());
    assert!(store.remembering_failure().fetch(&dataset()).is_err());
    assert_eq!(requests.try_iter().count(), 1);
}

#[test]
fn the_mi_grids_are_fetched_by_their_git_ids_and_read() {
    assert_eq!(git_blob(b"hello\n"), "ce013625030ba8dba906f756967f9e9ca394464a");
    let grid = |m: u32| {
        format!(
            "mi_idx,M,N,K,B,MIBlockM,WaveTileM,WaveTileN,WaveM,WaveN,gflops,m,n,k\n\
             0,16,16,16,1,1,1,1,4,1,900.5,{m},512,4096\n1,32,32,8,1,1,2,1,2,2,1200,{m},512,4096\n"
        )
    };
    let response = |m| &*format!("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{}", grid(m)).leak();
    let mut dataset = registry::named("gemm-tuning").unwrap();
    for (file, m) in dataset.files.iter_mut().zip([512, 640, 576]) {
        assert!(file.check(grid(m).as_bytes()).is_err());
        file.checksum = Checksum::GitBlob { git_blob: git_blob(grid(m).as_bytes()) };
    }
    // The mirror lacks the set, and the origin's first answer is the wrong file.
    let mirror = tempfile::tempdir().unwrap();
    let (origin, requests) = server([1, 512, 640, 576].map(response).to_vec().leak());
    let (store, _dir) = store(mirror.path().to_str(), Some(&origin));
    let dir = store.fetch(&dataset).unwrap();
    assert!(requests.try_iter().last().unwrap().contains("/train_mi/dataset/G3_step128_shift64.csv"));

    let paths = [0, 1, 2].map(|at| dir.join(&dataset.files[at].path));
    let [_, second, _] = datasets::mi_grids(paths, &Provenance::Measured("us".into())).unwrap();
    assert_eq!(
        second.problems().render(crate::table::Format::Csv).unwrap(),
        "m,n,k,batch,dtype\n640,512,4096,1,fp16\n"
    );
    assert_eq!(second.configurations().numbers("tile_m").unwrap(), [64.0, 128.0]);
    assert_eq!(second.speeds().row(0).to_vec(), [900.5, 1200.0]);
    assert_eq!((second.device().as_deref(), second.provenance().kind()), (Some("MI210"), "measured"));
}
