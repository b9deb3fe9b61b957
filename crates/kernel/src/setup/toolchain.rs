//! The Rust toolchain in use, and the environment it is called with.

use super::share;
use anyhow::{Context, Result};
use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

/// Variables that a session overrides for rust-analyzer, with the values the user gave them.
static USER_SETTINGS: LazyLock<[(&str, Option<OsString>); 3]> = LazyLock::new(|| {
    ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "RUST_SRC_PATH"].map(|name| (name, env::var_os(name)))
});

pub fn user_setting(name: &str) -> Option<OsString> {
    USER_SETTINGS.iter().find(|setting| setting.0 == name)?.1.clone()
}

/// A command that sees the user's environment and not the session's.
pub fn user_command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, value) in &*USER_SETTINGS {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command
}

/// Makes the environment the same whether `cargo run`, a shell or Jupyter started the kernel.
///
/// # Safety
/// No other thread may be running.
pub unsafe fn clean_environment() {
    LazyLock::force(&USER_SETTINGS);
    // Build scripts such as ring's rerun when these change, which would rebuild the library.
    let from_cargo_run = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_", "CARGO_CRATE_", "OUT_DIR"];
    for (name, _) in env::vars_os() {
        if from_cargo_run.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            unsafe { env::remove_var(name) };
        }
    }
    // Notebooks run in their own folder, where a relative path would mean something else.
    for name in ["WARPBOOK_HOME", "WARPBOOK_MIRROR", share::VARIABLE, "CARGO_TARGET_DIR"] {
        let local = env::var_os(name).filter(|value| !value.to_string_lossy().contains("://"));
        if let Some(Ok(path)) = local.map(std::path::absolute) {
            unsafe { env::set_var(name, path) };
        }
    }
    // A class's build links only to cells from the compiler that made it, and a student need have none.
    if let Some(Ok(library)) = share::library()
        && let Ok(sysroot) = std::fs::read_link(library.join("sysroot"))
    {
        let path = env::var_os("PATH").unwrap_or_default();
        if let Ok(path) = env::join_paths([sysroot.join("bin")].into_iter().chain(env::split_paths(&path))) {
            unsafe { env::set_var("PATH", path) };
        }
        unsafe { env::set_var("RUSTUP_TOOLCHAIN", sysroot) };
    }
    // Editors often start kernels without the shell's PATH.
    if which::which("cargo").is_err()
        && let Some(bin) = Path::new(env!("CARGO")).parent()
    {
        let path = env::var_os("PATH").unwrap_or_default();
        if let Ok(path) = env::join_paths(env::split_paths(&path).chain([bin.to_owned()])) {
            unsafe { env::set_var("PATH", path) };
        }
    }
}

pub struct Toolchain {
    /// All of `rustc -vV`.
    pub version: String,
    pub release: String,
    pub host: String,
    pub sysroot: PathBuf,
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        let rustc = |arg| -> Result<String> {
            let output = super::call(Command::new("rustc").arg(arg))
                .context("no Rust compiler was found; install one from https://rustup.rs")?;
            Ok(String::from_utf8(output)?.trim().to_owned())
        };
        let version = rustc("-vV")?;
        let field = |name| {
            let value = version.lines().find_map(|line| line.strip_prefix(name));
            value.map(str::to_owned).with_context(|| format!("`rustc -vV` printed no {name:?}"))
        };
        Ok(Self {
            release: field("release: ")?,
            host: field("host: ")?,
            sysroot: rustc("--print=sysroot")?.into(),
            version,
        })
    }

    /// Cells link `std` dynamically, and some distributions leave that library out.
    pub fn has_shared_std(&self) -> bool {
        let lib = self.sysroot.join("lib/rustlib").join(&self.host).join("lib");
        std::fs::read_dir(lib).into_iter().flatten().flatten().any(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.starts_with("libstd-") && name.ends_with(env::consts::DLL_SUFFIX)
        })
    }
}
