//! What the screens leave of a block of rows, and how the rule settles it.

use std::ops::Range;

use fearless_simd::{prelude::*, u8x64};

use crate::decide::exact::Exact;
use crate::decide::rule::{Batch, Rule, Space};
use crate::simd::{dispatch_widest, for_each_bit};
use crate::{Error, Float, Result};

/// Fewer rows than this go one by one, not to a kernel with idle lanes.
pub(super) const FEWEST_ROWS: usize = 4;

/// Up to this many cells, summing them all is quicker than listing a row's survivors.
pub(super) const FEW_CELLS: usize = 4200;

/// Rows, each with actions among which are all that are tied for it. None stands for all.
#[derive(Default)]
pub(super) struct Contests {
    rows: Vec<(usize, Range<usize>)>,
    survivors: Vec<u16>,
}

impl Contests {
    #[inline]
    pub fn push(&mut self, row: usize, survivors: &[u16]) {
        let start = self.survivors.len();
        self.survivors.extend_from_slice(survivors);
        self.rows.push((row, start..self.survivors.len()));
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (usize, &[u16])> {
        self.rows.iter().map(|(row, range)| (*row, &self.survivors[range.clone()]))
    }

    pub fn clear(&mut self) {
        self.rows.clear();
        self.survivors.clear();
    }
}

/// Rows count from the start of the block.
#[derive(Default)]
pub(super) struct Open {
    /// Rows about which nothing is known, in ascending order.
    pub rows: Vec<usize>,
    pub contests: Contests,
    /// Rows that may be bad. If they are not, what the screens said of them holds.
    pub doubtful: Vec<usize>,
    space: Space,
}

impl Open {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.contests.clear();
        self.doubtful.clear();
    }

    /// Decides what is left of the block that begins at `start`, or refuses its first bad row.
    pub fn settle<'a, T: Float>(
        &mut self,
        rule: &'a Rule,
        batch: &Batch<T>,
        (start, out): (usize, &mut [u16]),
        exact: &mut Option<Exact<'a>>,
    ) -> Result<()> {
        self.doubtful.sort_unstable();
        let checked = self.doubtful.iter().try_for_each(|row| rule.check(batch, start + row));
        let unknown = self.settle_unknown(rule, batch, (start, out), exact);
        if let Some(first) = [checked, unknown].into_iter().filter_map(Result::err).min_by_key(Error::row) {
            return Err(first);
        }
        dispatch_widest!(simd => {
            for (row, survivors) in self.contests.iter() {
                out[row] = match survivors {
                    [] if !rule.costs.is_constant() => rule.decide(batch, start + row)?,
                    _ => match clear_winner(rule, batch, start + row, survivors) { Some(winner) => winner, None => rule.decide_among(simd, batch, start + row, survivors, &mut self.space)? },
                };
            }
            Ok(())
        })
    }

    fn settle_unknown<'a, T: Float>(
        &mut self,
        rule: &'a Rule,
        batch: &Batch<T>,
        (start, out): (usize, &mut [u16]),
        exact: &mut Option<Exact<'a>>,
    ) -> Result<()> {
        let rows = &mut self.rows;
        if rows.len() < FEWEST_ROWS {
            return rows
                .iter()
                .try_for_each(|&row| rule.decide(batch, start + row).map(|action| out[row] = action));
        }
        let exact = exact.get_or_insert_with(|| Exact::new(rule));
        rows.resize(rows.len().next_multiple_of(8), rows[rows.len() - 1]);
        dispatch_widest!(simd => {
            for rows in rows.as_chunks::<8>().0 {
                let mut in_batch = *rows;
                for row in &mut in_batch {
                    *row += start;
                }
                let decisions = exact.decide(simd, batch, &in_batch)?;
                for lane in 0..8 {
                    out[rows[lane]] = decisions[lane];
                }
            }
            Ok(())
        })
    }
}

/// With amounts, the rule must work out every cell of a row to find its regrets. The survivors' costs as
/// given differ by the same, and usually by far more than all rounding and the margin for ties: under
/// `1e-10` of the size that a cell can have.
fn clear_winner<T: Float>(rule: &Rule, batch: &Batch<T>, row: usize, survivors: &[u16]) -> Option<u16> {
    let (costs, entries) = (&rule.costs, batch.posteriors.entries(row));
    (!costs.is_constant()).then_some(())?;
    let p = || rule.class_of.iter().enumerate().map(|(column, &class)| (class, entries(column).max(0.0)));
    let terms = costs
        .declared
        .iter()
        .zip(batch.amounts)
        .map(|(one, amount)| one.largest_factor * amount.get(row).abs());
    let size = (rule.largest_constant + terms.sum::<f64>()) * p().map(|(_, p)| p).sum::<f64>();
    let (mut best, mut second) = ((f64::INFINITY, 0), f64::INFINITY);
    for &action in survivors {
        let cost: f64 = p().map(|(class, p)| p * costs.cell(action.into(), class, batch.amounts, row)).sum();
        second = second.min(cost.max(best.0));
        best = if cost < best.0 { (cost, action) } else { best };
    }
    (second - best.0 > 1e-10 * size + 1e-290).then_some(best.1)
}

/// The survivors of eight rows, gathered in one pass over the actions.
#[derive(Default)]
pub(super) struct Survivors {
    /// For each action, a bit for each row that it survives in.
    lanes: Vec<u8>,
    listed: Vec<u16>,
}

impl Survivors {
    #[inline(always)]
    pub fn marks(&mut self, actions: usize) -> &mut [u8] {
        self.lanes.resize(actions.next_multiple_of(64), 0);
        &mut self.lanes[..actions]
    }

    #[inline(always)]
    pub fn of<S: Simd>(&mut self, simd: S, lane: usize) -> &[u16] {
        self.listed.clear();
        for (chunk, lanes) in self.lanes.as_chunks::<64>().0.iter().enumerate() {
            let marked = (u8x64::load_array_ref(simd, lanes) & (1 << lane)).simd_eq(1 << lane);
            for_each_bit!(at in marked.to_bitmask() => self.listed.push((64 * chunk + at) as u16));
        }
        &self.listed
    }
}
