//! The price of the budget in the linear relaxation.
//!
//! An assignment's cost plus the price times its use is a line in the price, and the cheapest assignments
//! form the lower envelope of those lines. Given one line within the budget and one over it, try the price
//! at which they cross. If nothing is cheaper there, it is the corner sought. Otherwise the cheaper
//! assignment replaces one of the two (Eisner and Severance, 1976).
//!
//! With no capacities, a row that has the same action in both keeps it at every price between. It drops
//! out, so the rounds shrink by about half each.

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
}

impl Knapsack {
    pub(super) fn relax(&self) -> Result<Relaxed> {
        let (mut over, mut prices) = self.assign(0.0)?;
        let spent = self.spent(&over);
        if self.fits(spent) {
            return Ok(Relaxed { price: 0.0, prices, under: over, over: Vec::new(), spent });
        }
        if let Some(relaxed) = self.relax_near_the_margin()? {
            return Ok(relaxed);
        }
        let mut under = self.assign(f64::INFINITY)?.0;
        let (mut spent, mut open) = (self.spent(&under), collect(0..self.rows())?);
        if !self.fits(spent) {
            return Err(Error::OverBudget { group: 0, least: spent.value() });
        }
        let mut trial = zeroed::<u16>(self.rows())?;
        loop {
            let price = self.crossing(&mut open, &under, &over);
            require(price.is_finite(), "the budget's price overflows; scale the uses up or the costs down")?;
            if self.limited > 0 {
                (trial, prices) = self.assign(price)?;
            }
            let (mut gain, mut size, mut now) = (Sum::default(), 0.0, spent);
            for &row in &open {
                if self.limited == 0 {
                    trial[row] = self.cheapest(row, 0, price).1;
                }
                let step = (under[row], trial[row]);
                let ((saved, used), before) =
                    (self.change(row, step), self.priced(row, step.0.into(), price));
                size +=
                    select_unpredictable(step.0 == step.1, 0.0, before + price * used.abs() + saved.abs());
                (gain, now) = (gain.plus(saved - price * used), self.moved(now, row, step));
            }
            if gain.value() <= ROUNDING * size || gain.value().is_nan() {
                return Ok(Relaxed { price, prices, under, over, spent });
            }
            let replaced = if self.fits(now) { &mut under } else { &mut over };
            open.iter().for_each(|&row| replaced[row] = trial[row]);
            spent = if self.fits(now) { now } else { spent };
            poll()?;
        }
    }

    /// The price at which two assignments cost the same. Rows that are settled leave `open`.
    fn crossing(&self, open: &mut Vec<usize>, under: &[u16], over: &[u16]) -> f64 {
        if self.limited == 0 {
            let mut kept = 0;
            for at in 0..open.len() {
                let row = open[at];
                open[kept] = row;
                kept += usize::from(under[row] != over[row]);
            }
            open.truncate(kept);
        }
        let (saved, used) = open.iter().fold((Sum::default(), Sum::default()), |sums, &row| {
            let (saved, used) = self.change(row, (under[row], over[row]));
            (sums.0.plus(saved), sums.1.plus(used))
        });
        if saved.value() > 0.0 && used.value() > 0.0 { saved.value() / used.value() } else { 0.0 }
    }

    /// At an infinite price, only the use counts.
    #[inline(always)]
    pub(super) fn priced(&self, row: usize, sink: usize, price: f64) -> f64 {
        let (cost, used) = (self.problem.costs(row)[sink], self.uses(row)[sink]);
        if price == f64::INFINITY { used } else { cost + price * used }
    }

    /// The least priced cost among the sinks from `first` on, and its sink.
    #[inline(always)]
    fn cheapest(&self, row: usize, first: usize, price: f64) -> (f64, u16) {
        let (costs, mut best) = (self.problem.costs(row), (f64::INFINITY, first as u16));
        for sink in first..costs.len() {
            let priced = self.priced(row, sink, price);
            let breaks_tie =
                price == f64::INFINITY && (priced == best.0) & (costs[sink] < costs[usize::from(best.1)]);
            best = select_unpredictable((priced < best.0) | breaks_tie, (priced, sink as u16), best);
        }
        best
    }

    /// The cheapest assignment at a price for the budget, and the prices of the sinks.
    fn assign(&self, price: f64) -> Result<(Vec<u16>, Vec<f64>)> {
        let (limited, sinks, by_rule) = (self.limited, self.problem.sinks(), &self.problem.sink_of);
        let best_from = |row: usize, first: usize| match by_rule[row] {
            sink if price == 0.0 && usize::from(sink) >= first => sink,
            _ => self.cheapest(row, first, price).1,
        };
        if limited == 0 {
            return Ok((collect((0..self.rows()).map(|row| best_from(row, 0)))?, vec![0.0; sinks]));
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
