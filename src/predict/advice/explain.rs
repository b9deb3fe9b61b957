//! Advice in words.

use super::{
    Advice,
    candidates::Block,
    choose::{Candidate, NOISE, Size},
    score::surely_fits,
};
use crate::{
    Provenance, Result, Table,
    display::{
        Content, showable,
        text::{compact, escape_markup, one_line},
    },
    model::access::{Freedom, shape},
    stats,
    table::Format,
};

fn touches(sectors: f64) -> String {
    let count = compact(sectors, 3);
    format!("a warp's average access touches {count} memory sector{}", if count == "1" { "" } else { "s" })
}

/// What `chosen` does better than `other`, by the largest ratio. "with" and the other's name complete it.
fn advantage(chosen: &Candidate, other: &Candidate) -> Option<String> {
    let (ours, theirs) = (&chosen.traffic, &other.traffic);
    let both = |what: &str, unit: &str, ours: f64, theirs: f64| {
        format!("{what} {}{unit} rather than {}", compact(ours, 3), compact(theirs, 3))
    };
    let sectors = [ours, theirs].map(|it| it.sectors_per_request());
    let lines = [ours, theirs].map(|it| it.lines_per_store());
    let sms = [ours, theirs].map(|it| it.blocks.min(it.sms));
    let fetched = [ours, theirs].map(|it| (it.fetched + it.halo) * it.blocks);
    let passes = [ours, theirs].map(|it| it.bank_passes * it.blocks * it.warps);
    let resident = [ours, theirs].map(|it| 100.0 * it.occupancy);
    let is_full = ours.queued > ours.resident || theirs.queued > theirs.resident;
    let reasons = [
        (
            if other.is_serial { (theirs.contended / ours.contended).powi(2) } else { 1.0 },
            format!(
                "{:.0} atomics queue for one address rather than {:.0}",
                ours.contended, theirs.contended
            ),
        ),
        (
            if other.is_serial { theirs.blocks / ours.blocks } else { 1.0 },
            format!("blocks start one at a time, and it has {} rather than {}", ours.blocks, theirs.blocks),
        ),
        (
            (sectors[1] / sectors[0]).powi(3),
            format!("{} rather than {}", touches(sectors[0]), compact(sectors[1], 3)),
        ),
        (lines[1] / lines[0], both("the cache lines in a warp's store number", "", lines[0], lines[1])),
        (sms[0] / sms[1], both("its grid keeps", " SMs busy", sms[0], sms[1])),
        (
            if is_full { resident[0] / resident[1] } else { 1.0 },
            both("it reaches", "% occupancy", resident[0], resident[1]) + "%",
        ),
        (
            (fetched[1] / fetched[0]).sqrt(),
            format!(
                "its threads share more data, so {:.0}% less comes from L2 than",
                100.0 * (1.0 - fetched[0] / fetched[1])
            ),
        ),
        (
            passes[1] / passes[0],
            format!(
                "it needs {:.0}% fewer passes over shared memory than",
                100.0 * (1.0 - passes[0] / passes[1])
            ),
        ),
        (
            (theirs.queued * theirs.warps) / (ours.queued * ours.warps),
            both(
                "the warps on the busiest SM number",
                "",
                ours.queued * ours.warps,
                theirs.queued * theirs.warps,
            ),
        ),
    ];
    let telling = reasons.into_iter().filter(|(ratio, _)| ratio.is_finite() && *ratio > 1.05);
    telling.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, reason)| reason)
}

impl Advice {
    /// Why `block`, or else the best at this size, is advised; or why none is.
    pub(super) fn reason(&self, size: &Size, block: Option<Block>) -> String {
        let chosen = match (&size.ranked, &self.kernel.0.freedom) {
            (Err(why), _) | (_, Freedom::Fixed(_, why)) => return why.clone(),
            (Ok(all), _) => block.and_then(|block| size.find(block)).unwrap_or(&all[0]),
        };
        if size.all().len() == 1 {
            return "no other block is legal".into();
        }
        if !self.has_reasons {
            let is_flat = size.all().iter().all(|it| it.score == chosen.score);
            return if is_flat {
                "the model predicts one time for every block, so this is no choice"
            } else {
                "the model ranks it first, and gives no reason"
            }
            .into();
        }
        let rival = self.default_at(size).filter(|default| default.score > chosen.score + NOISE);
        if let Some((reason, rival)) = rival.and_then(|rival| Some((advantage(chosen, rival)?, rival))) {
            return format!("{reason} with {}", self.name(rival.block));
        }
        let traffic = &chosen.traffic;
        let bound = match chosen.is_latency_bound {
            true => "latency sets the time".into(),
            false => format!("occupancy is {:.0}%", 100.0 * traffic.occupancy),
        };
        let alike = size.all().iter().filter(|it| it.score < chosen.score + NOISE).count() - 1;
        let alike = if alike == 0 { "none".into() } else { alike.to_string() };
        format!(
            "{}, and {bound}; {alike} of the {} other blocks should do as well",
            touches(traffic.sectors_per_request()),
            size.all().len() - 1
        )
    }

