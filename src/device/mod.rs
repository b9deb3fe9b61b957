//! The device catalogue: what each GPU can do at best, and where each figure comes from.

mod architecture;
mod catalog;
mod figures;
mod file;
mod precision;
pub(crate) mod query;

pub use architecture::Architecture;
pub use catalog::Catalog;
pub(crate) use figures::rate_name;
pub use precision::Precision;

use crate::{
    Error, Provenance, Result, Table,
    display::{Content, showable, text::compact},
    stats,
};
use std::{collections::BTreeMap, path::Path, sync::Arc};

const WHAT_IF: &str = "What-if";

#[derive(Clone)]
struct Figure {
    value: f64,
    source: String,
}

/// One GPU.
///
/// ```
/// use warpbook::prelude::*;
///
/// let titan = Device::named("titan v")?;
/// assert_eq!(titan.sm_count(), 80);
/// let wider = titan.with("sm_count", 160.0)?;
/// assert_eq!(wider.peak_flops(Precision::Fp16)?, 2.0 * titan.peak_flops(Precision::Fp16)?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    name: String,
    aliases: Vec<String>,
    architecture: String,
    note: String,
    figures: Arc<BTreeMap<String, Figure>>,
}

impl Device {
    /// Looks `name` up in the built-in catalogue, as [`Catalog::device`] does.
    pub fn named(name: &str) -> Result<Self> {
        Catalog::builtin().device(name)
    }

    /// Reads a TOML file that describes one device, or the first GPU in the output of `deviceQuery` or
    /// `rocminfo`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (devices, is_query) = catalog::read(path.as_ref(), &Catalog::builtin())?;
        match &devices[..] {
            [only] => Ok(only.clone()),
            [first, ..] if is_query => {
                crate::display::note(&format!(
                    "took the {}, the first of {} kinds of GPU",
                    first.name,
                    devices.len()
                ));
                Ok(first.clone())
            }
            all => Err(Error::invalid(format!("it describes {} devices", all.len()))
                .at(path.as_ref().display())
                .fix("keep one, or load them all with Catalog::with_file")),
        }
    }

    /// The first device in some TOML of our own.
    pub(crate) fn parse(text: &str, origin: &str) -> Result<Self> {
        let devices = file::parse(text, &Catalog::builtin(), origin)?;
        devices.into_iter().next().ok_or_else(|| Error::invalid("it describes no device").at(origin))
    }

    /// A what-if: this device with one of its [`figures`](Self::figures) changed. Peaks are per SM
    /// and per clock, so they follow `sm_count` and `clock_mhz`.
    pub fn with(&self, figure: &str, value: f64) -> Result<Self> {
        let figure = figures::known(figure)?;
        figures::check(&figure, value)?;
        let mut changed = self.clone();
        let was = self.get(&figure).map_or("not given".into(), |old| compact(old, 6));
        Arc::make_mut(&mut changed.figures)
            .insert(figure, Figure { value, source: format!("{WHAT_IF} (was {was})") });
        Ok(changed)
    }

    /// Its short name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The limits of one SM. Not every architecture's are known.
    pub fn architecture(&self) -> Result<Architecture> {
        Architecture::named(&self.architecture).map_err(|error| error.at(&self.name))
    }

    pub(crate) fn architecture_name(&self) -> &str {
        &self.architecture
    }

    /// One of its [`figures`](Self::figures).
    pub fn figure(&self, name: &str) -> Result<f64> {
        let name = figures::known(name)?;
        self.get(&name).ok_or_else(|| {
            Error::invalid(format!("{name} is not known")).at(&self.name).fix("supply it as a what-if")
        })
    }

    pub(crate) fn get(&self, name: &str) -> Option<f64> {
        self.figures.get(name).map(|figure| figure.value)
    }

    /// Whether the source of `figure` says that it was measured, and no what-if has changed the device since.
    pub(crate) fn is_measured(&self, figure: &str) -> bool {
        self.figures.get(figure).is_some_and(|it| it.source.to_lowercase().starts_with("measured"))
            && self.figures.values().all(|it| !it.source.starts_with(WHAT_IF))
    }

    /// For the figures that every device has.
    fn required(&self, name: &str) -> f64 {
        self.get(name).unwrap_or(f64::NAN)
    }

    /// The number of streaming multiprocessors or compute units.
    pub fn sm_count(&self) -> u32 {
        self.required("sm_count") as u32
    }

    pub(crate) fn clock_hz(&self) -> f64 {
        self.required("clock_mhz") * 1e6
    }

    /// SM cycles per second, over the whole device.
    pub(crate) fn cycles_per_second(&self) -> f64 {
        self.required("sm_count") * self.clock_hz()
    }

    /// Operations per SM per clock on the fastest units for `precision`, and whether those are
    /// matrix units.
    pub(crate) fn rate(&self, precision: Precision) -> Result<(f64, bool)> {
        let on = |precision, matrix| Some((self.get(&rate_name(precision, matrix))?, matrix));
        let fastest =
            |it| [on(it, false), on(it, true)].into_iter().flatten().max_by(|a, b| a.0.total_cmp(&b.0));
        fastest(precision).ok_or_else(|| {
            let known: Vec<_> =
                Precision::ALL.iter().filter(|it| fastest(**it).is_some()).map(|it| it.to_string()).collect();
            Error::invalid(format!("{} has no {precision} rate", self.name)).fix(format!(
                "choose from {}, or supply {} as a what-if",
                known.join(", "),
                rate_name(precision, true)
            ))
        })
    }

    /// Dense operations per second on the fastest units for `precision`, counting a fused
    /// multiply-add as two.
    pub fn peak_flops(&self, precision: Precision) -> Result<f64> {
        Ok(self.rate(precision)?.0 * self.cycles_per_second())
    }

    /// [`Device::peak_flops`] in single precision, which every device has.
    pub fn peak_fp32_flops(&self) -> f64 {
        self.peak_flops(Precision::Fp32).unwrap_or(f64::NAN)
    }

    /// Bytes per second to and from device memory.
    pub fn peak_bandwidth(&self) -> f64 {
        self.required("bandwidth_gb_per_s") * 1e9
    }

    /// The size of the L2 cache.
    pub fn l2_bytes(&self) -> u64 {
        (self.required("l2_mib") * f64::from(1 << 20)) as u64
    }

    /// A launch with more threads in a block than this fails.
    pub fn max_threads_per_block(&self) -> u32 {
        self.architecture().map_or(1024, |limits| limits.max_threads_per_block)
    }

    /// The sources of its figures, each once.
    pub fn source(&self) -> String {
        stats::levels(self.figures.values().map(|figure| figure.source.as_str()).collect()).0.join(". ")
    }

    /// Every known `figure`, with its `value`, `meaning` and `source`.
    pub fn figures(&self) -> Result<Table> {
        let all = figures::all();
        let known =
            || all.iter().filter_map(|(name, meaning)| Some((name, meaning, self.figures.get(name)?)));
        let columns = vec![
            ("figure", known().map(|(name, ..)| name.as_str()).collect()),
            ("value", known().map(|(.., figure)| figure.value).collect()),
            ("meaning", known().map(|(_, meaning, _)| meaning.as_str()).collect()),
            ("source", known().map(|(.., figure)| figure.source.as_str()).collect()),
        ];
        let title = format!("{} ({}). {}", self.name, self.architecture, self.note);
        Ok(Table::of(&Provenance::Unstated, columns)?.title(title.trim_end_matches([' ', '.'])))
    }

    fn content(&self) -> Result<Content> {
        self.figures()?.content()
    }
}

showable!(Device);
