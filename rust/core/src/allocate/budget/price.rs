//! The price of the budget in the linear relaxation.
//!
//! An assignment's cost plus the price times its use is a line in the price, and the cheapest assignments
//! form the lower envelope of those lines. Given one line within the budget and one over it, try the price
//! at which they cross. If nothing is cheaper there, it is the corner sought. Otherwise the cheaper
//! assignment replaces one of the two (Eisner and Severance, 1976).

use super::assignment::Assignment;
use super::blocks::Blocks;
use super::{Knapsack, Sum};
use crate::error::require;
use crate::memory::collect;
use crate::{Error, Result};

/// A saving under this share of the priced costs is rounding.
const ROUNDING: f64 = 1e-14;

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
        let blank = || Assignment::blank(rows, self.problem.sinks());
        let relaxed = |price, prices, under: &Assignment, over| {
            let (spent, under) = (under.spent, collect(under.sinks(rows))?);
            Ok(Relaxed { price, prices, under, over, spent, near: Near::default() })
        };
        let mut over = blank()?;
        blocks.assign(0.0, &mut over)?;
        if self.fits(over.spent) {
            return relaxed(0.0, over.prices.clone(), &over, Vec::new());
        }
        let mut under = blank()?;
        blocks.assign(f64::INFINITY, &mut under)?;
        if !self.fits(under.spent) {
            return Err(Error::OverBudget { group: 0, least: under.spent.value() });
        }
        let (mut between, mut trial) = (under.change_to(&over, 0.0), blank()?);
        loop {
            let price =
                if between.saved > 0.0 && between.used > 0.0 { between.saved / between.used } else { 0.0 };
            require(price.is_finite(), "the budget's price overflows; scale the uses up or the costs down")?;
            blocks.assign(price, &mut trial)?;
            let change = under.change_to(&trial, price);
            let gain = change.saved - price * change.used;
            if gain <= ROUNDING * change.size || gain.is_nan() {
                return relaxed(price, trial.prices, &under, collect(over.sinks(rows))?);
            } else if self.fits(trial.spent) {
                std::mem::swap(&mut under, &mut trial);
                between = under.change_to(&over, 0.0);
            } else {
                std::mem::swap(&mut over, &mut trial);
                between = change;
            }
        }
    }
}
