//! A second opinion on a kernel that the walk has let through: running it under several legal blocks, on
//! made-up input, to see whether they agree.
//!
//! The walk follows what each value depends on, and cannot tell a sound reduction from one that drops a
//! value. A trial can, but only ever takes advice away.

mod builtin;
mod call;
mod contest;
mod declare;
mod expression;
mod extremes;
mod group;
mod host;
mod input;
mod machine;
mod memory;
mod plan;
mod races;
mod statement;
mod structure;
mod thresholds;
mod value;

use crate::{Source, launch::Argument, unit::Unit};
use input::Input;
use machine::{Launch, Machine, Step, Stop};
use plan::Round;
use tree_sitter::Node;
use warpbook::internal::{Facts, shape};

/// The operations allowed in a round, over all threads and blocks.
const FUEL: usize = 12_000_000;
const PROBE_FUEL: usize = FUEL / 16;

/// A kernel with one set of template arguments.
#[derive(Clone, Copy)]
pub struct Subject<'a, 't> {
    pub unit: &'t Unit<'t>,
    pub source: &'t Source,
    pub kernel: Node<'t>,
    pub arguments: &'a [Argument<'t>],
}

fn report(n: u64, found: &str) -> String {
    format!("in a trial run at n = {n}, {found}")
}

impl<'a, 't> Subject<'a, 't> {
    fn run(
        self,
        facts: &'a Facts,
        launch: &'a Launch,
        input: Input<'a>,
        fuel: usize,
    ) -> (Step<'t, ()>, Machine<'a, 't>) {
        let mut machine = Machine::new(self, &facts.settings, launch, input, fuel);
        (machine.enter_kernel(), machine)
    }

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

    /// How two finished runs differ.
    fn disagreement(self, facts: &Facts, runs: [&Machine<'_, 't>; 2]) -> Option<String> {
        let is_partial =
            self.source.takes_partial_results && facts.axes.iter().any(|it| it.threads().is_some());
        let [a, b] = runs.map(|it| shape(it.launch.block, 1));
        // Made-up input may well index outside a table or part a block, but then it does so under every block.
        for (first, second) in runs[0].lapses().into_iter().zip(runs[1].lapses()) {
            if let (Some(lapse), None, [with, without]) | (None, Some(lapse), [without, with]) =
                (first, second, [&a, &b])
            {
                return Some(format!("a block of {with} {lapse}, and one of {without} did not"));
            }
        }
        if is_partial {
            return None;
        }
        let element = runs[0].memory.difference(&runs[1].memory)?;
        let [whole, half] = runs.map(|it| shape(it.launch.grid, 1));
        let launches =
            if a == b { format!("grids of {whole} and {half}") } else { format!("blocks of {a} and {b}") };
        Some(format!("{launches} left different values in {element}"))
    }

    /// A loop that `stuck` was still in, after more turns than its block or the size could account for.
    fn runaway(self, stuck: &Machine<'_, 't>, finished: &Machine<'_, 't>) -> Option<String> {
        let [own, other] = [stuck, finished].map(|it| it.launch.block_size() as usize);
        let (node, turns) = stuck.longest_loop()?;
        let usual = finished.turns.iter().find(|it| it.0 == node).map_or(0, |it| it.1);
        let [a, b] = [stuck, finished].map(|it| shape(it.launch.block, 1));
        (turns > 2 * (usual + 1) * own.max(other).div_ceil(own.min(other))).then(|| {
            let place = self.unit.place(node);
            format!("the loop on {place} had not ended after {turns} turns with a block of {a}, and took {usual} with {b}")
        })
    }

    /// The same for the last block of a `stuck` launch, which gets through more turns alone on the same fuel.
    fn runaway_alone(
        self,
        facts: &Facts,
        stuck: &Launch,
        input: Input,
        finished: &Machine<'_, 't>,
    ) -> Option<String> {
        let alone = Launch { window: stuck.window.clone().map(|it| it.end - 1..it.end), ..stuck.clone() };
        let (outcome, machine) = self.run(facts, &alone, input, FUEL / 4);
        self.runaway(&machine, finished).filter(|_| matches!(outcome, Err(Stop::Spent)))
    }

    /// Runs `launches` until the fuel is spent. Returns whether two were compared, or why to stop.
    fn compare(
        self,
        facts: &Facts,
        launches: &[Launch],
        input: Input,
        mut fuel: usize,
    ) -> Result<bool, Stop<'t>> {
        let run = |launch, fuel| self.run(facts, launch, input, fuel);
        let mut first = None;
        for (at, launch) in launches.iter().enumerate() {
            let (outcome, machine) = run(launch, fuel);
            let object =
                |found: Option<String>| found.map_or(Ok(()), |it| Err(Stop::Unsafe(report(launch.n, &it))));
            if matches!(outcome, Err(Stop::Spent)) {
                let largest =
                    || Some(run(launches.last()?, FUEL / 8)).filter(|it| it.0.is_ok()).map(|it| it.1);
                if machine.longest_loop().is_some() {
                    let endless = |finished| {
                        self.runaway(&machine, &finished)
                            .or_else(|| self.runaway_alone(facts, launch, input, &finished))
                    };
                    object(first.or_else(largest).and_then(endless))?;
                }
                return Ok(at > 1);
            }
            outcome?;
            fuel = machine.fuel;
            match &first {
                Some(first) => object(self.disagreement(facts, [first, &machine]))?,
                None => first = Some(machine),
            }
        }
        Ok(launches.len() > 1)
    }

    /// Why the blocks that `facts` allow are not all safe. If that cannot be tried, they get a note, unless
    /// the kernel `reduces`.
    pub fn objection(self, facts: &mut Facts, reduces: bool) -> Option<String> {
        let (mut compared, mut cause) = (0, "no two of them are legal and quick to run".into());
        for round in Round::COARSE {
            if !round.is_needed(facts, reduces, compared) {
                continue;
            }
            match self.compare(
                facts,
                &round.launches(facts, self.source.target.warp_size()),
                Input::Coarse,
                round.fuel(),
            ) {
                Ok(is_compared) => compared += usize::from(is_compared),
                Err(Stop::Unsafe(why)) => return Some(why),
                Err(Stop::Unknown(node)) => {
                    cause = format!("{} has `{}`", self.unit.place(node), self.unit.quote(node));
                }
                Err(Stop::Spent) => {}
            }
        }
        if compared == 0 {
            let untried = format!("no trial run compared its blocks, because {cause}");
            if reduces {
                return Some(format!(
                    "its reduction in shared memory may not suit every block, as {untried}"
                ));
            }
            facts.notes.push(untried);
        }
        // One short run is all that it costs to find that the kernel compares its input with nothing.
        let launches = Round::Small.launches(facts, self.source.target.warp_size());
        let (smallest, others) = launches.split_first()?;
        let probe = self.finished(facts, smallest, Input::Distinct, PROBE_FUEL)?;
        self.unsound_extreme(facts, &probe, others)
            .or_else(|| self.unsound_filter(facts, &probe, &launches, reduces))
    }
}
