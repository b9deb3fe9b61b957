//! Models from hardware facts: [`Occupancy`], the [`Roofline`], reuse in a [`LoopNest`], the
//! memory accesses of a [`Kernel`], and the time of a matrix product or convolution from a [`GemmModel`].
//! A [`CustomModel`] is a formula of your own.

pub(crate) mod access;
pub(crate) mod calibrate;
mod custom;
pub(crate) mod gemm;
mod nest;
mod occupancy;
mod roofline;
mod speedups;

pub use access::Kernel;
pub use custom::{CustomModel, Inputs};
pub use gemm::{Conv, Gemm, GemmModel, Prediction, Term, Tile};
pub use nest::LoopNest;
pub use occupancy::{Launch, Limiter, Occupancy};
pub use roofline::{Memory, Roofline};
