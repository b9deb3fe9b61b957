//! Regression trees, forests and gradient boosting on plain arrays.
//!
//! [`ForestParams`] holds the settings and [`ForestParams::fit`] grows a [`Forest`] of [`Tree`]s in
//! parallel. [`BoosterParams::fit`] fits a [`Booster`] to a [`Dataset`] under a [`Loss`]. Either result
//! depends on the seed and not on the number of threads.
//!
//! ```
//! use ndarray::array;
//! use warpbook_trees::ForestParams;
//!
//! let x = array![[1.0], [2.0], [3.0], [10.0], [11.0], [12.0]];
//! let forest = ForestParams::default().fit(x.view(), &[0.0, 0.0, 0.0, 5.0, 5.0, 5.0])?;
//! assert!(forest.predict(array![[11.5]].view())[0] > 4.5);
//! # Ok::<(), warpbook_trees::Error>(())
//! ```

mod boost;
mod forest;
mod grow;
mod random;
mod tree;

pub use boost::{Booster, BoosterParams, BoosterParts, Dart, Dataset, Loss, Round, StoredNode};
pub use forest::{Forest, ForestParams};
pub use random::Mt19937;
pub use tree::Tree;

// Has cargo rebuild this crate for each copy of the source. `.cargo/config.toml` says why.
const _: Option<&str> = option_env!("WARPBOOK_CHECKOUT");

/// The code on which a fitted [`Booster`] depends, for the keys of caches.
#[doc(hidden)]
pub const BOOSTING_SOURCE: &str = concat!(
    include_str!("lib.rs"),
    include_str!("random.rs"),
    include_str!("boost/bins.rs"),
    include_str!("boost/data.rs"),
    include_str!("boost/grow.rs"),
    include_str!("boost/histogram.rs"),
    include_str!("boost/loss.rs"),
    include_str!("boost/mod.rs"),
    include_str!("boost/model.rs"),
    include_str!("boost/params.rs"),
    include_str!("boost/partition.rs"),
    include_str!("boost/rank.rs"),
    include_str!("boost/sample.rs"),
    include_str!("boost/scores.rs"),
    include_str!("boost/split.rs"),
    include_str!("boost/train.rs"),
    include_str!("boost/tree.rs"),
);

/// Why data, settings or a stored tree were refused.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(&'static str);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Error {}

fn require(condition: bool, otherwise: &'static str) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(Error(otherwise)) }
}

fn shares(values: Vec<f64>) -> Vec<f64> {
    let total: f64 = values.iter().sum();
    values.into_iter().map(|value| if total > 0.0 { value / total } else { 0.0 }).collect()
}

/// The boundary between two values: at least `below`, and less than `above`.
fn threshold(below: f64, above: f64) -> f64 {
    // Between neighbouring floats the midpoint can round up to the value that must go right.
    let midpoint = below / 2.0 + above / 2.0;
    if midpoint < above { midpoint } else { below }
}

#[cfg(test)]
#[test]
fn the_boosting_source_is_whole() {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/boost")).unwrap() {
        let path = file.unwrap().path();
        assert!(BOOSTING_SOURCE.contains(&std::fs::read_to_string(&path).unwrap()), "{path:?}");
    }
}
