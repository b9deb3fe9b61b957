//! The kernelspec through which Jupyter finds the kernel.

use crate::files;
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::{
    env, fs,
    path::{Path, PathBuf},
};

pub const NAME: &str = "warpbook";
pub const DISPLAY_NAME: &str = "Rust (warpbook)";

/// The user's data directory, by Jupyter's own rules.
pub fn data_dir() -> Result<PathBuf> {
    let standard = || match cfg!(target_os = "macos") {
        true => dirs::home_dir().map(|home| home.join("Library/Jupyter")),
        false => dirs::data_dir().map(|data| data.join("jupyter")),
    };
    let data = env::var_os("JUPYTER_DATA_DIR").map(PathBuf::from).or_else(standard);
    data.context("this account has no data folder; set JUPYTER_DATA_DIR")
}

pub fn dir() -> Result<PathBuf> {
    Ok(data_dir()?.join("kernels").join(NAME))
}

/// Registers a kernel that finds the cache through `variable`.
pub fn install(data_dir: &Path, variable: &str) -> Result<PathBuf> {
    // Its own copy of the binary outlives `cargo clean`.
    let bin = files::kernel_home()?.join("bin");
    let (program, partial) = (bin.join("warpbook-kernel"), bin.join("warpbook-kernel.partial"));
    let _lock = files::lock("kernelspec")?;
    files::create_dir(&bin)?;
    let _ = fs::remove_file(&partial);
    files::link_or_copy(&env::current_exe()?, &partial)?;
    fs::rename(&partial, &program)?;

    let spec = json!({
        "argv": [program.to_string_lossy(), "serve", "{connection_file}"],
        "display_name": DISPLAY_NAME,
        "language": "rust",
        "interrupt_mode": "message",
        "env": { variable: files::home()?.to_string_lossy() },
    });
    let dir = data_dir.join("kernels").join(NAME);
    files::write(&dir.join("kernel.json"), serde_json::to_vec_pretty(&spec)?)?;
    Ok(dir)
}

/// The installed kernelspec's folder, if the program that it names exists.
pub fn find() -> Option<PathBuf> {
    let dir = dir().ok()?;
    let spec: Value = serde_json::from_slice(&fs::read(dir.join("kernel.json")).ok()?).ok()?;
    PathBuf::from(spec["argv"][0].as_str()?).exists().then_some(dir)
}
