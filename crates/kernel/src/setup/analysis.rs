//! The `warpbook` crate as a cell sees it.
//!
//! A cell depends on a two-line facade. For rustc the facade re-exports the shared object. For
//! rust-analyzer, which needs source, it re-exports a set of manifests over [outlines](super::outline) of
//! the locked versions. These have path dependencies only, so a kernel needs no lock file, index or
//! network, and they leave out crates whose types never reach a notebook.

use super::outline;
use crate::files;
use anyhow::{Context, Result};
use serde::Deserialize;
use std::{collections::BTreeSet, fmt::Display, path::Path};

/// Set only for the `cargo metadata` that rust-analyzer runs.
pub const CFG: &str = "warpbook_analysis";

/// Prefixes of the crates whose types a variable may have.
const INDEXED: [&str; 7] =
    ["warpbook", "polars", "ndarray", "linfa", "plotters", "num-traits", "num-complex"];
/// Large crates among those, which hold only execution machinery.
const INTERNAL: [&str; 9] = [
    "polars-arrow-format",
    "polars-async",
    "polars-compute",
    "polars-expr",
    "polars-mem-engine",
    "polars-ooc",
    "polars-parquet",
    "polars-row",
    "polars-stream",
];

/// `HashMap` and its iterators wrap these types, and lose their parameters unless they exist.
const HASHBROWN: &str = "
pub mod hash_map {
    pub struct HashMap<K, V, S, A>(K, V, S, A);
    pub struct Iter<'a, K, V>(&'a (K, V));
    pub struct IterMut<'a, K, V>(&'a K, &'a mut V);
    pub struct IntoIter<K, V, A>(K, V, A);
    pub struct Drain<'a, K, V, A>(&'a (K, V, A));
    pub struct ExtractIf<'a, K, V, F, A>(&'a (K, V, F, A));
    pub struct RustcOccupiedEntry<'a, K, V, A>(&'a mut (K, V, A));
    pub struct RustcVacantEntry<'a, K, V, A>(&'a mut (K, V, A));
}
pub mod hash_set {
    pub struct HashSet<T, S, A>(T, S, A);
    pub struct Iter<'a, T>(&'a T);
    pub struct IntoIter<T, A>(T, A);
    pub struct Drain<'a, T, A>(&'a (T, A));
    pub struct ExtractIf<'a, T, F, A>(&'a (T, F, A));
}
";

#[derive(Deserialize)]
pub struct Metadata {
    packages: Vec<Package>,
    resolve: Resolve,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    version: String,
    edition: String,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: String,
}

#[derive(Deserialize)]
struct Resolve {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: String,
    features: Vec<String>,
    deps: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    pkg: String,
}

impl Package {
    fn is_indexed(&self) -> bool {
        let among = |prefixes: &[&str]| prefixes.iter().any(|prefix| self.name.starts_with(prefix));
        among(&INDEXED) && !among(&INTERNAL)
    }

    fn stub(&self) -> String {
        format!("{}-{}", self.name, self.version.replace(['.', '+'], "_"))
    }

    fn as_dependency(&self, name: &str, dir: &str) -> String {
        let stub = self.stub();
        format!("{name} = {{ package = \"{stub}\", path = {} }}\n", quoted(format!("{dir}/{stub}")))
    }
}

/// A TOML string; JSON's escapes are a subset of TOML's.
pub fn quoted(text: impl Display) -> String {
    serde_json::Value::from(text.to_string()).to_string()
}

