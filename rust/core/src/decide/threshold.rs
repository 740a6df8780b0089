//! Elkan's threshold, row by row.

use crate::error::require;
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Amount, Costs, Error, Result};

/// For 2 x 2 costs, writes the least probability of `class` at which `action` is taken: 0 where it
/// always wins, and infinity where it never does.
pub fn thresholds(
    costs: &Costs,
    class: usize,
    action: usize,
    amounts: &[Amount],
    out: &mut [f64],
) -> Result<()> {
    require(
        (costs.actions(), costs.classes()) == (2, 2) && class < 2 && action < 2,
        "a threshold needs 2 x 2 costs",
    )?;
    costs.check_lengths(amounts, out.len())?;
    let fill = |rows: std::ops::Range<usize>, out: &mut [f64]| {
        let mut outs = out.iter_mut();
        costs.in_checked_blocks(amounts, rows, &mut |amounts, rows, first| {
            for (row, out) in rows.zip(&mut outs) {
                let cell = |action, class| costs.cell(action, class, amounts, row);
                let false_alarm = cell(action, 1 - class) - cell(1 - action, 1 - class);
                let miss = cell(1 - action, class) - cell(action, class);
                if !(false_alarm + miss).is_finite() {
                    return Err(Error::Overflow { row: first + row });
                }
                *out = match (false_alarm, miss) {
                    (..0.0, ..0.0) => return Err(Error::Reversed { row: first + row }),
                    (0.0.., ..=0.0) => f64::INFINITY,
                    (..=0.0, _) => 0.0,
                    _ => false_alarm / (false_alarm + miss),
                };
            }
            Ok(())
        })
    };
    Split::new(out.len(), 2.0 * nanos::CELL, 1).fill(out, 1, fill).map(drop)
}
