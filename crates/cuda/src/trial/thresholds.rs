//! The further runs for a kernel that tests its input against a number. Input that never passes the test makes
//! a count zero under every block.

use super::{
    FUEL, PROBE_FUEL, Subject,
    input::Input,
    machine::{Launch, Machine, Stop},
    plan::Round,
};
use warpbook::internal::Facts;

impl Subject<'_, '_> {
    /// How the blocks disagree once inputs lie on both sides of the thresholds that a `probe` met.
    /// `small` are the launches of its round.
    pub(super) fn unsound_filter(
        self,
        facts: &Facts,
        probe: &Machine,
        small: &[Launch],
        reduces: bool,
    ) -> Option<String> {
        let known = &probe.contests.as_ref()?.thresholds;
        let first = known.first()?;
        let further = self.run(facts, probe.launch, Input::Mixed(known), PROBE_FUEL).1.contests?;
        let around = Input::Around(&further.thresholds);
        let fault = |launches, input| match self.compare(facts, launches, input, FUEL) {
            Err(Stop::Unsafe(why)) => Some(format!("{why}, where inputs were near {first}")),
            _ => None,
        };
        let found = fault(small, around);
        if found.is_some() || !(reduces || facts.accesses.iter().any(|it| it.is_atomic)) {
            return found;
        }
        let large = Round::Large.launches(facts, self.source.target.warp_size());
        // A flag that any element can raise shows a dropped one only if no other raises it.
        let rare = (0..3).map(|usual| Input::Rare(*first, usual));
        [around].into_iter().chain(rare).find_map(|input| fault(&large, input))
    }
}
