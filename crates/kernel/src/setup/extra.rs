//! Heavy crates that are built only for a notebook that asks, with `:extra NAME`.
//!
//! Each is linked as a shared object of its own on top of the library's, so that it shares the library's
//! types and statics, and can join a session that is already running.

use super::{
    Report, analysis,
    library::{self, Library},
    share,
    source::Source,
    step,
    toolchain::Toolchain,
};
use crate::files;
use anyhow::{Context, Result, ensure};
use std::{
    env::consts::DLL_SUFFIX,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

/// Each is the crate `warpbook-NAME` in `crates/NAME`. The command-line tool must depend on it too: that
/// is what keeps the features of polars the same whether or not it is built.
pub const EXTRAS: &[&str] = &["cuda", "measure", "neural"];

/// Builds the extra if need be, and returns the line that gives it to a cell.
pub fn dependency(name: &str, library: &Library, report: Report) -> Result<String> {
    ensure!(EXTRAS.contains(&name), "there is no extra {name:?}; choose from {}", EXTRAS.join(", "));
    let dir = match share::library() {
        Some(_) => fs::canonicalize(library.dir().join("extras").join(name))?,
        None => ensure(name, library, &Source::find()?, &Toolchain::find()?, report)?,
    };
    let facade = analysis::quoted(dir.join("facade").display());
    Ok(format!(":dep warpbook_{name} = {{ package = \"warpbook-{name}-facade\", path = {facade} }}"))
}

pub(super) fn ensure(
    name: &str,
    library: &Library,
    source: &Source,
    toolchain: &Toolchain,
    report: Report,
) -> Result<PathBuf> {
    // `crates/simd` is the one crate of ours under an extra and not under the library.
    let version = files::fingerprint(&[&source.contents_of(&[&format!("crates/{name}"), "crates/simd"])?]);
    let dir = library.dir().join("extras").join(format!("{name}-{version}"));
    let _lock = files::lock("library")?;
    if !dir.exists() {
        ensure!(library.is_of(source, toolchain)?, "the library's source has changed; restart the kernel");
        let what = format!("building the extra {name}");
        step(report, &what, "a minute or two the first time", || {
            build(name, source, toolchain, library, &dir)
        })?;
    }
    Ok(dir)
}

fn build(name: &str, source: &Source, toolchain: &Toolchain, library: &Library, dir: &Path) -> Result<()> {
    let krate = format!("warpbook_{name}");
    let partial = dir.with_extension("partial");
    let (rlib, metadata) = library::compile(source, toolchain, Some(name), &partial)?;

    let root = partial.join("lib.rs");
    files::write(&root, format!("extern crate warpbook_dylib;\npub use {krate}::*;\n"))?;
    // A cell records this full path, so nothing has to load the extra beforehand.
    let mut own_name = OsString::from("-Clink-arg=");
    own_name.push(dir.join(format!("lib/lib{krate}_dylib{DLL_SUFFIX}")));
    let naming = if cfg!(target_os = "macos") { "-install_name" } else { "-soname" };
    let mut rustc = library::linker(toolchain, &root, &krate, &rlib, &partial);
    rustc.arg(format!("--extern=warpbook_dylib={}", library.shared_object().display()));
    rustc.args(["-Clink-arg=-Xlinker", &format!("-Clink-arg={naming}"), "-Clink-arg=-Xlinker"]).arg(own_name);
    super::call(&mut rustc).with_context(|| format!("the extra {name} does not link"))?;

    analysis::write(&metadata, &krate, &partial, Some(library.dir()))?;
    let search = |dir: &Path| {
        [dir.join("lib").display().to_string(), format!("dependency={}", dir.join("deps").display())]
    };
    let lines = [search(library.dir()), search(dir)]
        .concat()
        .iter()
        .map(|it| format!("cargo::rustc-link-search={it}\n"))
        .collect::<String>();
    files::write(
        &partial.join("facade/build.rs"),
        format!("fn main() {{ print!(\"{{}}\", {lines:?}); }}\n"),
    )?;

    Ok(fs::rename(&partial, dir)?)
}