    /// The `-D` flags that give `block`.
    pub(super) fn flags(&self, block: Block) -> String {
        let flags = self.kernel.0.settings.iter().filter(|setting| setting.place.is_none());
        flags.map(|it| format!("-D{}={}", it.name, block[it.axis])).collect::<Vec<_>>().join(" ")
    }

    fn headline(&self) -> Vec<String> {
        let facts = &self.kernel.0;
        let place = if facts.line > 0 { format!(" ({}:{})", facts.file, facts.line) } else { String::new() };
        let who = format!("{}{place} on {}", facts.name, self.device);
        let Some(largest) = self.open().max_by_key(|size| size.n) else {
            return vec![format!("{who}: no advice"), format!("Why: {}", self.reason(&self.sizes[0], None))];
        };
        let Some(block) = self.block() else { return vec![format!("{who}: no one block suits every size")] };
        if let Freedom::Fixed(_, why) = &facts.freedom {
            return vec![format!("{who}: keep {}", self.name(block)), format!("Why: {why}")];
        }

        let gain = |against: &dyn Fn(&Size, &Candidate) -> Option<f64>| {
            let logs: Option<Vec<_>> = self.open().map(|size| against(size, size.find(block)?)).collect();
            logs.map(|logs| stats::mean(&logs).exp())
        };
        let default = self.default_at(largest).map(|it| it.block);
        let over_default = gain(&|size, it| Some(size.find(default?)?.score - it.score)).zip(default);
        let over_random = gain(&|size, it| Some(size.gain_over_random(it).ln())).unwrap_or(1.0);
        let over_default =
            over_default.filter(|it| it.1 != block).map_or(String::new(), |(gain, default)| {
                let whose =
                    if facts.launched_with == Some(default) { "the source's" } else { "the customary" };
                format!("{gain:.2}x over {whose} {}, and ", self.name(default))
            });
        let lead = |size: &&Size| {
            Some(size.find(default?)?.score - size.find(block)?.score).filter(|it| *it > NOISE)
        };
        let telling =
            self.open().filter_map(|size| Some((size, lead(&size)?))).max_by(|a, b| a.1.total_cmp(&b.1));
        let telling = telling.map_or(largest, |it| it.0);
        let mut lines = vec![
            format!("{who}: use {}", self.name(block)),
            format!("Why: at n = {}, {}", telling.n, self.reason(telling, Some(block))),
            format!("Expected gain: {over_default}{over_random:.2}x over a random legal block"),
        ];
        let flags = self.flags(block);
        lines.extend((!flags.is_empty()).then(|| format!("Compile with: {flags}")));
        let edits = facts.settings.iter().filter_map(|it| Some((it, it.place.as_ref()?)));
        lines.extend(edits.map(|(it, place)| format!("Set {} to {} {place}", it.name, block[it.axis])));
        lines
    }

    /// The conditions that the block had to meet, and what was assumed or could not be analysed.
    pub fn notes(&self) -> Vec<String> {
        let facts = &self.kernel.0;
        let mut notes = Vec::new();
        if facts.freedom == Freedom::Free {
            notes.extend(
                facts.launch_bound.map(|bound| format!("__launch_bounds__ allows at most {bound} threads")),
            );
            notes.extend(facts.rules.iter().map(|rule| rule.why.clone()));
            let own =
                facts.launched_with.and_then(|own| Some((own, self.kernel.forbids(own, self.sizes[0].n)?)));
            notes.extend(
                own.map(|(own, why)| format!("the source launches it with {}, but {why}", self.name(own))),
            );
            let best = || self.open().map(|size| (size, &size.all()[0]));
            let leads = best().flat_map(|(size, best)| size.all().iter().map(|it| best.score - it.score));
            let forgone = leads.fold(0.0, f64::max);
            if best().any(|(_, best)| !surely_fits(facts, best.block)) {
                notes.push(
                    "registers are not known, and too many would stop a block this large from launching"
                        .into(),
                );
            } else if forgone > NOISE {
                notes.push(format!(
                    "a block of over 256 threads may be up to {:.2}x faster, but needs a register count from nvcc or its log",
                    forgone.exp()
                ));
            }
            notes.extend(facts.registers.map(|count| format!("it uses {count} registers a thread")));
            let need = |size: &Size, it: &Candidate| facts.dynamic_bytes(size.n as f64, it.block);
            if best().any(|(size, it)| need(size, it).is_some_and(|bytes| bytes > 48 << 10)) {
                notes.push("over 48 KiB of dynamic shared memory needs cudaFuncSetAttribute".into());
            }
        }
        notes.extend(facts.notes.iter().cloned());
        stats::levels(notes).0
    }

