//! Decisions of least total expected cost when some actions have limited capacity.
//!
//! This is a transportation problem with few sinks: one for each limited action, and one for all the
//! others together. It starts from the unlimited decisions with all prices 0, and keeps two things
//! true: every row is in a sink that is cheapest for it at the current prices, and a sink with a
//! price is at least full. Once no sink is overfull, those are the conditions for an optimum.
//!
//! `auction` removes most of the excess in linear passes, and with one limit all of it. `paths`
//! removes the rest by shortest paths.

mod auction;
mod paths;
mod problem;

use problem::Problem;

use crate::error::require;
use crate::{Amount, Policy, Posteriors, Real, Result};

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
pub fn allocate<T: Real>(
    policy: &Policy,
    posteriors: Posteriors<T>,
    amounts: &[Amount],
    limits: &[(usize, usize)],
) -> Result<Allocation> {
    let mut problem = Problem::new(policy, posteriors, amounts, limits)?;
    let places = problem.capacity.iter().fold(0, |sum: usize, &places| sum.saturating_add(places));
    require(places >= posteriors.rows(), "the limits cannot hold all rows")?;
    let mut prices = vec![0.0; problem.sinks()];
    if problem.excess() > 0 {
        auction::reduce_excess(&mut problem, &mut prices)?;
        // One limit is settled by one selection, whose price is already the least.
        if limits.len() > 1 {
            paths::remove_excess(&mut problem, &mut prices)?;
            prices = problem.least_prices()?;
        }
    }
    prices.truncate(limits.len());
    Ok(Allocation { decisions: problem.into_decisions(limits), prices })
}
