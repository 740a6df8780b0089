//! Decisions of least total expected cost when some actions have limited capacity, or share a budget.
//!
//! Capacity alone is a transportation problem with few sinks: one for each limited action, and one for all
//! the others together. It starts from the unlimited decisions with all prices 0, and keeps two things
//! true: every row is in a sink that is cheapest for it at the current prices, and a sink with a
//! price is at least full. Once no sink is overfull, those are the conditions for an optimum.
//!
//! `warm_start` and `auction` remove most of the excess in linear passes, and with one limit `auction`
//! removes it all. `paths` removes the rest by shortest paths. `insertion` takes small problems whole.
//! `budget` builds on that.

/// Runs `$body` with the number of sinks as a constant if it is small, so that loops over them unroll.
macro_rules! by_width {
    ($sinks:expr, $width:ident => $body:expr) => {
        match $sinks {
            1 => {
                let $width = 1;
                $body
            }
            2 => {
                let $width = 2;
                $body
            }
            3 => {
                let $width = 3;
                $body
            }
            4 => {
                let $width = 4;
                $body
            }
            $width => $body,
        }
    };
}

mod auction;
mod budget;
mod groups;
mod insertion;
mod paths;
mod problem;
mod warm_start;

use budget::Knapsack;
pub use budget::{Budget, Spending};
use groups::Groups;
use problem::Problem;

use crate::error::require;
use crate::memory::{collect, zeroed};
use crate::threads::{Split, poll};
use crate::{Amount, Error, Float, Policy, Posteriors, Result};

/// A rough time for each row of a group.
const NANOS_PER_ROW: f64 = 50.0;
/// A group with more rows may start threads of its own, so the groups then take turns.
const SMALL_GROUP: usize = 8000;

/// The outcome of [`allocate`] and of [`allocate_within`].
#[derive(Clone, Debug, PartialEq)]
pub struct Allocation {
    /// The position of each row's action.
    pub decisions: Vec<u16>,
    /// For each limit, what one more place would save; group after group.
    pub prices: Vec<f64>,
    /// For each group, if there is a budget.
    pub spending: Vec<Spending>,
}

/// What each group of rows must stay within.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    /// The positions of the actions that are limited.
    pub actions: &'a [usize],
    /// The most rows that each of them may take; group after group.
    pub places: &'a [usize],
    /// A total that the actions draw on.
    pub budget: Option<Budget<'a>>,
    /// The number of groups.
    pub groups: usize,
    /// Each row's group. It is not read if there is just one.
    pub group_of: &'a [usize],
}

/// `limits` pairs an action's position with the most rows that it may take.
///
/// Each row's probabilities are divided by their sum, so that adding a price to an action's costs
/// adds just that price to its expected cost.
pub fn allocate<T: Float>(
    policy: &Policy,
    posteriors: Posteriors<T>,
    amounts: &[Amount],
    limits: &[(usize, usize)],
) -> Result<Allocation> {
    let (actions, places): (Vec<_>, Vec<_>) = limits.iter().copied().unzip();
    let limits = Limits { actions: &actions, places: &places, budget: None, groups: 1, group_of: &[] };
    allocate_within(policy, posteriors, amounts, limits)
}

/// As [`allocate`], with a budget or with groups.
pub fn allocate_within<T: Float>(
    policy: &Policy,
    posteriors: Posteriors<T>,
    amounts: &[Amount],
    limits: Limits,
) -> Result<Allocation> {
    let Limits { budget, groups, group_of, .. } = limits;
    require(limits.places.len() == groups * limits.actions.len(), "each group needs every limit")?;
    require(groups == 1 || group_of.len() == posteriors.rows(), "each row needs a group")?;
    let mut actions = limits.actions.to_vec();
    if let Some(budget) = budget {
        budget.check(policy, groups)?;
        actions.extend(budget.users().filter(|action| !limits.actions.contains(action)));
    }
    let mut problem = Problem::new(policy, posteriors, amounts, &actions)?;
    let uses = budget.map(|budget| budget.by_sink(&actions, &problem)).transpose()?.unwrap_or_default();
    let unlimited = std::mem::take(&mut problem.unlimited);
    let whole = Knapsack::new(problem, uses, limits.actions.len());
    let (sinks, solved) = match groups {
        1 => limits.solve(whole, 0).map(|mut one| (std::mem::take(&mut one.sinks), vec![one]))?,
        _ => limits.solve_groups(whole)?,
    };
    Ok(Allocation {
        decisions: problem::decisions(&sinks, &actions, unlimited),
        prices: collect(solved.iter().flat_map(|one| &one.prices[..limits.actions.len()]).copied())?,
        spending: collect(solved.iter().filter_map(|one| one.spending))?,
    })
}

struct Solved {
    sinks: Vec<u16>,
    prices: Vec<f64>,
    spending: Option<Spending>,
}

impl Limits<'_> {
    fn solve(&self, mut rows: Knapsack, group: usize) -> Result<Solved> {
        let (problem, count) = (&mut rows.problem, self.actions.len());
        problem.capacity[..count].copy_from_slice(&self.places[group * count..][..count]);
        require(problem.has_room(), "the limits cannot hold all rows")?;
        let Some(budget) = self.budget else {
            return Ok(Solved { prices: solve(problem)?, sinks: rows.problem.sink_of, spending: None });
        };
        rows.total = budget.totals[group];
        match rows.solve() {
            Ok((sinks, prices, spending)) => Ok(Solved { sinks, prices, spending: Some(spending) }),
            Err(Error::OverBudget { least, .. }) => Err(Error::OverBudget { group, least }),
            Err(other) => Err(other),
        }
    }

    /// Each row's sink, and each group's outcome.
    fn solve_groups(&self, whole: Knapsack) -> Result<(Vec<u16>, Vec<Solved>)> {
        let (groups, rows) = (Groups::new(self.group_of, self.groups)?, self.group_of.len());
        let are_small = (0..self.groups).all(|group| groups.rows(group).len() <= SMALL_GROUP);
        let nanos = if are_small { NANOS_PER_ROW * rows as f64 / self.groups.max(1) as f64 } else { 0.0 };
        let parts = Split::new(self.groups, nanos, 1).map(|some| {
            let solve = |group| {
                let own = whole.subset(groups.rows(group))?;
                if are_small && group + 1 < self.groups {
                    whole.prefetch(groups.rows(group + 1));
                }
                poll().and_then(|()| self.solve(own, group))
            };
            some.map(solve).collect::<Result<Vec<_>>>()
        })?;
        let (solved, mut sinks) = (collect(parts.into_iter().flatten())?, zeroed::<u16>(rows)?);
        for (group, one) in solved.iter().enumerate() {
            groups.rows(group).iter().zip(&one.sinks).for_each(|(&row, &sink)| sinks[row] = sink);
        }
        Ok((sinks, solved))
    }
}

/// Moves rows until no sink is overfull, and returns the least prices.
fn solve(problem: &mut Problem) -> Result<Vec<f64>> {
    let mut prices = vec![0.0; problem.sinks()];
    if problem.excess() == 0 {
        return Ok(prices);
    }
    if problem.sinks() == 2 {
        // Just one sink can be overfull. One selection settles it, at a price that is already the least.
        auction::raise_price(problem, &mut prices, usize::from(problem.excess_of(1) > 0))?;
        return Ok(prices);
    }
    if !insertion::try_seating(problem)? {
        warm_start::raise_prices(problem, &mut prices)?;
        auction::reduce_excess(problem, &mut prices)?;
        paths::remove_excess(problem, &mut prices)?;
    }
    problem.least_prices()
}
