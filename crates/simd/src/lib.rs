//! The loops that `warpbook measure` times on a CPU, and the plain ones that check them.
//!
//! They have a crate of their own so that they are always optimised, and are not compiled again
//! whenever the library changes. A [`Simd`] is a set of vector instructions that this CPU has. A
//! [`Gemm`] multiplies matrices with it, in the [`Tiling`] that it is given.
//!
//! ```
//! use warpbook_simd::{Gemm, Simd, plain};
//!
//! let (a, b, shape) = ([1.0, 2.0, 3.0, 4.0], [5.0, 6.0], [2, 1, 2]);
//! let (mut gemm, mut c) = (Gemm::new(Simd::best()), [0.0; 2]);
//! gemm.run(gemm.tilings()[70], shape, &a, &b, &mut c);
//! assert_eq!(c, [23.0, 34.0]);
//! assert_eq!(plain::product(shape, &a, &b), c);
//! ```

mod aligned;
mod gemm;
mod peak;
pub mod plain;
mod tile;
mod vector;

pub use aligned::Aligned;
pub use gemm::{Gemm, Outer, TILINGS, Tiling};
pub use vector::Simd;

// Has cargo rebuild this crate for each copy of the source. `.cargo/config.toml` says why.
const _: Option<&str> = option_env!("WARPBOOK_CHECKOUT");
