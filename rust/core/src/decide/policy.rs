//! Costs prepared for deciding, and the calls on batches of rows.

use std::sync::OnceLock;

use super::kernels::{Kernel, Ranker, Scratch};
use super::rule::{BLOCK, Batch, Options, Rule};
use crate::error::require;
use crate::simd::{Destination, dispatch};
use crate::table::Table;
use crate::threads::Split;
use crate::{Amount, Costs, Float, Posteriors, Result, pace};

/// A task is whole passes of the widest kernel, unless so many rows would delay an interrupt.
const ROWS_PER_PASS: usize = 64;
const ROWS_PER_SLOW_PASS: usize = 16;
const SLOW_ROW_NANOS: f64 = 1e5;

/// An integer type that can hold the position of an action.
pub trait Position: Copy + Send {
    /// The largest position that fits.
    const LARGEST: u64;
    /// Converts a position that fits.
    fn from_position(position: u16) -> Self;

    /// The same memory as `u64`, for a type of that width.
    #[doc(hidden)]
    fn as_wide(_positions: &mut [Self]) -> Option<&mut [u64]> {
        None
    }
}

macro_rules! positions {
    ($($integer:ty)*) => {$(
        impl Position for $integer {
            const LARGEST: u64 = <$integer>::MAX as u64;
            #[inline(always)]
            fn from_position(position: u16) -> Self {
                position as Self
            }

            fn as_wide(positions: &mut [Self]) -> Option<&mut [u64]> {
                bytemuck::try_cast_slice_mut(positions).ok().filter(|_| size_of::<Self>() == 8)
            }
        }
    )*};
}
positions!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// Costs, prepared for deciding. A row's decision depends on the row and the policy alone: not on
/// the batch, the layout, the number of threads or the CPU.
pub struct Policy {
    pub(crate) rule: Rule,
    kernel: Kernel,
    /// These two are built when they are first needed.
    pub(super) as_given: OnceLock<Table>,
    pub(super) ranker: OnceLock<Ranker>,
}

impl Policy {
    /// Prepares the regrets, and picks a kernel for the matrix's size and structure.
    pub fn new(costs: Costs, options: Options) -> Result<Self> {
        let rule = Rule::new(costs, options)?;
        Ok(Self { kernel: Kernel::new(&rule)?, rule, as_given: OnceLock::new(), ranker: OnceLock::new() })
    }

    /// The costs as given.
    pub fn costs(&self) -> &Costs {
        &self.rule.costs
    }

    /// The number of columns that posteriors must have.
    pub fn columns(&self) -> usize {
        self.rule.class_of.len()
    }

