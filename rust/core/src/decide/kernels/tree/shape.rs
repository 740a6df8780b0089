//! Recognising a tree in a table of regrets.
//!
//! Suppose that a cost depends only on where the paths to the action and to the class part. Hang the
//! tree from the first action. Against that action, another then gains a fixed weight on all the classes
//! beyond each edge of its own path. So the columns on which it gains at least some level form a set, the
//! sets of all actions nest, and they are the tree. What is found is checked against every cell.

use std::collections::HashMap;

use crate::Result;
use crate::decide::kernels::regrets::Regrets;
use crate::runtime::memory::push;

/// Cells count as equal if they differ by less than this share of the largest regret.
pub(super) const ROUNDING: f64 = 1e-12;
const DEEPEST: usize = 128;

/// `weight` times the probability in some columns, on top of the sum for the node `parent`.
#[derive(Clone, Copy, Default)]
pub(super) struct Step {
    pub parent: u32,
    /// The columns, as a range of [`Shape::order`].
    pub start: u32,
    pub end: u32,
    pub weight: f64,
}

pub(super) struct Shape {
    /// The columns, with those of each node together.
    pub order: Vec<u32>,
    /// Node `i + 1`, after its parent. Node 0 has the sum 0.
    pub nodes: Vec<Step>,
    /// What each action gains on the first: so much on every column, and a last step. They are in the
    /// order of their columns, which keeps the reads of a pass close together.
    pub actions: Vec<Ending>,
}

pub(super) struct Ending {
    pub action: u16,
    pub base: f64,
    pub last: Step,
}

/// The columns on which `action` gains at least `floor`.
struct Set {
    size: usize,
    action: usize,
    floor: f64,
    /// The weight of its edge, once some path has led on beyond it.
    weight: Option<f64>,
}

/// The columns on which an action gains the same.
struct Level {
    gain: f64,
    count: usize,
    first: usize,
}

fn gains(regrets: &Regrets, action: usize) -> impl Iterator<Item = f64> {
    regrets.row(0).iter().zip(regrets.row(action)).map(|(first, own)| (first - own) / regrets.largest)
}

/// In ascending order of gain.
fn levels(gains: impl Iterator<Item = f64>) -> Option<Vec<Level>> {
    let (mut levels, mut at): (Vec<Level>, _) = (Vec::new(), 0);
    for (column, gain) in gains.enumerate() {
        let is_same = |level: &Level| (level.gain - gain).abs() < ROUNDING / 4.0;
        if !levels.get(at).is_some_and(is_same) {
            at = levels.partition_point(|level| level.gain < gain && !is_same(level));
            if !levels.get(at).is_some_and(is_same) {
                (levels.len() < DEEPEST)
                    .then(|| levels.insert(at, Level { gain, count: 0, first: column }))?;
            }
        }
        levels[at].count += 1;
    }
    Some(levels)
}

impl Shape {
    pub fn find(regrets: &Regrets) -> Result<Option<Self>> {
        // In a tree, a set is known by its size and its first column.
        let (mut sets, mut known, mut ends) = (Vec::new(), HashMap::new(), Vec::new());
        for action in 0..regrets.actions {
            let Some(levels) = levels(gains(regrets, action)) else { return Ok(None) };
            let (mut size, mut first, mut last) = (0, usize::MAX, None);
            for pair in levels.windows(2).rev() {
                (size, first) = (size + pair[1].count, first.min(pair[1].first));
                let (set, weight) =
                    (*known.entry((size, first)).or_insert(sets.len()), pair[1].gain - pair[0].gain);
                if set == sets.len() {
                    push(&mut sets, Set { size, action, floor: pair[1].gain - weight / 2.0, weight: None })?;
                }
                match last {
                    None => last = Some((set, weight)),
                    Some(_) => _ = sets[set].weight.get_or_insert(weight),
                }
            }
            if sets.len() > 2 * regrets.columns {
                return Ok(None);
            }
            ends.push((levels[0].gain, last));
        }
        let Some((order, steps, nodes)) = nest(regrets, &sets) else { return Ok(None) };
        let step = |(set, weight): (usize, f64)| Step { weight, ..steps[set] };
        let ending = |((base, last), action): ((f64, Option<_>), u16)| Ending {
            action,
            base,
            last: last.map(step).unwrap_or_default(),
        };
        let mut actions: Vec<Ending> = ends.into_iter().zip(0..).map(ending).collect();
        actions.sort_by_key(|ending| ending.last.start);
        Ok(Some(Self { order, nodes, actions }).filter(|shape| shape.reproduces(regrets)))
    }

    fn reproduces(&self, regrets: &Regrets) -> bool {
        let (mut changes, mut expected) = (vec![0.0; self.order.len() + 1], Vec::new());
        self.actions.iter().all(|&Ending { action, base, last }| {
            changes.fill(0.0);
            let parent = |step: &Step| step.parent.checked_sub(1).map(|node| self.nodes[node as usize]);
            for step in std::iter::successors(Some(last), parent) {
                changes[step.start as usize] += step.weight;
                changes[step.end as usize] -= step.weight;
            }
            expected.clear();
            expected.extend(gains(regrets, action.into()));
            let mut gain = base;
            self.order.iter().zip(&changes).all(|(&column, change)| {
                gain += change;
                (gain - expected[column as usize]).abs() <= ROUNDING
            })
        })
    }
}

/// If the sets nest: the order of the columns, each set's step, and the steps of those that are nodes.
fn nest(regrets: &Regrets, sets: &[Set]) -> Option<(Vec<u32>, Vec<Step>, Vec<Step>)> {
    let mut by_size: Vec<usize> = (0..sets.len()).collect();
    by_size.sort_by_key(|&set| std::cmp::Reverse(sets[set].size));
    // The whole comes after the sets. `next` is each one's first place that no smaller set has taken.
    let (mut owners, mut next) = (vec![sets.len(); regrets.columns], vec![0; sets.len() + 1]);
    let (mut steps, mut node_of, mut nodes) = (vec![Step::default(); sets.len()], next.clone(), Vec::new());
    for at in by_size {
        let (set, mut parent, mut size) = (&sets[at], None, 0);
        for (owner, _) in owners.iter_mut().zip(gains(regrets, set.action)).filter(|pair| pair.1 >= set.floor)
        {
            (*parent.get_or_insert(*owner) == *owner).then_some(())?;
            (*owner, size) = (at, size + 1);
        }
        let parent = parent?;
        next[at] = next[parent];
        next[parent] += size;
        let weight = set.weight.unwrap_or(0.0);
        steps[at] = Step { parent: node_of[parent], start: next[at], end: next[parent], weight };
        if set.weight.is_some() {
            nodes.push(steps[at]);
            node_of[at] = nodes.len() as u32;
        }
    }
    let mut order = vec![0; regrets.columns];
    for (column, &owner) in (0..).zip(&owners) {
        order[next[owner] as usize] = column;
        next[owner] += 1;
    }
    Some((order, steps, nodes))
}
