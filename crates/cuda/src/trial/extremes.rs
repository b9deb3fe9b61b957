//! The further runs that a maximum or minimum needs, as its output hides nearly all of its input.

use super::{
    FUEL, Subject,
    input::Input,
    machine::{Launch, Machine},
    plan::Round,
    report,
};
use warpbook::internal::Facts;

/// Enough to take a value out of the input's range, one way and the other.
const FACTORS: [f64; 2] = [4.0, 0.25];
/// The operations allowed in one run.
const RUN_FUEL: usize = FUEL / 4;

impl Machine<'_, '_> {
    fn has_met_bound(&self) -> [bool; 2] {
        self.contests.as_ref().map(|it| it.has_met_bound).unwrap_or_default()
    }
}

impl<'t> Subject<'_, 't> {
    /// How two launches differ on `input`.
    fn differ_on(self, facts: &Facts, [a, b]: [&Launch; 2], input: Input) -> Option<String> {
        let run = |launch| self.finished(facts, launch, input, RUN_FUEL);
        self.disagreement(facts, [&run(a)?, &run(b)?])
    }

    /// How two runs differ, as they are or once the inputs that only one has beaten are made the extreme.
    fn dropped(self, facts: &Facts, runs: [&Machine<'_, 't>; 2]) -> Option<String> {
        self.disagreement(facts, runs).or_else(|| {
            let suspects = runs[0].contests.as_ref()?.suspects(runs[1].contests.as_ref()?);
            suspects.first()?;
            let planted =
                |factor| self.differ_on(facts, runs.map(|it| it.launch), Input::Planted(&suspects, factor));
            Some(
                FACTORS.into_iter().find_map(planted)?
                    + ", once a value that one of them drops was the extreme",
            )
        })
    }

    /// How the blocks disagree, if the `probe` compared inputs with each other. `others` are the rest of its round.
    pub(super) fn unsound_extreme(
        self,
        facts: &Facts,
        probe: &Machine<'_, 't>,
        others: &[Launch],
    ) -> Option<String> {
        probe.contests.as_ref().filter(|it| !it.is_empty())?;
        self.against(facts, probe, others, Round::Small).or_else(|| {
            let launches = Round::Overhang.launches(facts, self.source.target.warp_size());
            let (smallest, others) = launches.split_first()?;
            self.against(
                facts,
                &self.finished(facts, smallest, Input::Distinct, RUN_FUEL)?,
                others,
                Round::Overhang,
            )
        })
    }

    /// How `others` disagree with the `first` run of a `round`, which had distinct input.
    fn against(
        self,
        facts: &Facts,
        first: &Machine<'_, 't>,
        others: &[Launch],
        round: Round,
    ) -> Option<String> {
        let mut bounds = vec![first.has_met_bound()];
        let runs = others.iter().map_while(|it| self.finished(facts, it, Input::Distinct, RUN_FUEL));
        let mut runs = runs.inspect(|it| bounds.push(it.has_met_bound()));
        let found = runs.find_map(|it| self.dropped(facts, [first, &it])).or_else(|| {
            let pair = [first.launch, others.last().filter(|_| round == Round::Overhang)?];
            let has_met = |side: usize| bounds.iter().any(|it| it[side]);
            [
                (true, Input::Tied, ", where inputs tied for the extreme"),
                (has_met(0), Input::Far(-1.0), ", where all inputs were very low"),
                (has_met(1), Input::Far(1.0), ", where all inputs were very high"),
            ]
            .into_iter()
            .filter(|it| it.0)
            .find_map(|(_, input, case)| Some(self.differ_on(facts, pair, input)? + case))
        });
        Some(report(first.launch.n, &found?))
    }
}
