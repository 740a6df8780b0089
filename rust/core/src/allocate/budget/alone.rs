//! The price of a budget with no capacities beside it: a weighted selection.
//!
//! As the price rises, a row steps from its best sink down the convex hull of use and cost. The price sought
//! is that of the step which brings the total within the budget.

use std::hint::select_unpredictable;

use super::price::Relaxed;
use super::{Knapsack, Sum};
use crate::error::require;
use crate::memory::{collect, push, with_room};
use crate::threads::{poll, poll_at};
use crate::{Error, Result};

struct Step {
    /// The bits of the price at which it is taken, which sort as that does.
    price: u64,
    row: usize,
    sinks: (u16, u16),
}

impl Knapsack {
    /// The rule's own decisions must be over the budget.
    pub(super) fn relax_alone(&self) -> Result<Relaxed> {
        // Sums go up from the least use, since small uses would be lost in coming down from a vast one.
        let (mut steps, mut spent) = by_width!(self.problem.sinks(), width => self.steps(width))?;
        if !self.fits(spent) {
            return Err(Error::OverBudget { group: 0, least: spent.value() });
        }
        let mut rest = &mut steps[..];
        while let half @ 1.. = rest.len() / 2 {
            rest.select_nth_unstable_by_key(half, |step| step.price);
            let undone = |sum, &Step { row, sinks: (from, to), .. }| self.moved(sum, row, (to, from));
            let without = rest[half..].iter().fold(spent, undone);
            (spent, rest) =
                if self.fits(without) { (without, &mut rest[..half]) } else { (spent, &mut rest[half..]) };
            if half > 1 << 16 {
                poll()?;
            }
        }
        let price = rest.first().map_or(0, |step| step.price);
        let mut sinks =
            [collect(self.problem.sink_of.iter().copied())?, collect(self.problem.sink_of.iter().copied())?];
        for &Step { price: own, row, sinks: (_, to) } in steps.iter().filter(|step| step.price <= price) {
            for sinks in &mut sinks[..1 + usize::from(own < price)] {
                sinks[row] = select_unpredictable(self.change(row, (sinks[row], to)).1 < 0.0, to, sinks[row]);
            }
        }
        let ([under, over], prices) = (sinks, vec![0.0; self.problem.sinks()]);
        let spent = self.spent(&under);
        require(self.fits(spent), "the uses are too far apart to be added; cap the largest")?;
        Ok(Relaxed { price: f64::from_bits(price), prices, under, over, spent, near: Default::default() })
    }

    /// Every step, and what is spent after them all.
    #[inline(always)]
    fn steps(&self, width: usize) -> Result<(Vec<Step>, Sum)> {
        let (mut steps, mut least) = (with_room(2 * self.rows())?, self.already);
        for (row, &start) in self.problem.sink_of.iter().enumerate() {
            let ((costs, uses), mut at, mut price) = (self.row(row, width), usize::from(start), 0);
            while uses[at] > 0.0 {
                // Prices are compared by their bits, which takes no branch.
                let mut next = (u64::MAX, at);
                for (sink, (cost, used)) in costs.iter().zip(uses).enumerate() {
                    let own = (((cost - costs[at]) / (uses[at] - used)).to_bits() as i64).max(0) as u64;
                    let own = select_unpredictable(*used < uses[at], own, u64::MAX);
                    next = select_unpredictable(own < next.0, (own, sink), next);
                }
                if next.1 == at {
                    break;
                }
                price = next.0.clamp(price, f64::MAX.to_bits());
                push(&mut steps, Step { price, row, sinks: (at as u16, next.1 as u16) })?;
                at = next.1;
            }
            least = least.plus(uses[at]);
            poll_at(row)?;
        }
        Ok((steps, least))
    }
}
