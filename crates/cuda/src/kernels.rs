//! Each kernel of a file: whether its block is free, set by a name, or fixed.

use crate::{
    Source, counts,
    launch::{Argument, Launch},
    preprocess::Origin,
    sizing::Sizing,
    syntax::Syntax,
    trial::Subject,
    unit::Unit,
    walk::{self, Assumption, Reading, add_rules},
};
use rayon::prelude::*;
use tree_sitter::Node;
use warpbook::{
    internal::{Axis, Facts, Freedom, Limit, Rule, Setting},
    model::Kernel,
};

/// A name is not advised on if more launches than this would have to be checked.
const MAX_LAUNCHES: usize = 32;

/// A kernel with one set of template arguments, and its launches.
struct Instance<'t> {
    unit: &'t Unit<'t>,
    source: &'t Source,
    node: Node<'t>,
    arguments: Vec<Argument<'t>>,
    launches: Vec<Launch<'t>>,
}

pub struct Found {
    pub facts: Facts,
    /// The names that the kernel or its launch depends on.
    named: Vec<String>,
    /// Why it is tied to its block, if its settings cannot be changed after all.
    untuned: Option<Facts>,
}

fn settings(origins: &[Option<Origin>; 3]) -> Vec<Setting> {
    let one = |(axis, origin): (usize, &Option<Origin>)| {
        origin.clone().map(|it| Setting { name: it.name, axis, place: it.place })
    };
    origins.iter().enumerate().filter_map(one).collect()
}

fn names(facts: &Facts) -> String {
    Vec::from_iter(facts.settings.iter().map(|it| it.name.as_str())).join(" and ")
}

/// Gives `facts` its settings. An axis that none sets stays at 1, and one name gives one length.
fn set_by(mut facts: Facts, settings: &[Setting]) -> Option<Facts> {
    let is_set = |axis: usize| settings.iter().any(|it| it.axis == axis);
    if settings.is_empty()
        || (0..3).any(|axis| !is_set(axis) && !matches!(facts.axes[axis], Axis::Unused | Axis::Blocks(_)))
    {
        return None;
    }
    for setting in settings {
        match facts.settings.iter().find(|it| it.name == setting.name) {
            Some(_) if facts.axes[setting.axis] == Axis::Unused => return None,
            Some(first) => {
                let why = format!("{} sets two sides of the block, so they are equal", setting.name);
                facts.rules.push(Rule { limit: Limit::Equal(first.axis, setting.axis), why });
            }
            None => facts.settings.push(setting.clone()),
        }
    }
    Some(facts)
}

impl<'t> Instance<'t> {
    fn read(&self, assumption: &Assumption) -> Reading {
        let mut reading = walk::read(self.unit, self.source, self.node, &self.arguments, assumption);
        // If the source's own launch breaks a rule, the kernel does not mean what it was read to mean.
        if let Some(own) =
            self.launched_with().filter(|_| assumption.block.is_none() && reading.objection.is_none())
        {
            let mut facts = reading.facts.clone();
            facts.rules.retain(|rule| !matches!(&rule.limit, Limit::Divides(_, size) if size.grows()));
            if facts.accesses.iter().all(|access| !access.is_atomic) {
                facts.axes = [Axis::Unknown, Axis::Unknown, Axis::Unknown];
            }
            reading.objection = Kernel::from(facts)
                .forbids(own, 1)
                .map(|why| format!("its own launch is at odds with the code ({why})"));
        }
        reading
    }

    fn subject(&self) -> Subject<'_, 't> {
        Subject { unit: self.unit, source: self.source, kernel: self.node, arguments: &self.arguments }
    }

    /// Why a trial run shows that the blocks which a `reading` allows are not all safe.
    fn try_out(&self, reading: &mut Reading) -> Option<String> {
        let race = reading.may_race.then(|| self.subject().race(&reading.facts)).flatten();
        race.or_else(|| {
            reading.needs_trial.then(|| self.subject().objection(&mut reading.facts, reading.reduces))?
        })
    }

    /// The block of every launch, if they agree.
    fn launched_with(&self) -> Option<[u32; 3]> {
        let block =
            |launch: &Launch| launch.block.as_ref().map(|sides| sides.each_ref().map(|it| it.value as u32));
        block(self.launches.first()?).filter(|first| self.launches.iter().all(|it| block(it) == Some(*first)))
    }

