//! Solving only for the rows near the margin.
//!
//! A sample gives rough prices. Rows whose best sink is far ahead at those are fixed there, and the others
//! are solved for exactly. If each fixed row is still in a cheapest sink at the resulting prices, that is the
//! optimum of the whole. Otherwise more rows are freed, so a sample that misleads only costs time.

use std::hint::select_unpredictable;

use super::super::warm_start::sample;
use super::Knapsack;
use super::price::Relaxed;
use crate::memory::{collect, zeroed};
use crate::select::{ordered_key, smallest};
use crate::threads::poll;
use crate::{Error, Result};

const ONE_IN: usize = 16;
const FEWEST_ROWS: usize = 8192;
/// A row that is dearer than its best by this share is not in a cheapest sink.
const ROUNDING: f64 = 1e-13;

impl Knapsack {
    /// `None` if it takes most of the rows.
    pub(super) fn relax_near_the_margin(&self) -> Result<Option<Relaxed>> {
        let rows = self.rows();
        if rows < FEWEST_ROWS {
            return Ok(None);
        }
        let mut some = self.subset(&sample(rows, ONE_IN)?)?;
        some.problem.capacity[..self.limited].iter_mut().for_each(|places| *places = places.div_ceil(ONE_IN));
        (some.total, some.already) =
            ((self.total - self.already.value()) / ONE_IN as f64, Default::default());
        let Some(rough) = some.relax_if_possible()? else { return Ok(None) };
        let (mut sinks, mut leads) = (zeroed::<u16>(rows)?, zeroed::<u64>(rows)?);
        for (row, (sink, lead)) in sinks.iter_mut().zip(&mut leads).enumerate() {
            let (mut best, mut second) = ((f64::INFINITY, 0), f64::INFINITY);
            for (other, cost) in self.at_prices(row, &rough).enumerate() {
                let loser = if cost < best.0 { best.0 } else { cost };
                second = if loser < second { loser } else { second };
                best = select_unpredictable(cost < best.0, (cost, other as u16), best);
            }
            (*sink, *lead) = (best.1, ordered_key(second - best.0));
        }
        let mut wanted = rows / 32 + 8 * rows.isqrt();
        loop {
            let cut = smallest(&leads, wanted.min(rows))?.key;
            let near = collect((0..rows).filter(|&row| leads[row] <= cut))?;
            if near.len() > rows / 2 {
                return Ok(None);
            }
            if let Some(mut found) = self.relax_only(&near, &sinks)? {
                let mut holds = true;
                for (row, lead) in leads.iter_mut().enumerate().filter(|(_, lead)| **lead > cut) {
                    let own = self.priced(row, sinks[row].into(), found.price)
                        + found.prices[usize::from(sinks[row])];
                    if self
                        .at_prices(row, &found)
                        .fold(false, |any, cost| any | (cost < own * (1.0 - ROUNDING)))
                    {
                        (*lead, holds) = (0, false);
                    }
                }
                if holds {
                    for part in
                        [&mut found.under, &mut found.over].into_iter().filter(|part| !part.is_empty())
                    {
                        near.iter().zip(&*part).for_each(|(&row, &sink)| sinks[row] = sink);
                        *part = collect(sinks.iter().copied())?;
                    }
                    return Ok(Some(found));
                }
            }
            wanted = 3 * near.len();
            poll()?;
        }
    }

    #[inline(always)]
    fn at_prices(&self, row: usize, at: &Relaxed) -> impl Iterator<Item = f64> {
        let sinks = self.problem.costs(row).iter().zip(self.uses(row)).zip(&at.prices);
        sinks.map(|((cost, used), price)| cost + at.price * used + price)
    }

    /// For the rows `near`, with the others fixed in their `sinks`.
    fn relax_only(&self, near: &[usize], sinks: &[u16]) -> Result<Option<Relaxed>> {
        let (mut part, mut load) = (self.subset(near)?, crate::count_classes(sinks, self.problem.sinks())?);
        let mut next = near.iter().peekable();
        for (row, &sink) in sinks.iter().enumerate() {
            match next.next_if_eq(&&row) {
                Some(_) => load[usize::from(sink)] -= 1,
                None => part.already = part.already.plus(self.uses(row)[usize::from(sink)]),
            }
        }
        for (places, &taken) in part.problem.capacity[..self.limited].iter_mut().zip(&load) {
            let Some(left) = places.checked_sub(taken) else { return Ok(None) };
            *places = left;
        }
        part.relax_if_possible()
    }

    fn relax_if_possible(&self) -> Result<Option<Relaxed>> {
        match self.problem.has_room().then(|| self.relax()).transpose() {
            Err(Error::OverBudget { .. }) => Ok(None),
            other => other,
        }
    }
}
