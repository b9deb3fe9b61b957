//! The device catalogue.

use crate::{
    Error, ErrorKind, Provenance, Result, Table,
    display::{Content, showable},
};
use serde::Deserialize;

/// What one GPU can do at best.
///
/// ```
/// let titan = warpbook::device::Device::named("titan v")?;
/// assert_eq!(titan.sm_count(), 80);
/// # Ok::<(), warpbook::Error>(())
/// ```
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Device {
    name: String,
    driver_name: String,
    compute_capability: String,
    sm_count: u32,
    fp32_lanes_per_sm: u32,
    clock_mhz: f64,
    bandwidth_gb_per_s: f64,
    l2_bytes: u64,
    max_threads_per_block: u32,
    source: String,
}

impl Device {
    /// Looks `name` up in the built-in catalogue, as [`Catalog::device`] does.
    pub fn named(name: &str) -> Result<Self> {
        Catalog::builtin().device(name)
    }

    /// Its short name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of streaming multiprocessors.
    pub fn sm_count(&self) -> u32 {
        self.sm_count
    }

    /// Single-precision operations per second, counting a fused multiply-add as two.
    pub fn peak_fp32_flops(&self) -> f64 {
        f64::from(self.sm_count * self.fp32_lanes_per_sm) * 2.0 * self.clock_mhz * 1e6
    }

    /// Bytes per second to and from device memory.
    pub fn peak_bandwidth(&self) -> f64 {
        self.bandwidth_gb_per_s * 1e9
    }

    /// The size of the L2 cache.
    pub fn l2_bytes(&self) -> u64 {
        self.l2_bytes
    }

    /// A launch with more threads in a block than this fails.
    pub fn max_threads_per_block(&self) -> u32 {
        self.max_threads_per_block
    }

    /// Where its figures come from.
    pub fn source(&self) -> &str {
        &self.source
    }

    fn content(&self) -> Result<Content> {
        Catalog { devices: vec![self.clone()] }.content()
    }
}

showable!(Device);

/// A set of devices.
#[derive(Clone, Deserialize)]
pub struct Catalog {
    #[serde(rename = "device")]
    devices: Vec<Device>,
}

impl Catalog {
    /// The devices that ship with the library.
    pub fn builtin() -> Self {
        toml::from_str(include_str!("../../data/devices.toml"))
            .expect("the built-in catalogue is well formed")
    }

    /// The device whose full name contains `name`, ignoring case, spaces and punctuation. A name
    /// that fits several is an error that lists them.
    pub fn device(&self, name: &str) -> Result<Device> {
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let names =
            |devices: &[&Device]| devices.iter().map(|device| device.name.clone()).collect::<Vec<_>>();
        let (all, wanted): (Vec<_>, _) = (self.devices.iter().collect(), plain(name));
        let fitting: Vec<_> =
            all.iter().copied().filter(|device| plain(&device.driver_name).contains(&wanted)).collect();
        match fitting[..] {
            [] => Err(Error::unknown("device", name, &names(&all))),
            [only] => Ok(only.clone()),
            _ => Err(Error::new(ErrorKind::UnknownName, format!("{name:?} fits several devices"))
                .fix(format!("choose from {}", names(&fitting).join(", ")))),
        }
    }

    /// One row per device.
    pub fn table(&self) -> Result<Table> {
        let devices = || self.devices.iter();
        let columns = vec![
            ("device", devices().map(Device::name).collect()),
            ("compute_capability", devices().map(|device| device.compute_capability.as_str()).collect()),
            ("sm_count", devices().map(Device::sm_count).collect()),
            ("fp32_tflop_per_s", devices().map(|device| device.peak_fp32_flops() / 1e12).collect()),
            ("bandwidth_gb_per_s", devices().map(|device| device.bandwidth_gb_per_s).collect()),
            ("l2_mib", devices().map(|device| device.l2_bytes as f64 / f64::from(1 << 20)).collect()),
            ("max_threads_per_block", devices().map(Device::max_threads_per_block).collect()),
        ];
        Table::of(&Provenance::Unstated, columns)
    }

    fn content(&self) -> Result<Content> {
        self.table()?.content()
    }
}

showable!(Catalog);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_loosely_and_ambiguity_is_an_error() -> Result<()> {
        assert_eq!(Device::named("NVIDIA GeForce RTX 2080 Ti")?.name(), "RTX 2080 Ti");
        assert_eq!(Device::named("titan-x")?.name(), "GTX TITAN X");
        assert!(Device::named("titan").unwrap_err().to_string().ends_with("TITAN V, GTX TITAN X"));
        assert!(Device::named("RTX 4071").unwrap_err().to_string().contains("did you mean \"RTX 4070\""));
        Ok(())
    }

    #[test]
    fn the_peak_is_the_titan_vs_known_14_9_tflops() -> Result<()> {
        assert_eq!(Device::named("titan v")?.peak_fp32_flops(), 14_899.2e9);
        Ok(())
    }
}
