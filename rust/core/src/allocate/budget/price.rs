//! The price of the budget in the linear relaxation.
//!
//! `alone` finds it where there are no capacities. Otherwise each price is a transportation problem.
//! An assignment's cost plus the price times its use is a line in the price, and the cheapest assignments
//! form the lower envelope of those lines. Given one line within the budget and one over it, try the price
//! at which they cross. If nothing is cheaper there, it is the corner sought. Otherwise the cheaper
//! assignment replaces one of the two (Eisner and Severance, 1976).

use std::hint::select_unpredictable;

use super::super::problem::{Problem, decisions};
use super::{Knapsack, Sum};
use crate::error::require;
use crate::memory::{collect, zeroed};
use crate::threads::poll;
use crate::{Error, Result};

/// A saving under this share of the priced costs is rounding.
const ROUNDING: f64 = 1e-14;
/// Keeps the differences of priced costs finite.
const DEAREST: f64 = 1e305;

pub(super) struct Relaxed {
    /// The least price at which the budget holds.
    pub price: f64,
    /// By sink.
    pub prices: Vec<f64>,
    /// Two assignments that are cheapest at those prices. The second is empty if the budget does not bind.
    pub under: Vec<u16>,
    pub over: Vec<u16>,
    /// By the first.
    pub spent: Sum,
    pub near: Near,
}

/// The rows that are close to another sink. No other can save anything by using less than `reach` more.
#[derive(Default)]
pub(super) struct Near {
    pub rows: Vec<usize>,
    pub reach: f64,
}

/// The rows on which two assignments differ, with both their sinks.
pub(super) fn moves<'a>(from: &'a [u16], to: &'a [u16]) -> impl Iterator<Item = (usize, (u16, u16))> + 'a {
    from.iter().copied().zip(to.iter().copied()).enumerate().filter(|(_, (from, to))| from != to)
}

impl Knapsack {
    pub(super) fn relax(&self) -> Result<Relaxed> {
        let (free, prices) = self.assign(0.0)?;
        let spent = self.spent(&free);
        if self.fits(spent) {
            return Ok(Relaxed {
                price: 0.0,
                prices,
                under: free,
                over: Vec::new(),
                spent,
                near: Near::default(),
            });
        }
        match self.relax_near_the_margin()? {
            Some(relaxed) => Ok(relaxed),
            None if self.limited == 0 => self.relax_alone(),
            None => self.relax_by_crossing(free),
        }
    }

    fn relax_by_crossing(&self, mut over: Vec<u16>) -> Result<Relaxed> {
        let mut under = self.assign(f64::INFINITY)?.0;
        let mut spent = self.spent(&under);
        if !self.fits(spent) {
            return Err(Error::OverBudget { group: 0, least: spent.value() });
        }
        loop {
            let (saved, used) =
                moves(&under, &over).fold((Sum::default(), Sum::default()), |sums, (row, step)| {
                    let (saved, used) = self.change(row, step);
                    (sums.0.plus(saved), sums.1.plus(used))
                });
            let price =
                if saved.value() > 0.0 && used.value() > 0.0 { saved.value() / used.value() } else { 0.0 };
            require(price.is_finite(), "the budget's price overflows; scale the uses up or the costs down")?;
            let ((trial, prices), mut gain, mut size, mut now) =
                (self.assign(price)?, Sum::default(), 0.0, spent);
            for (row, step) in moves(&under, &trial) {
                let (saved, used) = self.change(row, step);
                size += self.priced(row, step.0.into(), price) + price * used.abs() + saved.abs();
                (gain, now) = (gain.plus(saved - price * used), self.moved(now, row, step));
            }
            if gain.value() <= ROUNDING * size || gain.value().is_nan() {
                return Ok(Relaxed { price, prices, under, over, spent, near: Near::default() });
            } else if self.fits(now) {
                (under, spent) = (trial, now);
            } else {
                over = trial;
            }
            poll()?;
        }
    }

    /// At an infinite price, only the use counts.
    #[inline(always)]
    pub(super) fn priced(&self, row: usize, sink: usize, price: f64) -> f64 {
        let (cost, used) = (self.problem.costs(row)[sink], self.uses(row)[sink]);
        if price == f64::INFINITY { used } else { cost + price * used }
    }

    /// The sink of least priced cost, from `first` on.
    #[inline(always)]
    fn cheapest(&self, row: usize, first: usize, price: f64) -> u16 {
        let mut best = (f64::INFINITY, first as u16);
        for sink in first..self.problem.sinks() {
            let priced = self.priced(row, sink, price);
            best = select_unpredictable(priced < best.0, (priced, sink as u16), best);
        }
        best.1
    }

    /// The cheapest assignment at a price for the budget, and the prices of the sinks.
    fn assign(&self, price: f64) -> Result<(Vec<u16>, Vec<f64>)> {
        let (limited, sinks, by_rule) = (self.limited, self.problem.sinks(), &self.problem.sink_of);
        let best_from = |row: usize, first: usize| match by_rule[row] {
            sink if price == 0.0 && usize::from(sink) >= first => sink,
            _ => self.cheapest(row, first, price),
        };
        if limited == 0 && price == 0.0 {
            return Ok((collect(by_rule.iter().copied())?, vec![0.0; sinks]));
        }
        // The sinks with no capacity become one.
        let capacity = self.problem.capacity[..sinks.min(limited + 1)].to_vec();
        let unlimited = collect((0..self.rows()).map(|row| best_from(row, limited)))?;
        let mut costs = zeroed::<f64>(self.rows() * capacity.len())?;
        for (row, costs) in costs.chunks_exact_mut(capacity.len()).enumerate() {
            for (sink, cost) in costs.iter_mut().enumerate() {
                let sink = if sink < limited { sink } else { unlimited[row].into() };
                *cost = self.priced(row, sink, price).min(DEAREST);
            }
        }
        let starts = collect((0..self.rows()).map(|row| best_from(row, 0).min(limited as u16)))?;
        let mut merged = Problem::of(costs, starts, capacity)?;
        let mut prices = super::super::solve(&mut merged)?;
        prices.resize(sinks, 0.0);
        Ok((decisions(&merged.sink_of, &collect(0..limited)?, unlimited), prices))
    }
}
