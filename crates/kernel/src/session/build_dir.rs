//! The folder in which one kernel compiles its cells.

use crate::{
    files,
    setup::{analysis, library::Library, rust_src, toolchain::Toolchain},
};
use anyhow::Result;
use std::{
    env,
    fs::{self, File},
    path::PathBuf,
};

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
        files::create_dir(&root.join("build"))?;
        // Without a toolchain the kernel still starts, and reports that on the first cell.
        let rust_src = Toolchain::find().and_then(|toolchain| rust_src::location(&toolchain));
        unsafe {
            env::set_var("EVCXR_TMPDIR", root.join("build"));
            env::set_var("EVCXR_CONFIG_DIR", &root);
            // evcxr replaces these flags when it compiles, so only rust-analyzer sees them.
            env::set_var("RUSTFLAGS", format!("--cfg {}", analysis::CFG));
            env::remove_var("CARGO_ENCODED_RUSTFLAGS");
            env::set_var("CARGO_NET_OFFLINE", "true");
            if let Ok(dir) = rust_src {
                env::set_var("RUST_SRC_PATH", dir);
            }
        }
        Ok(Self { _held: files::hold(&root)?, root })
    }

    pub fn configure(&self, library: &Library) -> Result<()> {
        files::write(&self.root.join(".cargo/config.toml"), library.cargo_config())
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
