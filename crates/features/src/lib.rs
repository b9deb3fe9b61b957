//! No code: only a manifest, on which both commands depend.
//!
//! `cargo install` resolves features for one package at a time. With these added, each command's dependencies are
//! built as they are for the workspace, so installing reuses a checkout's build of polars and rust-analyzer.
//! `scripts/check-install` lists any crate whose features have drifted apart.
