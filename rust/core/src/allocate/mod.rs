//! Decisions of least total expected cost when some actions have limited capacity.
//!
//! This is a transportation problem with few sinks: one for each limited action, and one for all the
//! others together. It starts from the unlimited decisions with all prices 0, and keeps two things
//! true: every row is in a sink that is cheapest for it at the current prices, and a sink with a
//! price is at least full. Once no sink is overfull, those are the conditions for an optimum.
//!
//! `warm_start` and `auction` remove most of the excess in linear passes, and with one limit `auction`
//! removes it all. `paths` removes the rest by shortest paths.

mod auction;
mod paths;
mod problem;
mod warm_start;

use problem::Problem;

use crate::error::require;
use crate::{Amount, Float, Policy, Posteriors, Result};

/// The outcome of [`allocate`].
#[derive(Clone, Debug, PartialEq)]
pub struct Allocation {
    /// The position of each row's action.
    pub decisions: Vec<u16>,
    /// For each limit, what one more place would save.
    pub prices: Vec<f64>,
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
    let mut problem = Problem::new(policy, posteriors, amounts, limits)?;
    let places = problem.capacity.iter().fold(0, |sum: usize, &places| sum.saturating_add(places));
    require(places >= posteriors.rows(), "the limits cannot hold all rows")?;
    let mut prices = solve(&mut problem)?;
    prices.truncate(limits.len());
    Ok(Allocation { decisions: problem.into_decisions(limits), prices })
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
    warm_start::raise_prices(problem, &mut prices)?;
    auction::reduce_excess(problem, &mut prices)?;
    paths::remove_excess(problem, &mut prices)?;
    problem.least_prices()
}
