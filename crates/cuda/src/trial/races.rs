//! Races in global memory. The other runs take all threads through each step together, as one warp would, and
//! so hide them.

use super::{
    FUEL, Subject,
    input::Input,
    machine::{Frame, Launch, Machine, Threads},
    memory::Access,
    plan::Round,
    report,
};
use crate::walk::works_by_warps;
use foldhash::HashMap;
use warpbook::internal::Facts;

/// The operations allowed in one run.
const RUN_FUEL: usize = FUEL / 4;

/// Looks for two parties that use one element, where the order could matter.
pub struct Watch {
    /// The threads in a party, which keep in step.
    size: u32,
    /// By address, up to two parties that have loaded it, stored to it and updated it atomically.
    users: HashMap<i64, [Option<[u32; 2]>; 3]>,
    rivals: Option<[u32; 2]>,
}

impl Watch {
    pub fn see(&mut self, address: i64, thread: u32, access: Access) {
        if self.rivals.is_some() {
            return;
        }
        let (party, users) = (thread / self.size, self.users.entry(address).or_default());
        let (own, others): (_, &[_]) = match access {
            Access::Load => (0, &users[1..]),
            Access::Store(_) => (1, &users[..]),
            Access::Atomic(..) => (2, &users[..2]),
        };
        self.rivals = others.iter().flatten().flatten().find(|it| **it != party).map(|it| [*it, party]);
        let [first, second] = users[own].get_or_insert([party; 2]);
        if *first != party {
            *second = party;
        }
    }
}

impl<'a, 't> Subject<'a, 't> {
    /// A run in which each of the `groups` ends before the next starts.
    fn in_turn(
        self,
        facts: &'a Facts,
        launch: &'a Launch,
        size: u32,
        groups: &[&Threads],
    ) -> Option<Machine<'a, 't>> {
        // Indices that come from distinct input do not collide, as those of a permutation would not.
        let mut machine = Machine::new(self, &facts.settings, launch, Input::Distinct, RUN_FUEL);
        machine.contests = None;
        machine.memory.watch = Some(Watch { size, users: HashMap::default(), rivals: None });
        for &group in groups {
            (machine.active, machine.frame) = (group.clone(), Frame::default());
            machine.enter_kernel().ok()?;
        }
        Some(machine)
    }

    /// An element that changes with the order of the parties, each of `size` threads.
    fn unsettled(self, facts: &Facts, launch: &Launch, size: u32) -> Option<String> {
        let all = Threads::from_iter(0..launch.threads() as u32);
        let together = self.in_turn(facts, launch, size, &[&all])?;
        let [a, b] = together.memory.watch.as_ref()?.rivals?;
        // Those two may be harmless, as where both raise a flag, so a hash parts other pairs too.
        let is_early =
            |party: u32| party == a || (party != b && party.pow(2).wrapping_mul(0x9e37_79b9) >> 31 == 0);
        let (early, late) = all.iter().partition(|&it| is_early(it / size));
        let differs = |groups: [&Threads; 2]| {
            together.memory.difference(&self.in_turn(facts, launch, size, &groups)?.memory)
        };
        [[&early, &late], [&late, &early]].into_iter().find_map(differs)
    }

    /// Which output changes with the order of threads that nothing keeps in step.
    pub fn race(self, facts: &Facts) -> Option<String> {
        let cooperates = facts.barriers != Default::default() || works_by_warps(&facts.rules);
        // An odd size and an even one.
        [Round::Small, Round::Flush].into_iter().find_map(|round| {
            let launch = round.launches(facts, self.source.target.warp_size()).into_iter().next()?;
            let (size, parties) = if cooperates { (launch.block_size(), "blocks") } else { (1, "threads") };
            let element = self.unsettled(facts, &launch, size)?;
            Some(report(
                launch.n,
                &format!("its {parties} raced in global memory, and their order changed {element}"),
            ))
        })
    }
}
