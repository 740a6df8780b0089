//! A tree arranged for its pass. Sibling leaves differ only in their own probabilities, so a family of
//! them is one candidate, with the greatest of those.

use std::ops::Range;

use super::shape::{Ending, Shape, Step};

/// Finding the winner within a family takes a scan of it.
const LARGEST_FAMILY: usize = 24;

pub(super) struct Candidate {
    pub base: f64,
    /// For a family, its one run.
    pub last: Step,
    /// Its actions, in [`Plan::actions`]. Those of a family are in the order of its run.
    pub members: Range<usize>,
}

/// Its steps count in runs of columns, not in columns.
pub(super) struct Plan {
    pub order: Vec<u32>,
    /// Where each run begins in `order`, and where the last ends.
    pub bounds: Vec<u32>,
    pub nodes: Vec<Step>,
    /// The families come first.
    pub candidates: Vec<Candidate>,
    pub families: usize,
    pub actions: Vec<u16>,
}

impl Plan {
    pub fn new(Shape { order, mut nodes, actions }: Shape) -> Self {
        let (mut taken, mut bounds) = (vec![false; order.len()], vec![0, order.len() as u32]);
        let is_leaf = |ending: &Ending| {
            ending.last.end == ending.last.start + 1
                && !std::mem::replace(&mut taken[ending.last.start as usize], true)
        };
        let (leaves, others): (Vec<Ending>, Vec<Ending>) = actions.into_iter().partition(is_leaf);
        let steps = nodes.iter().chain(others.iter().map(|ending| &ending.last));
        bounds.extend(steps.flat_map(|step| [step.start, step.end]));
        bounds.sort_unstable();
        let are_siblings = |a: &Ending, b: &Ending| {
            (a.base, a.last.parent, a.last.weight, a.last.end)
                == (b.base, b.last.parent, b.last.weight, b.last.start)
                && bounds.binary_search(&b.last.start).is_err()
        };
        let families: Vec<_> =
            leaves.chunk_by(are_siblings).flat_map(|run| run.chunks(LARGEST_FAMILY)).collect();
        let (mut candidates, mut actions) = (Vec::new(), Vec::new());
        for group in families.iter().copied().chain(others.chunks(1)) {
            let last = Step { end: group[group.len() - 1].last.end, ..group[0].last };
            candidates.push(Candidate {
                base: group[0].base,
                last,
                members: actions.len()..actions.len() + group.len(),
            });
            actions.extend(group.iter().map(|ending| ending.action));
            bounds.extend([last.start, last.end]);
        }
        bounds.sort_unstable();
        bounds.dedup();
        for step in nodes.iter_mut().chain(candidates.iter_mut().map(|candidate| &mut candidate.last)) {
            [step.start, step.end] =
                [step.start, step.end].map(|place| bounds.partition_point(|&bound| bound < place) as u32);
        }
        Self { order, bounds, nodes, candidates, families: families.len(), actions }
    }

    #[inline(always)]
    pub fn run(&self, run: usize) -> &[u32] {
        &self.order[self.bounds[run] as usize..self.bounds[run + 1] as usize]
    }
}