    /// The names that set the block, if changing them would change nothing else.
    fn settings(&self, free: &Reading) -> Option<Vec<Setting>> {
        let found = match self.launches.first() {
            None => settings(&free.tiles.each_ref().map(|tile| tile.as_ref()?.1.clone())),
            Some(first) => {
                self.launched_with()?;
                let origins =
                    |launch: &Launch| Some(launch.block.as_ref()?.each_ref().map(|it| it.origin.clone()));
                let is_named =
                    first.block.as_ref()?.iter().all(|side| side.origin.is_some() || side.value == 1);
                let is_alike = |launch: &Launch| {
                    origins(launch) == origins(first)
                        && !launch.block_names.iter().any(|it| launch.passed_names.contains(it))
                };
                settings(&origins(first).filter(|_| is_named && self.launches.iter().all(is_alike))?)
            }
        };
        found.iter().all(|it| !self.unit.source.tested.contains(&it.name)).then_some(found)
    }

    /// `facts` with their `settings`, if every launch would follow them. If one would not, `notes` say so.
    fn set(&self, facts: Facts, settings: &[Setting], notes: &mut Vec<String>) -> Option<Facts> {
        let mut facts = set_by(facts, settings)?;
        let Some(own) = self.launched_with() else { return Some(facts) };
        if self.launches.len() > MAX_LAUNCHES {
            notes.push(format!("it has too many launches to check that they follow {}", names(&facts)));
            return None;
        }
        for launch in &self.launches {
            match (Sizing { subject: self.subject(), launch, settings, own }).rules(&facts) {
                Ok(rules) => add_rules(&mut facts.rules, rules),
                Err(part) => {
                    let (names, place) = (names(&facts), &launch.place);
                    notes.push(format!(
                        "the {part} of the launch on {place} may not follow a new value of {names}"
                    ));
                    return None;
                }
            }
        }
        Some(facts)
    }

    /// The kernel under the one block that its launch or its indexing shows.
    fn fixed(&self, free: &Reading, objection: &str) -> Facts {
        let launched = self.launched_with();
        let tiles = free.tiles.each_ref().map(|tile| tile.as_ref().map_or(Some(1), |it| it.0));
        let implied =
            tiles[0].zip(tiles[1]).zip(tiles[2]).map(|((x, y), z)| [x, y, z]).filter(|it| *it != [1; 3]);
        let refusal = || Facts {
            freedom: Freedom::Unknown(format!(
                "{objection}, and the source does not show one block that it is launched with"
            )),
            notes: Vec::new(),
            ..free.facts.clone()
        };
        let Some(block) = launched.or(implied) else { return refusal() };

        let mut reading = self.read(&Assumption { block: Some(block), tuned: Vec::new() });
        let (is_sized, rules) =
            reading.facts.rules.drain(..).partition(|rule| matches!(rule.limit, Limit::Divides(..)));
        let others = Kernel::from(Facts { rules, ..reading.facts.clone() });
        let is_understood = reading.objection.is_none() && others.forbids(block, 1 << 20).is_none();
        // A thread that stores several elements has a block smaller than its tile.
        let stores =
            || reading.facts.accesses.iter().filter(|it| !it.is_shared && it.stores != Default::default());
        let is_coarse = stores().any(|it| {
            it.is_neighbour || (it.depth > 0 && !it.stores.grows() && it.step != Some(Default::default()))
        });
        if launched.is_none() && (!is_understood || is_coarse) {
            return refusal();
        }
        let freedom = Freedom::Fixed(block, format!("the source fixes the block: {objection}"));
        // How many tiles a problem has is for the host to know.
        let is_counted = |axis: &Axis| matches!(axis, Axis::Blocks(count) if count.grows());
        match is_understood && !reading.facts.axes.iter().any(is_counted) {
            true => Facts { freedom, rules: is_sized, ..reading.facts },
            false => Facts {
                freedom,
                axes: block.map(|side| if side > 1 { Axis::Unknown } else { Axis::Unused }),
                notes: Vec::new(),
                ..reading.facts
            },
        }
    }

