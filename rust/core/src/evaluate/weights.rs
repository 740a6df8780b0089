//! What a mistake costs on each row, and training weights in proportion to it.

use super::outcomes::{Outcomes, sum_of};
use crate::error::require;
use crate::numeric::weights::largest_weight;
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Error, Result};

/// Writes to `out` what a wrong prediction costs over the right one, averaged over the wrong ones.
/// `right` holds each class's right action. Negative values become 0, and are counted.
pub fn mistake_costs(outcomes: &Outcomes, right: &[usize], out: &mut [f64]) -> Result<usize> {
    let (costs, classes) = (outcomes.costs, outcomes.classes);
    require(
        right.len() == costs.classes() && right.iter().all(|&action| action < costs.actions()),
        "each class needs an action",
    )?;
    require(out.len() == classes.len(), "the output needs one entry for each row")?;
    let mean_excess = |class: usize, cells: &[f64]| {
        let own = cells[right[class]];
        right.iter().fold(0.0, |sum, &action| sum + (cells[action] - own)) / (right.len() - 1) as f64
    };
    let mut column = vec![0.0; costs.actions()];
    let of_class = |class| {
        costs.cells(class, &[], 0, &mut column);
        mean_excess(class, &column)
    };
    let by_class: Option<Vec<f64>> = costs.is_constant().then(|| (0..right.len()).map(of_class).collect());
    let nanos_per_row = if by_class.is_some() { nanos::STEP } else { nanos::CELL * right.len() as f64 };
    let negatives = Split::new(out.len(), nanos_per_row, 1).fill(out, 1, |rows, out| {
        let (mut negatives, mut column) = (0, column.clone());
        outcomes.fill(rows, out, |cells, row| {
            let excess =
                by_class.as_ref().map(|known| known[usize::from(classes[row])]).unwrap_or_else(|| {
                    cells.every(row, &mut column);
                    mean_excess(classes[row].into(), &column)
                });
            negatives += usize::from(excess < 0.0);
            if (f64::MIN..=0.0).contains(&excess) { 0.0 } else { excess }
        })?;
        Ok(negatives)
    })?;
    Ok(negatives.iter().sum())
}

impl Outcomes<'_> {
    /// Multiplies `factors` by the rows' weights, and scales them to the same total as those.
    pub fn scale_to_weights(&self, factors: &mut [f64]) -> Result<()> {
        require(factors.len() == self.classes.len(), "each row needs one factor")?;
        let largest = largest_weight(factors, f64::MAX)?;
        let product = |factor: f64, row| factor / largest * self.weight(row);
        let sum = if largest > 0.0 { sum_of(factors.len(), |row| product(factors[row], row))? } else { 0.0 };
        if sum == 0.0 {
            return Err(Error::NoWeight);
        }
        let total = self.total_weight()?;
        let scaled = Split::new(factors.len(), nanos::STEP, 1).fill(factors, 1, |rows, factors| {
            rows.zip(factors).for_each(|(row, factor)| *factor = product(*factor, row) * (total / sum));
            Ok(())
        });
        scaled.map(drop)
    }

    /// For each class, the sum of `values` over its rows, in row order.
    pub fn sums_by_class(&self, values: &[f64]) -> Result<Vec<f64>> {
        require(values.len() == self.classes.len(), "each row needs one value")?;
        let mut sums = vec![0.0; self.costs.classes()];
        self.classes.iter().zip(values).for_each(|(&class, value)| sums[usize::from(class)] += value);
        Ok(sums)
    }
}
