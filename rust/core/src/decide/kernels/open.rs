//! What the screens leave of a block of rows, and how the rule settles it.

use std::ops::Range;

use fearless_simd::{prelude::*, u8x64};

use crate::decide::contest::Contest;
use crate::decide::exact::Exact;
use crate::decide::rule::{Batch, Rule};
use crate::numeric::simd::{dispatch_widest, for_each_bit};
use crate::{Error, Result};

/// Fewer rows than this go one by one, not to a kernel with idle lanes.
pub(super) const FEWEST_ROWS: usize = 4;
/// Summing one survivor takes as long as this many actions do in a dense product.
pub(super) const SURVIVOR_COST: usize = 8;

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
    pub contest: Contest,
    bad: Vec<usize>,
    /// The rows that fell back, in all blocks so far.
    pub fallen: usize,
}

impl Open {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.contests.clear();
        self.doubtful.clear();
        self.bad.clear();
    }

    /// Decides what is left of the block that begins at `start`. Its first bad row is refused, unless there
    /// is a fallback.
    pub fn settle<'a>(
        &mut self,
        rule: &'a Rule,
        batch: &Batch,
        (start, out): (usize, &mut [u16]),
        exact: &mut Option<Exact<'a>>,
    ) -> Result<()> {
        if self.rows.is_empty() && self.contests.rows.is_empty() && self.doubtful.is_empty() {
            return Ok(());
        }
        let checked = self.check_doubtful(rule, batch, start);
        let unknown = self.settle_unknown(rule, batch, (start, out), exact);
        if let Some(first) = [checked, unknown].into_iter().filter_map(Result::err).min_by_key(Error::row) {
            return Err(first);
        }
        self.bad.sort_unstable();
        self.bad.dedup();
        dispatch_widest!(simd => {
            for (row, survivors) in self.contests.iter().filter(|(row, _)| self.bad.binary_search(row).is_err()) {
                out[row] = self.contest.decide(simd, rule, (batch, start + row), survivors)?;
            }
            Ok(())
        })?;
        self.bad.iter().for_each(|&row| out[row] = rule.fallback.unwrap_or_default());
        self.fallen += self.bad.len();
        Ok(())
    }

    fn check_doubtful(&mut self, rule: &Rule, batch: &Batch, start: usize) -> Result<()> {
        self.doubtful.sort_unstable();
        for &row in &self.doubtful {
            if let Err(error) = rule.check(batch, start + row) {
                rule.fall_back(error).map(|_| self.bad.push(row))?;
            }
        }
        Ok(())
    }

    fn settle_unknown<'a>(
        &mut self,
        rule: &'a Rule,
        batch: &Batch,
        (start, out): (usize, &mut [u16]),
        exact: &mut Option<Exact<'a>>,
    ) -> Result<()> {
        let Self { rows, bad, .. } = self;
        if rows.len() < FEWEST_ROWS {
            for &row in &*rows {
                out[row] = rule
                    .decide(batch, start + row)
                    .or_else(|error| rule.fall_back(error).inspect(|_| bad.push(row)))?;
            }
            return Ok(());
        }
        let exact = exact.get_or_insert_with(|| Exact::new(rule));
        rows.resize(rows.len().next_multiple_of(8), rows[rows.len() - 1]);
        dispatch_widest!(simd => {
            for rows in rows.as_chunks::<8>().0 {
                let mut in_batch = *rows;
                for row in &mut in_batch {
                    *row += start;
                }
                let (decisions, bad_lanes) = exact.decide(simd, batch, &in_batch)?;
                for lane in 0..8 {
                    out[rows[lane]] = decisions[lane];
                }
                for_each_bit!(lane in bad_lanes => bad.push(rows[lane]));
            }
            Ok(())
        })
    }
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
