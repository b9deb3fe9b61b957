//! The warm build: the library linked as one shared object, with what rustc needs to link to it.
//!
//! A build never changes once made. It is named after its source and compiler, so an edit makes a
//! new one while running kernels keep theirs. Cargo never sees polars from inside a notebook, so
//! `:dep` and `:opt` cannot rebuild it.

use super::{
    Report, analysis, call,
    source::Source,
    step,
    toolchain::{Toolchain, user_command},
};
use crate::files;
use anyhow::{Context, Result};
use serde_json::Value;
use std::{
    env::consts::{DLL_EXTENSION, DLL_SUFFIX},
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

/// Raise this when the layout of a build changes.
const LAYOUT: &[u8] = b"1";

pub struct Library {
    dir: PathBuf,
    host: String,
    _held: File,
}

impl Library {
    fn dir_for(source: &Source, toolchain: &Toolchain) -> Result<PathBuf> {
        let root = source.root.as_os_str().as_encoded_bytes();
        let sysroot = toolchain.sysroot.as_os_str().as_encoded_bytes();
        let name =
            files::fingerprint(&[LAYOUT, root, sysroot, toolchain.version.as_bytes(), &source.contents()?]);
        Ok(files::kernel_home()?.join("library").join(name))
    }

    pub fn is_built(source: &Source, toolchain: &Toolchain) -> Result<bool> {
        Ok(analysis::is_intact(&Self::dir_for(source, toolchain)?))
    }

    pub fn ensure(source: &Source, toolchain: &Toolchain, report: Report) -> Result<Self> {
        let dir = Self::dir_for(source, toolchain)?;
        let _lock = files::lock("library")?;
        if !analysis::is_intact(&dir) {
            let estimate = "10 to 15 minutes on two cores the first time, seconds after an edit";
            step(report, "building the library", estimate, || build(source, toolchain, &dir))?;
        }
        Ok(Self { _held: files::hold(&dir)?, dir, host: toolchain.host.clone() })
    }

    pub fn shared_object(&self) -> PathBuf {
        self.dir.join(format!("lib/libwarpbook_dylib{DLL_SUFFIX}"))
    }

    /// The right-hand side of the `warpbook = …` line in a cell's manifest.
    pub fn dependency(&self) -> String {
        format!(
            "{{ package = \"warpbook-facade\", path = {} }}",
            analysis::quoted(self.dir.join("facade").display())
        )
    }

    /// Cargo configuration that stands in for the facade's build script.
    pub fn cargo_config(&self) -> String {
        let lib = analysis::quoted(self.dir.join("lib").display());
        let deps = analysis::quoted(format!("dependency={}", self.dir.join("deps").display()));
        format!("[target.{}.warpbook]\nrustc-link-search = [{lib}, {deps}]\n", self.host)
    }
}

fn cargo(source: &Source, subcommand: &str) -> Command {
    let mut cargo = user_command("cargo");
    cargo.current_dir(&source.root).env("CARGO_TARGET_DIR", &source.target_dir);
    cargo.args([subcommand, "--locked"]);
    cargo
}

fn build(source: &Source, toolchain: &Toolchain, dir: &Path) -> Result<()> {
    let messages = call(cargo(source, "build").args(["--lib", "--message-format=json-render-diagnostics"]))
        .context("the library does not build; `cargo build` shows why")?;
    let metadata =
        call(cargo(source, "metadata").args(["--format-version=1", "--filter-platform", &toolchain.host]))?;

    let parent = dir.parent().context("a build has a parent folder")?;
    files::sweep(parent, 2);
    // A sibling, so that the relative run-time path to `std` survives the rename.
    let partial = dir.with_extension("partial");
    let _ = fs::remove_dir_all(&partial);
    files::create_dir(&partial.join("deps"))?;
    files::create_dir(&partial.join("lib"))?;

    let rlib = collect_artifacts(&messages, &partial.join("deps"))?;
    // Cargo would link `std` into a dylib that is built on its own, and cells need to share it.
    call(
        Command::new("rustc")
            .arg(source.root.join("crates/dylib/src/lib.rs"))
            .args(["--edition=2024", "--crate-name=warpbook_dylib", "--crate-type=dylib"])
            .args(["-Cprefer-dynamic", "-Crpath", "-Cstrip=debuginfo"])
            .arg(format!("--extern=warpbook={}", rlib.display()))
            .arg(format!("-Ldependency={}", partial.join("deps").display()))
            .arg("--out-dir")
            .arg(partial.join("lib")),
    )?;
    analysis::write(&serde_json::from_slice(&metadata)?, &partial)?;
    let _ = fs::remove_dir_all(dir);
    Ok(fs::rename(&partial, dir)?)
}

/// Takes the compiled crates out of cargo's reach, and returns the library's own.
fn collect_artifacts(messages: &[u8], deps: &Path) -> Result<PathBuf> {
    let mut library = None;
    for message in serde_json::Deserializer::from_slice(messages).into_iter::<Value>() {
        let message = message?;
        let files = message["filenames"].as_array().into_iter().flatten();
        for file in files.filter_map(Value::as_str).map(Path::new) {
            let wanted = file.extension().is_some_and(|ext| ext == "rlib" || ext == DLL_EXTENSION);
            if let (true, Some(name)) = (wanted, file.file_name()) {
                files::link_or_copy(file, &deps.join(name))?;
                if message["target"]["name"] == "warpbook" {
                    library = Some(deps.join(name));
                }
            }
        }
    }
    library.context("cargo did not report the library among what it built")
}
