//! The further runs for a kernel that compares its input. A maximum's output hides nearly all of it, and so does
//! a count of values beyond a threshold.

use super::{
    FUEL, Subject,
    input::Input,
    machine::{Launch, Machine, Stop},
    plan::Round,
    report,
};
use warpbook::internal::Facts;

/// Enough to take a value out of the input's range, one way and the other.
const FACTORS: [f64; 2] = [4.0, 0.25];
/// The operations allowed in one run.
const RUN_FUEL: usize = FUEL / 4;
const PROBE_FUEL: usize = RUN_FUEL / 4;

impl Machine<'_, '_> {
    fn has_met_bound(&self) -> [bool; 2] {
        self.contests.as_ref().map(|it| it.has_met_bound).unwrap_or_default()
    }
}

impl<'a, 't> Subject<'a, 't> {
    fn finished(
        self,
        facts: &'a Facts,
        launch: &'a Launch,
        input: Input<'a>,
        fuel: usize,
    ) -> Option<Machine<'a, 't>> {
        let (outcome, machine) = self.run(facts, launch, input, fuel);
        outcome.ok().map(|()| machine)
    }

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

    /// How the blocks disagree once inputs lie on both sides of the thresholds that a `probe` met.
    fn unsound_filter(self, facts: &Facts, probe: &Machine, reduces: bool) -> Option<String> {
        let known = &probe.contests.as_ref()?.thresholds;
        let first = known.first()?;
        let further = self.run(facts, probe.launch, Input::Mixed(known), PROBE_FUEL).1.contests?;
        let around = Input::Around(&further.thresholds);
        let mut runs = vec![(Round::Small, around)];
        if reduces || facts.accesses.iter().any(|it| it.is_atomic) {
            // A flag that any element can raise shows a dropped one only if no other raises it.
            let rare = (0..3).map(|usual| Input::Rare(*first, usual));
            runs.extend([around].into_iter().chain(rare).map(|input| (Round::Large, input)));
        }
        runs.into_iter().find_map(|(round, input)| {
            match self.compare(facts, &round.launches(facts, self.source.warp_size), input, round.fuel()) {
                Err(Stop::Unsafe(why)) => Some(format!("{why}, where inputs were near {first}")),
                _ => None,
            }
        })
    }

    /// How the blocks disagree on input that coarse runs lack, if the kernel compares its input with anything.
    pub(super) fn hidden_fault(self, facts: &Facts, reduces: bool) -> Option<String> {
        // One short run is all that it costs to find that the kernel does not.
        let small = Round::Small.launches(facts, self.source.warp_size);
        let probe = self.finished(facts, small.first()?, Input::Distinct, PROBE_FUEL)?;
        let contests = probe.contests.as_ref()?;
        let extreme = || {
            self.unsound_extreme(facts, &probe, &small[1..], false).or_else(|| {
                let overhung = Round::Overhang.launches(facts, self.source.warp_size);
                let first = self.finished(facts, overhung.first()?, Input::Distinct, RUN_FUEL)?;
                self.unsound_extreme(facts, &first, &overhung[1..], true)
            })
        };
        (!contests.is_empty()).then(extreme).flatten().or_else(|| self.unsound_filter(facts, &probe, reduces))
    }

    /// How `others` disagree with the `first` run, which had distinct input, or with it on `rare` input.
    fn unsound_extreme(
        self,
        facts: &Facts,
        first: &Machine<'_, 't>,
        others: &[Launch],
        rare: bool,
    ) -> Option<String> {
        let mut bounds = vec![first.has_met_bound()];
        let runs = others.iter().map_while(|it| self.finished(facts, it, Input::Distinct, RUN_FUEL));
        let mut runs = runs.inspect(|it| bounds.push(it.has_met_bound()));
        let found = runs.find_map(|it| self.dropped(facts, [first, &it])).or_else(|| {
            let pair = [first.launch, others.last().filter(|_| rare)?];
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
