//! A search for wrong advice: each kernel is edited at one token, and run under blocks that are still allowed.

use super::emulated::{KERNELS, blocks_agree, emulate, free_names, legal_launches, sizes};
use std::{collections::BTreeSet, sync::Mutex, thread};
use warpbook_cuda::Source;

const GROUPS: [&[&str]; 6] = [
    &["threadIdx.x", "blockIdx.x", "blockDim.x", "gridDim.x", "threadIdx.y", "n", "0", "1", "32", "64"],
    &["+", "-", "*", "/", "%"],
    &["<", "<=", ">", ">=", "==", "!="],
    &["+=", "=", "-=", "*="],
    &["&&", "||"],
    &["__syncthreads", "int"],
];

/// How many edits of each kernel are known to get wrong advice. The manual says what they are.
const KNOWN: [(&str, usize); 3] = [("tree_stops_early", 1), ("largest_byte", 3), ("scatter_add", 1)];

/// A token may be nudged, or become another of its group.
pub fn edits(body: &str, groups: &[&[&str]]) -> BTreeSet<String> {
    let kind = |it: u8| (it.is_ascii_alphanumeric() || b"_.".contains(&it), b"+-*/%<>=!&|".contains(&it));
    let (mut all, mut start) = (BTreeSet::new(), 0);
    for length in body.as_bytes().chunk_by(|a, b| kind(*a) == kind(*b)).map(<[u8]>::len) {
        let (before, (token, after)) = (&body[..start], body[start..].split_at(length));
        let others =
            groups.iter().filter(|it| it.contains(&token)).flat_map(|it| it.iter().map(|it| it.to_string()));
        let is_value = kind(token.as_bytes()[0]).0 && !after.starts_with(['(', '[']) && token != "int";
        let nudged =
            ["+ 1", "- 1", "* 2", "/ 2"].map(|by| format!("({token} {by})")).into_iter().filter(|_| is_value);
        all.extend(others.chain(nudged).map(|new| [before, &new, after].concat()));
        start += length;
    }
    all.remove(body);
    all
}

/// Whether the allowed blocks agree. `None` if there is no choice, or if the edit is broken under every block.
fn agrees(name: &str, code: &str) -> Option<bool> {
    let source = Source::new(code);
    source.kernel(name).ok()?;
    let all = legal_launches(&source, name, sizes(name).into_iter().max()?);
    all.get(1)?;
    // The largest blocks take the emulator longest, and seldom show anything new.
    let runs = BTreeSet::from([0, 1, 2, all.len() / 2]).into_iter().filter_map(|at| all.get(at).cloned());
    blocks_agree(&emulate(&Vec::from_iter(runs), code, include_str!("edited.h")).ok()?)
}

#[test]
#[ignore = "compiles thousands of programs"]
fn no_more_edits_get_wrong_advice_than_are_known() {
    let (helpers, _) = KERNELS.split_once("KERNEL(guarded)").unwrap();
    let mut worse = Vec::new();
    let only = std::env::var("ONLY").unwrap_or_else(|_| Vec::from_iter(free_names()).join(","));
    for name in only.split(',') {
        let body =
            KERNELS.split_once(&format!("KERNEL({name})")).unwrap().1.split("\nKERNEL").next().unwrap();
        let (all, verdicts) = (edits(body, &GROUPS), Mutex::new(Vec::new()));
        let queue = Mutex::new(all.iter());
        let next = || queue.lock().unwrap().next();
        let work = || {
            while let Some(edit) = next() {
                let verdict = agrees(name, &format!("{helpers}KERNEL({name}){edit}"));
                verdicts.lock().unwrap().extend(verdict.map(|it| (edit, it)));
            }
        };
        thread::scope(|scope| {
            (0..thread::available_parallelism().unwrap().get()).for_each(|_| _ = scope.spawn(work))
        });

        let verdicts = verdicts.into_inner().unwrap();
        assert!(!verdicts.is_empty(), "no edit of {name} ran");
        let wrong = BTreeSet::from_iter(verdicts.iter().filter(|it| !it.1).map(|it| it.0));
        println!("{name}: {} edits, {} advised, {} wrongly", all.len(), verdicts.len(), wrong.len());
        for (line, _) in wrong.iter().flat_map(|edit| edit.lines().zip(body.lines())).filter(|(a, b)| a != b)
        {
            println!("    {}", line.trim());
        }
        if wrong.len() > KNOWN.iter().find(|it| it.0 == name).map_or(0, |it| it.1) {
            worse.push(name);
        }
    }
    assert!(worse.is_empty(), "{worse:?}");
}
