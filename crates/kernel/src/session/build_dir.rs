//! The folder in which one kernel compiles its cells.

use crate::{
    files,
    setup::{analysis, library::Library},
};
use anyhow::Result;
use std::{
    env,
    fs::{self, File},
    path::PathBuf,
};

/// Cargo stops looking for an enclosing workspace at `target/package`, so the cache may lie inside one.
const CRATE: &str = "target/package/cell";

pub struct BuildDir {
    root: PathBuf,
    _held: File,
}

impl BuildDir {
    /// Makes a fresh folder, clears away those of dead kernels, and sets the environment
    /// variables that are the only way to configure evcxr's rust-analyzer.
    ///
    /// # Safety
    /// No other thread may be running.
    pub unsafe fn claim() -> Result<Self> {
        let parent = files::kernel_home()?.join("cells");
        let _lock = files::lock("cells")?;
        files::sweep(&parent, 0);
        let root = parent.join(uuid::Uuid::new_v4().simple().to_string());
        files::create_dir(&root.join(CRATE))?;
        unsafe {
            env::set_var("EVCXR_TMPDIR", root.join(CRATE));
            env::set_var("EVCXR_CONFIG_DIR", &root);
            // evcxr replaces these flags when it compiles, so only rust-analyzer sees them.
            env::set_var("RUSTFLAGS", format!("--cfg {}", analysis::CFG));
            env::remove_var("CARGO_ENCODED_RUSTFLAGS");
            env::set_var("RUST_SRC_PATH", root.join("std"));
        }
        Ok(Self { _held: files::hold(&root)?, root })
    }

    /// evcxr starts by analysing `42`, and analyses everything again once it has the library. So it starts with a
    /// standard library that is empty.
    pub fn configure(&self, library: &Library) -> Result<()> {
        analysis::write_std(None, &self.root.join("empty"))?;
        files::link(&self.root.join("empty"), &self.root.join("std"))?;
        files::write(&self.root.join("evcxr.toml"), "[evcxr]\nopt_level = \"0\"\n")?;
        files::write(&self.root.join(".cargo/config.toml"), library.cargo_config())
    }

    pub fn fill_std(&self, library: &Library) -> Result<()> {
        files::link(&library.std(), &self.root.join("std"))
    }

    /// The file whose existence tells the relay that the session reads its events.
    pub fn listening_flag(&self) -> PathBuf {
        self.root.join("listening")
    }

    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.root);
    }
}

impl Drop for BuildDir {
    fn drop(&mut self) {
        self.remove();
    }
}