/// Writes the facade of the crate called `name`. An extra's shares the manifests of the build in `base`.
pub fn write(metadata: &Metadata, name: &str, dir: &Path, base: Option<&Path>) -> Result<()> {
    let package =
        |id: &str| metadata.packages.iter().find(|p| p.id == id).context("cargo listed an unknown package");
    let package_name = name.replace('_', "-");
    let root =
        metadata.packages.iter().find(|p| p.name == package_name).context("cargo did not list the crate")?;
    let base = base.map(|base| base.join("analysis"));
    let mut sources = BTreeSet::new();
    let mut pending = vec![root];
    while let Some(current) = pending.pop() {
        let node = metadata.resolve.nodes.iter().find(|node| node.id == current.id);
        let lib = current.targets.iter().find(|target| target.kind.iter().any(|kind| kind.ends_with("lib")));
        let (node, lib) = node.zip(lib).with_context(|| format!("{} has no library", current.name))?;
        if !sources.insert(lib.src_path.as_str()) {
            continue;
        }
        let (stub, root_file) = (dir.join("analysis").join(current.stub()), Path::new(&lib.src_path));
        let (folder, file) =
            root_file.parent().zip(root_file.file_name()).context("a crate's root is a file")?;
        outline::copy(folder, &stub.join("src"))?;
        let mut manifest = format!(
            "[package]\nname = \"{}\"\nedition = \"{}\"\n[lib]\nname = \"{}\"\npath = {}\n[features]\n",
            current.stub(),
            current.edition,
            lib.name,
            quoted(Path::new("src").join(file).display())
        );
        let features: Vec<_> = node.features.iter().filter(|f| *f != "default").map(quoted).collect();
        manifest += &format!("default = [{}]\n", features.join(", "));
        manifest.extend(features.iter().map(|feature| format!("{feature} = []\n")));
        manifest += "[dependencies]\n";
        for dependency in &node.deps {
            let needed = package(&dependency.pkg)?;
            if let Some(base) = base.as_ref().filter(|base| base.join(needed.stub()).exists()) {
                manifest += &needed.as_dependency(&dependency.name, &base.to_string_lossy());
            } else if needed.is_indexed() {
                manifest += &needed.as_dependency(&dependency.name, "..");
                pending.push(needed);
            }
        }
        files::write(&stub.join("Cargo.toml"), manifest)?;
    }

    let manifest = format!(
        "[package]\nname = \"{package_name}-facade\"\nedition = \"2024\"\nlinks = \"{name}\"\n\
         [target.'cfg({CFG})'.dependencies]\n{}",
        root.as_dependency(&format!("{name}_dylib"), "../analysis")
    );
    files::write(&dir.join("facade/Cargo.toml"), manifest)?;
    files::write(&dir.join("facade/build.rs"), "fn main() {}\n")?;
    files::write(
        &dir.join("facade/src/lib.rs"),
        format!("extern crate {name}_dylib;\npub use {name}_dylib::*;\n"),
    )
}

/// Writes the standard library as rust-analyzer is to see it. The real one depends on registry
/// crates, so it needs a network, and without one not even a `String` gets its type. Without `rust_src`,
/// its crates are empty.
pub fn write_std(rust_src: Option<&Path>, dir: &Path) -> Result<()> {
    let crates: [(&str, &[&str]); 4] =
        [("alloc", &["core"]), ("core", &[]), ("hashbrown", &[]), ("std", &["alloc", "core", "hashbrown"])];

    let mut lock = "version = 4\n".to_owned();
    for (name, dependencies) in crates {
        let mut manifest = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[dependencies]\n");
        manifest.extend(dependencies.iter().map(|name| format!("{name} = {{ path = \"../{name}\" }}\n")));
        files::write(&dir.join(name).join("Cargo.toml"), manifest)?;
        let src = dir.join(name).join("src");
        match rust_src {
            Some(_) if name == "hashbrown" => files::write(&src.join("lib.rs"), HASHBROWN)?,
            Some(rust_src) => outline::copy(&rust_src.join(name).join("src"), &src)?,
            None => files::write(&src.join("lib.rs"), "")?,
        }
        lock += &format!(
            "[[package]]\nname = \"{name}\"\nversion = \"0.0.0\"\ndependencies = {dependencies:?}\n"
        );
    }

    files::write(&dir.join("Cargo.lock"), lock)?;
    files::write(&dir.join("Cargo.toml"), "[workspace]\nresolver = \"3\"\nmembers = [\"std\"]\n")
}