    fn analyse(&self) -> Found {
        if let Some(error) = self.unit.error_in(self.node) {
            let freedom =
                Freedom::Unknown(format!("{} has a {}", self.unit.place(error), self.unit.complaint(error)));
            return Found { facts: Facts { freedom, ..Facts::default() }, named: Vec::new(), untuned: None };
        }
        let mut free = self.read(&Assumption::default());
        let mut named = Vec::from_iter(free.named.iter().cloned());
        for launch in &self.launches {
            named.extend_from_slice(&launch.block_names);
            // A kernel that combines partial results is told how many there are.
            if !self.source.takes_partial_results {
                named.extend(launch.grid_names.iter().chain(&launch.passed_names).cloned());
            }
        }
        let roots = Vec::from_iter(self.arguments.iter().map(|it| it.node).chain([self.node]));
        if let Some(failure) = free.failure.take().or_else(|| self.unit.hidden_effect(&roots)) {
            // What was seen of a kernel that could not be followed is not the whole, so none of it is kept.
            return Found {
                facts: Facts { freedom: Freedom::Unknown(failure), ..Facts::default() },
                named,
                untuned: None,
            };
        }
        free.objection = free.objection.take().or_else(|| self.try_out(&mut free));
        let mut notes = Vec::new();
        let tuned = self.settings(&free).and_then(|settings| {
            if !settings.iter().any(|it| free.named.contains(&it.name)) {
                return self.set(
                    free.objection.is_none().then(|| free.facts.clone())?,
                    &settings,
                    &mut notes,
                );
            }
            let tuned = settings.iter().map(|it| (it.name.clone(), it.axis)).collect();
            let mut reading = self.read(&Assumption { block: None, tuned });
            let is_sound = reading.objection.is_none() && reading.failure.is_none();
            reading.facts = self.set(is_sound.then_some(reading.facts)?, &settings, &mut notes)?;
            let Some(found) = self.try_out(&mut reading) else {
                return Some(reading.facts);
            };
            // Any other objection is to a block that does not follow these names, which says less.
            free.objection = free.objection.take().and(Some(found));
            None
        });
        let mut plain = free
            .objection
            .as_ref()
            .map_or_else(|| free.facts.clone(), |objection| self.fixed(&free, objection));
        plain.notes.extend(notes);
        match tuned {
            Some(facts) => Found { facts, named, untuned: Some(plain) },
            None => Found { facts: plain, named, untuned: None },
        }
    }
}

fn instances<'t>(unit: &'t Unit<'t>, source: &'t Source, node: Node<'t>) -> Vec<(String, Instance<'t>)> {
    let name = unit.declarator(node.field("declarator")).name;
    let instance = |arguments| Instance { unit, source, node, arguments, launches: Vec::new() };
    let mut all: Vec<(String, Instance)> = Vec::new();
    for launch in unit.launches_of(name) {
        let spell = |it: &Argument| {
            it.constant.as_ref().and_then(|it| it.origin.clone()).map_or(unit.quote(it.node), |it| it.name)
        };
        let arguments: Vec<_> = launch.arguments.iter().map(spell).collect();
        let full =
            if arguments.is_empty() { name.into() } else { format!("{name}<{}>", arguments.join(", ")) };
        if !all.iter().any(|it| it.0 == full) {
            all.push((full.clone(), instance(launch.arguments.clone())));
        }
        if let Some((_, instance)) = all.iter_mut().find(|it| it.0 == full) {
            instance.launches.push(launch);
        }
    }
    if all.is_empty() { vec![(name.into(), instance(Vec::new()))] } else { all }
}

/// A name that sets one kernel's block may set another's, or its tiles. It is advised on only if any value
/// that suits the one suits the others.
fn reconcile(found: &[Found], at: usize) -> Facts {
    let mut facts = found[at].facts.clone();
    let shares = |(other, it): &(usize, &Found)| {
        *other != at && found[at].facts.settings.iter().any(|setting| it.named.contains(&setting.name))
    };
    for (_, Found { facts: other, .. }) in found.iter().enumerate().filter(shares) {
        let unused = |it: &Facts| it.axes.each_ref().map(|axis| *axis == Axis::Unused);
        let names = names(&facts);
        if other.settings != facts.settings || unused(other) != unused(&facts) {
            let mut untuned = found[at].untuned.clone().unwrap_or(facts);
            untuned.notes.push(format!(
                "{} also depends on {names}, so give this kernel a block of its own",
                other.name
            ));
            return untuned;
        }
        let theirs = |rule: &Rule| Rule { why: format!("in {}, {}", other.name, rule.why), ..rule.clone() };
        add_rules(&mut facts.rules, other.rules.iter().map(theirs));
        facts.launch_bound = facts.launch_bound.into_iter().chain(other.launch_bound).min();
        facts.notes.push(format!("the block of {} is also set by {names}", other.name));
    }
    facts
}

pub fn all<'t>(unit: &'t Unit<'t>, source: &'t Source) -> Vec<Facts> {
    let analyse = |(name, instance): (String, Instance<'t>)| {
        let node = instance.node;
        let (mut one, (file, line)) = (instance.analyse(), unit.position(node));
        let counts = if node.has_error() { Vec::new() } else { counts::of(unit, node) };
        for facts in std::iter::once(&mut one.facts).chain(&mut one.untuned) {
            (facts.name, facts.file, facts.line) = (name.clone(), unit.source.file_name(file), line);
            facts.launched_with = instance.launched_with().map(|block| facts.as_seen(block));
            facts.counts.clone_from(&counts);
        }
        one
    };
    let instances = Vec::from_iter(unit.kernels.iter().flat_map(|&node| instances(unit, source, node)));
    // One kernel's trial run can take a hundred times as long as another's analysis.
    let found: Vec<_> = instances.into_par_iter().with_max_len(1).map(analyse).collect();
    (0..found.len()).map(|at| reconcile(&found, at)).collect()
}
