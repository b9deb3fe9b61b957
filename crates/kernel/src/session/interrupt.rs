//! Stopping a cell with as little loss as its stage allows.

use std::{
    fs,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
};

/// A request to stop the current cell, shared between the server and the session.
#[derive(Default)]
pub struct Interrupt(AtomicBool);

impl Interrupt {
    pub fn set(&self, requested: bool) {
        self.0.store(requested, Ordering::SeqCst);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// Kills every process below `root`, except `spared` and those below it.
pub fn kill_descendants(root: u32, spared: Option<u32>) {
    let processes = parents();
    let mut pending = vec![root];
    while let Some(current) = pending.pop() {
        for &(pid, _) in processes.iter().filter(|&&(pid, parent)| parent == current && Some(pid) != spared) {
            // SAFETY: kill has no memory-safety preconditions.
            unsafe { libc::kill(pid as libc::pid_t, libc::SIGKILL) };
            pending.push(pid);
        }
    }
}

/// Every process with its parent. evcxr keeps no handle on the cargo that it runs.
fn parents() -> Vec<(u32, u32)> {
    if let Ok(entries) = fs::read_dir("/proc") {
        let parent = |entry: fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
            Some((pid, stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?))
        };
        return entries.flatten().filter_map(parent).collect();
    }
    let listing = Command::new("ps").args(["-A", "-o", "pid=,ppid="]).output().map(|output| output.stdout);
    let listing = String::from_utf8_lossy(&listing.unwrap_or_default()).into_owned();
    let numbers: Vec<u32> = listing.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    numbers.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect()
}
