//! The advisor file. `docs/formats.md` describes it; a change needs a new version and a fixture.

use super::{Advisor, score::INPUTS};
use crate::{
    Provenance, Result, display, io::Stored, learn::StoredBooster, model::access::time::CostsByGeneration,
};
use serde::{Deserialize, Serialize};
use std::{path::Path, sync::LazyLock};

const FORMAT: Stored = Stored {
    name: "warpbook-advisor",
    version: 2,
    what: "advisor",
    remedy: "make one with `warpbook advise train`",
};

#[derive(Serialize, Deserialize)]
struct File {
    provenance: Provenance,
    costs: StoredCosts,
    correction: Option<StoredBooster>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "its costs are not in the layout of any version")]
enum StoredCosts {
    Second(Box<CostsByGeneration>),
    First(Box<[[f64; 20]; 3]>),
}

/// The values of the further costs under which the model is that of version 1.
const IMPLIED: [f64; 6] = [1e-9, 1e-9, 1.0, 1.0, 30.0, 1.0];

impl StoredCosts {
    fn latest(self) -> CostsByGeneration {
        match self {
            Self::Second(costs) => *costs,
            Self::First(costs) => [0, 1, 2, 2].map(|generation| {
                let stored = &costs[generation];
                std::array::from_fn(|at| *stored.get(at).unwrap_or_else(|| &IMPLIED[at - stored.len()]))
            }),
        }
    }
}

impl File {
    fn restore(self) -> Result<Advisor> {
        let costs = self.costs.latest();
        if costs.as_flattened().iter().any(|cost| !(1e-9..1e9).contains(cost)) {
            return Err(FORMAT.damaged("a cost is out of range"));
        }
        let correction = self.correction.map(|trees| trees.restore(INPUTS)).transpose();
        Ok(Advisor::new(costs, correction.map_err(|cause| FORMAT.damaged(cause))?, self.provenance))
    }
}

impl Advisor {
    /// The advisor trained on PolyBench timings from a Tesla C2075, a GTX 1080 Ti and an RTX 2070 SUPER,
    /// and on our own from an H100.
    pub fn shipped() -> Self {
        static SHIPPED: LazyLock<Advisor> = LazyLock::new(|| {
            let file = FORMAT.parse(include_str!("../../../data/block-size/advisor.json"));
            file.and_then(File::restore).expect("the shipped advisor is well formed")
        });
        SHIPPED.clone()
    }

    /// Writes the advisor as JSON that every later release can load.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let correction = self.correction.as_deref().map(StoredBooster::from);
        let costs = StoredCosts::Second(self.costs.clone());
        FORMAT.save(path.as_ref(), &File { provenance: self.provenance.clone(), costs, correction })
    }

    /// Reads an advisor written by [`Advisor::save`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let advisor = FORMAT.read::<File>(path)?.restore().map_err(|error| error.at(path.display()))?;
        if advisor.provenance == Provenance::Simulated {
            display::note(&format!("{} was trained on simulated data", path.display()));
        }
        Ok(advisor)
    }
}
