//! The block-size study of Chopra and Bhadoriya (2025): predict a CUDA kernel's time from static counts,
//! and choose its block by the prediction.
//!
//! [`forest()`] is their model and [`split()`] their test of it. [`launches()`] and [`scores()`] judge a
//! method as a user would, by the time of the block that it picks for code it has not seen.
//! `docs/block-size.md` has the results.
//!
//! ```no_run
//! use warpbook::{prelude::*, study::block_size::{self, Set}};
//!
//! let valid = block_size::launches(Set::Valid)?;
//! let rules = valid.with_column("16x16", block_size::distance(&valid, [16, 16])?)?;
//! block_size::scores(&rules, &["16x16"])?.show();
//! # Ok::<(), Error>(())
//! ```

mod choices;
mod compare;
mod contest;
mod h100;
mod protocol;
mod results;
mod sets;
mod strides;

pub use crate::predict::advice::derive_inputs;
pub use choices::{choices, distance, scores};
pub use contest::{Contest, PROMPT_FEATURES, network_features, recorded_models, with_inputs};
pub use h100::on_h100;
pub use protocol::{FEATURES, forest, split};
pub use results::report;
pub use sets::{Set, kernel, kernels, launches, train};
pub use strides::strides;
