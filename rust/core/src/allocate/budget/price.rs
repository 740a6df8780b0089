//! The price of the budget in the linear relaxation.
//!
//! An assignment's cost plus the price times its use is a line in the price, and the cheapest assignments
//! form the lower envelope of those lines. Given one line within the budget and one over it, try the price
//! at which they cross, and let the cheapest assignment there replace one of the two (Eisner and Severance,
//! 1976). Once they cross at a price already tried, that is the corner sought. The prices tried close in from
//! both sides, so rounding cannot make the search circle.

use super::assignment::Assignment;
use super::blocks::Blocks;
use super::{Knapsack, Sum};
use crate::error::require;
use crate::{Error, Result};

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

impl Knapsack {
    pub(super) fn relax(&self) -> Result<Relaxed> {
        self.relax_near_the_margin()?.map_or_else(|| self.relax_by_crossing(), Ok)
    }

    fn relax_by_crossing(&self) -> Result<Relaxed> {
        let (mut blocks, rows) = (Blocks::new(self)?, self.rows());
        let blank = || Assignment::blank(rows, self.limited);
        let relaxed = |at: &Assignment, under: &Assignment, over| {
            let (price, spent, mut prices) = (at.price, under.spent, at.prices.clone());
            prices.resize(self.problem.sinks(), 0.0);
            Ok(Relaxed { price, prices, under: under.sinks(rows)?, over, spent, near: Near::default() })
        };
        let mut over = blank()?;
        blocks.assign(0.0, &mut over)?;
        if self.fits(over.spent) {
            return relaxed(&over, &over, Vec::new());
        }
        require(over.spent.value().is_finite(), "the uses overflow when they are added; cap the largest")?;
        let mut under = blank()?;
        blocks.assign(f64::INFINITY, &mut under)?;
        if !self.fits(under.spent) {
            return Err(Error::OverBudget { group: 0, least: under.spent.value() });
        }
        let mut trial = blank()?;
        loop {
            let price = under.saving(&over) / over.spent.less(under.spent);
            require(
                price < f64::INFINITY,
                "the budget's price overflows; scale the uses up or the costs down",
            )?;
            if price <= over.price || price >= under.price {
                return relaxed(if price <= over.price { &over } else { &under }, &under, over.sinks(rows)?);
            }
            blocks.assign(price, &mut trial)?;
            std::mem::swap(if self.fits(trial.spent) { &mut under } else { &mut over }, &mut trial);
        }
    }
}
