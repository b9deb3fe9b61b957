//! Tables, charts and models for GPU kernel performance.
//!
//! A [`Table`] is a polars frame that shows and saves itself. Its chart methods return a
//! [`plot::Chart`], an [`Estimator`](learn::Estimator) turns it into a [`learn::Fit`], and an
//! [`Audit`](data::Audit) finds its rows that cannot be true. A [`device`] from the
//! catalogue feeds a hardware [`model`]. [`datasets`] holds public
//! measurements, and [`study`] the papers that used them. A notebook needs only the [`prelude`].
//!
//! ```
//! use warpbook::prelude::*;
//!
//! let runs = Table::from_csv("n,time_ms\n1,2.1\n2,3.9\n3,6.1\n4,8.0\n5,9.9")?;
//! let fit = Linear::default().fit(&runs, &["n"], "time_ms")?;
//! assert!(fit.score(&runs)?.r2 > 0.99);
//! let svg = fit.predicted_vs_measured(&runs)?.to_svg()?;
//! assert!(svg.starts_with("<svg"));
//! # Ok::<(), Error>(())
//! ```

pub mod data;
pub mod device;
pub mod display;
mod error;
mod io;
pub mod learn;
pub mod model;
pub mod plot;
pub mod predict;
mod provenance;
mod stats;
pub mod study;
pub mod table;

pub use data::{datasets, import};
pub use error::{Error, ErrorKind, Result};
pub use provenance::Provenance;
pub use table::Table;
// The versions that the library was built with; a second copy would have incompatible types.
pub use {linfa, ndarray, plotters, polars};

/// What the workspace's other crates share with the library. No part of the public API.
#[doc(hidden)]
pub mod internal {
    pub use crate::data::hub_file;
    pub use crate::io::{Stored, decode, read, write};
    pub use crate::learn::onnx::{Epoch, Graph, Value, fit_networks};
    pub use crate::model::access::{Access, Axis, Facts, Formula, Freedom, Limit, Rule, Setting, shape};
    pub use crate::stats::{levels, mean, median, quantile, scale, sorted};
    pub use crate::table::cells::exported::*;
}

/// Everything a notebook usually needs: `use warpbook::prelude::*;`.
pub mod prelude {
    pub use crate::{
        Error, Provenance, Result, Table,
        data::{Audit, Fault, Findings, Import, Measure, Sweep, TuningFile, datasets, import},
        device::{Architecture, Catalog, Device, Precision},
        display::{self, Progress},
        learn::{
            Boost, Conformal, Estimator, Fit, Forest, Importances, Knn, Lasso, Linear, Loss, Mean, OneHot,
            Pipeline, Ridge, Scaler, Scores, Search, Split, Svr, Validation,
        },
        model::{
            Conv, CustomModel, Gemm, GemmModel, Inputs, Kernel, Launch, Limiter, LoopNest, Memory, Occupancy,
            Prediction, Roofline, Term, Tile,
        },
        plot::{Chart, Preset},
        predict::{
            self, Advice, Advisor, Evaluation, GemmTransfer, Ranker, Ranking, Speedup, SpeedupModel, Transfer,
        },
        study,
        table::Format,
    };
    pub use polars::prelude::{DataType, Expr, col, len, lit, when};
}
