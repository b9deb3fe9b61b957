//! The warm build: the library linked as one shared object, with what rustc needs to link to it.
//!
//! A build never changes once made. It is named after its source and compiler, so an edit makes a
//! new one while running kernels keep theirs. Cargo never sees polars from inside a notebook, so
//! `:dep` and `:opt` cannot rebuild it.

use super::{
    Report, analysis, call,
    extra::EXTRAS,
    rust_src,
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
const LAYOUT: &[u8] = b"2";

pub struct Library {
    dir: PathBuf,
    host: String,
    _held: File,
}

impl Library {
    fn dir_for(source: &Source, toolchain: &Toolchain) -> Result<PathBuf> {
        let parent = files::kernel_home()?.join("library");
        // A build records these paths, so one in a cache that was moved is not used.
        let [cache, root, sysroot] =
            [&parent, &source.root, &toolchain.sysroot].map(|path| path.as_os_str().as_encoded_bytes());
        let version = toolchain.version.as_bytes();
        let name = files::fingerprint(&[LAYOUT, cache, root, sysroot, version, &source.contents()?]);
        Ok(parent.join(name))
    }

    pub fn is_built(source: &Source, toolchain: &Toolchain) -> Result<bool> {
        Ok(Self::dir_for(source, toolchain)?.exists())
    }

    pub fn ensure(source: &Source, toolchain: &Toolchain, report: Report) -> Result<Self> {
        let dir = Self::dir_for(source, toolchain)?;
        let _lock = files::lock("library")?;
        if !dir.exists() {
            let rust_src = rust_src::ensure(toolchain, report)?;
            let estimate = "8 to 18 minutes on two cores the first time, seconds after an edit";
            step(report, "building the library", estimate, || build(source, toolchain, &rust_src, &dir))?;
        }
        Self::open(dir)
    }

    pub(super) fn open(dir: PathBuf) -> Result<Self> {
        Ok(Self { _held: files::hold(&dir)?, host: fs::read_to_string(dir.join("host"))?, dir })
    }

    /// The standard library, as rust-analyzer is to see it.
    pub fn std(&self) -> PathBuf {
        self.dir.join("std")
    }

    /// Whether it is the build of the source as that now stands.
    pub(super) fn is_of(&self, source: &Source, toolchain: &Toolchain) -> Result<bool> {
        Ok(self.dir == Self::dir_for(source, toolchain)?)
    }

    pub(super) fn dir(&self) -> &Path {
        &self.dir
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
    // As .cargo/config.toml spells it, which the packed source lacks.
    cargo.env("WARPBOOK_CHECKOUT", source.root.join(""));
    cargo.args([subcommand, "--locked"]);
    cargo
}

/// Builds the library and perhaps one extra, and puts the compiled crates in a fresh `dir`. Returns the
/// one that was asked for, and cargo's account of them all.
pub(super) fn compile(
    source: &Source,
    toolchain: &Toolchain,
    extra: Option<&str>,
    dir: &Path,
) -> Result<(PathBuf, analysis::Metadata)> {
    let mut build = cargo(source, "build");
    build.args(["--lib", "--workspace", "--message-format=json-render-diagnostics"]);
    for unwanted in EXTRAS.iter().filter(|it| Some(**it) != extra).chain(&["dylib"]) {
        build.args(["--exclude", &format!("warpbook-{unwanted}")]);
    }
    let messages = call(&mut build).context("the library does not build; `cargo build` shows why")?;
    let metadata =
        call(cargo(source, "metadata").args(["--format-version=1", "--filter-platform", &toolchain.host]))?;

    let _ = fs::remove_dir_all(dir);
    files::create_dir(&dir.join("deps"))?;
    files::create_dir(&dir.join("lib"))?;
    let name = extra.map_or("warpbook".into(), |extra| format!("warpbook_{extra}"));
    Ok((collect_artifacts(&messages, &name, &dir.join("deps"))?, serde_json::from_slice(&metadata)?))
}

/// The command that links `root`, which re-exports the crate `name`, as a shared object in `dir`.
/// Cargo would link `std` into a dylib that is built on its own, and cells need to share it.
pub(super) fn linker(toolchain: &Toolchain, root: &Path, name: &str, rlib: &Path, dir: &Path) -> Command {
    let mut rustc = Command::new("rustc");
    rustc
        .arg(root)
        .arg("--sysroot")
        .arg(&toolchain.sysroot)
        .args(["--edition=2024", &format!("--crate-name={name}_dylib"), "--crate-type=dylib"])
        .args(["-Cprefer-dynamic", "-Crpath", "-Cstrip=debuginfo"])
        .arg(format!("--extern={name}={}", rlib.display()))
        .arg(format!("-Ldependency={}", dir.join("deps").display()))
        .arg("--out-dir")
        .arg(dir.join("lib"));
    rustc
}

fn build(source: &Source, toolchain: &Toolchain, rust_src: &Path, dir: &Path) -> Result<()> {
    files::sweep(dir.parent().context("a build has a parent folder")?, 2);
    // A sibling, so that the relative run-time path to `std` survives the rename.
    let partial = dir.with_extension("partial");
    let (rlib, metadata) = compile(source, toolchain, None, &partial)?;
    call(&mut linker(toolchain, &source.root.join("crates/dylib/src/lib.rs"), "warpbook", &rlib, &partial))?;
    analysis::write(&metadata, "warpbook", &partial, None)?;
    analysis::write_std(Some(rust_src), &partial.join("std"))?;
    files::write(&partial.join("host"), &toolchain.host)?;
    files::link(&toolchain.sysroot, &partial.join("sysroot"))?;
    Ok(fs::rename(&partial, dir)?)
}

/// Takes the compiled crates out of cargo's reach, and returns the one called `wanted_crate`.
fn collect_artifacts(messages: &[u8], wanted_crate: &str, deps: &Path) -> Result<PathBuf> {
    let mut library = None;
    for message in serde_json::Deserializer::from_slice(messages).into_iter::<Value>() {
        let message = message?;
        let files = message["filenames"].as_array().into_iter().flatten();
        for file in files.filter_map(Value::as_str).map(Path::new) {
            let wanted = file.extension().is_some_and(|ext| ext == "rlib" || ext == DLL_EXTENSION);
            if let (true, Some(name)) = (wanted, file.file_name()) {
                files::link_or_copy(file, &deps.join(name))?;
                if message["target"]["name"] == wanted_crate {
                    library = Some(deps.join(name));
                }
            }
        }
    }
    library.context("cargo did not report the library among what it built")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_that_share_a_target_folder_each_get_their_own_build() -> Result<()> {
        let toolchain = Toolchain::find()?;
        // Our other crates are rebuilt because they depend on one of these.
        for leaf in ["trees", "simd"] {
            let code = fs::read_to_string(Source::find()?.root.join(format!("crates/{leaf}/src/lib.rs")))?;
            let marker: String = code.lines().filter(|line| line.contains("option_env!")).collect();
            let (dir, names) = (tempfile::tempdir()?, ["the older copy", "the newer copy"]);
            for name in names {
                let write = |file: &str, text: &str| files::write(&dir.path().join(name).join(file), text);
                write("Cargo.toml", "[package]\nname = 'warpbook'\nedition = '2024'\n[workspace]")?;
                write("Cargo.lock", "version = 4\n[[package]]\nname = 'warpbook'\nversion = '0.0.0'")?;
                write("src/lib.rs", &format!("{marker}\npub const NAME: &str = {name:?};"))?;
            }
            for name in names.into_iter().rev() {
                let (root, target_dir) = (dir.path().join(name), dir.path().join("target"));
                let source = Source { root, target_dir, is_checkout: false };
                let (rlib, _) = compile(&source, &toolchain, None, &dir.path().join("built"))?;
                assert!(String::from_utf8_lossy(&fs::read(rlib)?).contains(name), "{leaf}: {name}");
            }
        }
        Ok(())
    }
}