    /// The table, narrow enough for a terminal. `None` if the headline says it all.
    fn brief(&self) -> Result<Option<Table>> {
        if self.open().all(|size| size.all()[0].grid.is_none()) {
            return Ok(None);
        }
        let (whole, best) = (self.table()?, || self.sizes.iter().map(|size| size.all().first()));
        let grid = |it: &Candidate| Some(shape(it.grid?, self.kernel.dimensions()));
        let columns = vec![
            ("n", self.sizes.iter().map(|size| size.n).collect()),
            ("block", best().map(|it| it.map(|it| self.name(it.block)).unwrap_or_default()).collect()),
            ("grid", best().map(|it| it.and_then(grid).unwrap_or_default()).collect()),
        ];
        let mut extra = Vec::new();
        if self.kernel.0.dynamic_shared.as_ref().is_some_and(|needs| !needs.is_empty()) {
            extra.push("shared_bytes");
        }
        if self.kernel.0.freedom == Freedom::Free {
            extra.extend(["gain_over_default", "gain_over_random", "runners_up"]);
        }
        let extra = extra.into_iter().map(|name| whole.column(name).cloned()).collect::<Result<Vec<_>>>()?;
        Ok(Some(Table::of(&Provenance::Unstated, columns)?.frame().hstack(&extra)?.into()))
    }

    fn content(&self) -> Result<Content> {
        let (headline, brief) = (self.headline(), self.brief()?);
        let refused = self.sizes.iter().filter(|_| brief.is_some());
        let refused =
            refused.filter_map(|size| Some(format!("at n = {}, {}", size.n, size.ranked.as_ref().err()?)));
        let notes: Vec<_> = refused.chain(self.notes()).map(|note| format!("Note: {note}")).collect();
        let table = |format| brief.as_ref().map_or(Ok(String::new()), |table| table.render(format));
        let lines =
            |lines: &[String], line: fn(&String) -> String| lines.iter().map(line).collect::<String>();
        let (plain, rich) =
            (|it: &String| one_line(it) + "\n", |it: &String| format!("<div>{}</div>", escape_markup(it)));
        let text = lines(&headline, plain) + &table(Format::Text)? + &lines(&notes, plain);
        let html = format!(
            "<div style=\"font-weight:bold\">{}</div>{}{}{}",
            escape_markup(&headline[0]),
            lines(&headline[1..], rich),
            table(Format::Html)?,
            lines(&notes, rich)
        );
        Ok(Content::html(text.trim_end().into(), html, Provenance::Unstated))
    }
}

showable!(Advice);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::access::traffic::Traffic;

    #[test]
    fn a_saving_is_stated_against_the_other_block() {
        let candidate = |halo, bank_passes| Candidate {
            block: [16, 16, 1],
            grid: None,
            traffic: Traffic {
                fetched: 30.0,
                halo,
                bank_passes,
                blocks: 1.0,
                warps: 8.0,
                ..Traffic::default()
            },
            score: 0.0,
            is_latency_bound: false,
            is_serial: false,
        };
        let over = |other| advantage(&candidate(10.0, 3.0), &other);
        assert!(over(candidate(20.0, 3.0)).unwrap().ends_with("20% less comes from L2 than"));
        assert!(over(candidate(10.0, 4.0)).unwrap().ends_with("25% fewer passes over shared memory than"));
        assert_eq!(over(candidate(5.0, 2.0)), None);
    }

    #[test]
    fn one_sector_is_singular() {
        assert!(
            touches(1.001).ends_with(" 1 memory sector") && touches(1.5).ends_with(" 1.5 memory sectors")
        );
    }
}
