//! The further runs for a kernel that tests its input against a number. Input that never passes the test makes
//! a count zero under every block.

use super::{
    PROBE_FUEL, Subject,
    input::Input,
    machine::{Machine, Stop},
    plan::Round,
};
use warpbook::internal::Facts;

impl Subject<'_, '_> {
    /// How the blocks disagree once inputs lie on both sides of the thresholds that a `probe` met.
    pub(super) fn unsound_filter(self, facts: &Facts, probe: &Machine, reduces: bool) -> Option<String> {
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
}