    /// The name of the kernel that batches go to first. For diagnostics; the names may change.
    pub fn kernel(&self) -> &'static str {
        self.kernel.name()
    }

    /// A rough time for deciding one row of a batch.
    pub fn nanos_per_row(&self) -> f64 {
        let costs = self.costs();
        let per_cell = if self.kernel.is_exact() { pace::VARYING_PRODUCT } else { pace::SCREENED_PRODUCT };
        let per_entry = pace::ENTRY * if self.rule.softmax.is_some() { 2.0 } else { 1.0 };
        pace::SCAN + costs.classes() as f64 * (per_entry + per_cell * costs.actions() as f64)
    }

    #[inline]
    pub(crate) fn batch<'a, T: Float>(
        &self,
        posteriors: Posteriors<'a, T>,
        amounts: &'a [Amount<'a>],
    ) -> Result<Batch<'a, T>> {
        self.costs().check_lengths(amounts, posteriors.rows)?;
        self.beliefs(posteriors, amounts)
    }

    /// A batch that will meet no costs. `amounts` stand in for those of the cells.
    #[inline]
    pub(crate) fn beliefs<'a, T: Float>(
        &self,
        posteriors: Posteriors<'a, T>,
        amounts: &'a [Amount<'a>],
    ) -> Result<Batch<'a, T>> {
        require(posteriors.columns == self.columns(), "the posteriors have the wrong number of columns")?;
        Ok(Batch { posteriors: Posteriors { log_odds: self.rule.takes_logits(), ..posteriors }, amounts })
    }

    /// The position of the cheapest action for one row.
    #[inline]
    pub fn decide_one<T: Float>(&self, row: &[T], amounts: &[Amount]) -> Result<usize> {
        let batch = self.batch(Posteriors::one_row(row), amounts)?;
        match &self.costs().formulas {
            None => self.decide_first(&batch),
            Some(all) => all.for_one_row(amounts, |amounts| self.decide_first(&Batch { amounts, ..batch })),
        }
    }

    #[inline]
    fn decide_first<T: Float>(&self, batch: &Batch<T>) -> Result<usize> {
        if self.rule.is_small() {
            return self.rule.decide(batch, 0).or_else(|error| self.rule.fall_back(error)).map(usize::from);
        }
        let mut out = [0];
        self.kernel.decide(&self.rule, batch, 0, &mut out, &mut Scratch::default())?;
        Ok(out[0].into())
    }

    /// Writes the position of each row's cheapest action to `out`. After an error, `out` may hold
    /// the decisions of some rows.
    pub fn argmin<T: Float, O: Position>(
        &self,
        posteriors: Posteriors<T>,
        amounts: &[Amount],
        out: &mut [O],
    ) -> Result<()> {
        self.decide(posteriors, amounts, out).map(drop)
    }

    /// As [`Policy::argmin`], and returns the number of rows that fell back.
    pub fn decide<T: Float, O: Position>(
        &self,
        posteriors: Posteriors<T>,
        amounts: &[Amount],
        out: &mut [O],
    ) -> Result<usize> {
        let batch = self.batch(posteriors, amounts)?;
        require(out.len() == posteriors.rows, "the output needs one entry for each row")?;
        require(self.costs().actions() as u64 - 1 <= O::LARGEST, "the output's type is too narrow")?;
        let decide = |rows: std::ops::Range<usize>, mut out: &mut [O]| {
            let (mut block, mut scratch, step) =
                ([0; BLOCK], Scratch::default(), self.kernel.block(&posteriors));
            let mut wide = Vec::new();
            batch.in_blocks(self.costs(), rows, &mut |batch, rows, _| {
                for rows in batch.posteriors.blocks(rows, step) {
                    let (start, out) = (rows.start, out.split_off_mut(..rows.len()).unwrap_or_default());
                    let block = &mut block[..out.len()];
                    if self.kernel.is_tiny() && out.len() >= 8 {
                        let direct = O::as_wide(out).unwrap_or_else(|| {
                            wide.resize(block.len(), 0);
                            &mut wide
                        });
                        let rows = (start, direct);
                        if self.kernel.decide_tiny(&self.rule, batch, rows, block, &mut scratch)? {
                            write_positions(&wide, out, |at| at as u16);
                            continue;
                        }
                    }
                    scratch.write_to(Destination::of(out));
                    self.kernel.decide(&self.rule, batch, start, block, &mut scratch)?;
                    write_positions(block, out, |at| at);
                }
                Ok(())
            })?;
            Ok(scratch.fallen())
        };
        let unit = if self.nanos_per_row() < SLOW_ROW_NANOS { ROWS_PER_PASS } else { ROWS_PER_SLOW_PASS };
        Ok(Split::new(out.len(), self.nanos_per_row(), unit).fill(out, 1, decide)?.iter().sum())
    }

    /// A split for work that takes each row through the exact kernel `passes` times.
    pub(crate) fn exact_split(&self, rows: usize, passes: usize) -> Split {
        let slowness = pace::EXACT_OVER_SCREENED * if self.costs().is_constant() { 1.0 } else { 4.0 };
        Split::new(rows, slowness * passes as f64 * self.nanos_per_row(), 8)
    }
}

#[inline(always)]
fn write_positions<P: Copy, O: Position>(positions: &[P], out: &mut [O], narrow: impl Fn(P) -> u16) {
    dispatch!(_ => for (out, &position) in out.iter_mut().zip(positions) {
        *out = O::from_position(narrow(position));
    });
}
