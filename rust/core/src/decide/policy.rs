//! Costs prepared for deciding, and the calls on batches of rows.

use std::sync::OnceLock;

use super::kernels::{Kernel, Ranker, Scratch};
use super::rule::{BLOCK, Batch, Rule};
use crate::costs::table::Table;
use crate::error::require;
use crate::numeric::simd::{Destination, dispatch};
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Amount, CostMatrix, Costs, Float, Options, Posteriors, Result, Settings};

/// A task is whole passes of the widest kernel, unless so many rows would delay an interrupt.
const ROWS_PER_PASS: usize = 64;
const ROWS_PER_SLOW_PASS: usize = 16;
const SLOW_ROW_NANOS: f64 = 1e5;

/// An integer type that can hold the position of an action.
pub trait Position: bytemuck::Pod + Send {
    /// The largest position that fits.
    const LARGEST: u64;
}

macro_rules! positions {
    ($($integer:ty)*) => {$(
        impl Position for $integer {
            const LARGEST: u64 = <$integer>::MAX as u64;
        }
    )*};
}
positions!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// Costs, prepared for deciding. A row's decision depends on the row and the policy alone: not on
/// the batch, the layout, the number of threads or the CPU.
pub struct Policy {
    settings: Settings,
    pub(crate) rule: Rule,
    kernel: Kernel,
    /// These two are built when they are first needed.
    pub(super) as_given: OnceLock<Table>,
    pub(super) ranker: OnceLock<Ranker>,
}

impl Policy {
    /// Prepares the regrets, and picks a kernel for the matrix's size and structure.
    pub fn new(costs: impl Into<CostMatrix>, options: Options) -> Result<Self> {
        Self::from_settings(Settings::new(costs.into(), options)?)
    }

    /// As [`Policy::new`], from what has been checked.
    pub fn from_settings(settings: Settings) -> Result<Self> {
        let rule = Rule::new(&settings)?;
        Ok(Self {
            kernel: Kernel::new(&rule)?,
            settings,
            rule,
            as_given: OnceLock::new(),
            ranker: OnceLock::new(),
        })
    }

    /// The policy in a file that Python or Rust wrote, of any version.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::from_settings(Settings::read(text, &[])?)
    }

    /// The policy's file.
    pub fn to_json(&self) -> String {
        self.settings.write(false)
    }

    /// Its labelled costs and its options.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The costs as given.
    pub fn costs(&self) -> &Costs {
        &self.rule.costs
    }

    /// The number of columns that posteriors must have.
    pub fn columns(&self) -> usize {
        self.rule.class_of.len()
    }

    /// The kernels that batches may pass through, in order. For diagnostics; the names may change.
    pub fn kernel(&self) -> String {
        self.kernel.names().join(", ")
    }

    /// A rough time for deciding one row of a batch.
    pub fn nanos_per_row(&self) -> f64 {
        let costs = self.costs();
        let per_cell = if self.kernel.is_exact() { nanos::VARYING_PRODUCT } else { nanos::SCREENED_PRODUCT };
        let per_entry = nanos::ENTRY * if self.rule.softmax.is_some() { 2.0 } else { 1.0 };
        nanos::SCAN + costs.classes() as f64 * (per_entry + per_cell * costs.actions() as f64)
    }

    #[inline]
    pub(crate) fn batch<'a>(
        &self,
        posteriors: Posteriors<'a>,
        amounts: &'a [Amount<'a>],
    ) -> Result<Batch<'a>> {
        self.costs().check_lengths(amounts, posteriors.rows)?;
        self.beliefs(posteriors, amounts)
    }

    /// A batch that will meet no costs. `amounts` stand in for those of the cells.
    #[inline]
    pub(crate) fn beliefs<'a>(
        &self,
        posteriors: Posteriors<'a>,
        amounts: &'a [Amount<'a>],
    ) -> Result<Batch<'a>> {
        require(posteriors.columns == self.columns(), "the posteriors have the wrong number of columns")?;
        Ok(Batch { posteriors: Posteriors { log_odds: self.rule.takes_logits(), ..posteriors }, amounts })
    }

    /// The position of the cheapest action for one row.
    #[inline]
    pub fn decide_one<T: Float>(&self, row: &[T], amounts: &[Amount]) -> Result<usize> {
        self.decide_row(&Posteriors::one_row(row), amounts)
    }

    pub(super) fn decide_row(&self, row: &Posteriors, amounts: &[Amount]) -> Result<usize> {
        let batch = self.batch(*row, amounts)?;
        match &self.costs().formulas {
            None => self.decide_first(&batch),
            Some(all) => all.for_one_row(amounts, |amounts| self.decide_first(&Batch { amounts, ..batch })),
        }
    }

    #[inline]
    fn decide_first(&self, batch: &Batch) -> Result<usize> {
        if self.rule.is_small() {
            return self.rule.decide(batch, 0).or_else(|error| self.rule.fall_back(error)).map(usize::from);
        }
        let mut out = [0];
        self.kernel.decide(&self.rule, batch, 0, &mut out, &mut Scratch::default())?;
        Ok(out[0].into())
    }

    /// Writes the position of each row's cheapest action to `out`. After an error, `out` may hold
    /// the decisions of some rows.
    pub fn argmin<O: Position>(
        &self,
        posteriors: Posteriors,
        amounts: &[Amount],
        out: &mut [O],
    ) -> Result<()> {
        self.decide(posteriors, amounts, out).map(drop)
    }

    /// As [`Policy::argmin`], and returns the number of rows that fell back.
    pub fn decide<O: Position>(
        &self,
        posteriors: Posteriors,
        amounts: &[Amount],
        out: &mut [O],
    ) -> Result<usize> {
        require(self.costs().actions() as u64 - 1 <= O::LARGEST, "the output's type is too narrow")?;
        self.decide_into(posteriors, amounts, bytemuck::cast_slice_mut(out), size_of::<O>())
    }

    /// `out` holds aligned integers of `width` bytes.
    fn decide_into(
        &self,
        posteriors: Posteriors,
        amounts: &[Amount],
        out: &mut [u8],
        width: usize,
    ) -> Result<usize> {
        let batch = self.batch(posteriors, amounts)?;
        require(out.len() == posteriors.rows * width, "the output needs one entry for each row")?;
        let decide = |rows: std::ops::Range<usize>, mut out: &mut [u8]| {
            let (mut block, mut scratch, step) =
                ([0; BLOCK], Scratch::default(), self.kernel.block(&posteriors));
            let mut wide = Vec::new();
            batch.in_blocks(self.costs(), rows, &mut |batch, rows, _| {
                for rows in batch.posteriors.blocks(rows, step) {
                    let (start, block) = (rows.start, &mut block[..rows.len()]);
                    let out = out.split_off_mut(..width * rows.len()).unwrap_or_default();
                    if self.kernel.is_tiny() && rows.len() >= 8 {
                        wide.resize(if width == 8 { 0 } else { rows.len() }, 0);
                        let direct = if width == 8 { bytemuck::cast_slice_mut(out) } else { &mut wide[..] };
                        if self.kernel.decide_tiny(&self.rule, batch, (start, direct), block, &mut scratch)? {
                            write_positions(&wide, out, width);
                            continue;
                        }
                    }
                    scratch.write_to(Destination::of(out, width));
                    self.kernel.decide(&self.rule, batch, start, block, &mut scratch)?;
                    write_positions(block, out, width);
                }
                Ok(())
            })?;
            Ok(scratch.fallen())
        };
        let unit = if self.nanos_per_row() < SLOW_ROW_NANOS { ROWS_PER_PASS } else { ROWS_PER_SLOW_PASS };
        Ok(Split::new(posteriors.rows, self.nanos_per_row(), unit).fill(out, width, decide)?.iter().sum())
    }

    /// A split for work that takes each row through the exact kernel `passes` times.
    pub(crate) fn exact_split(&self, rows: usize, passes: usize) -> Split {
        let slowness = nanos::EXACT_OVER_SCREENED * if self.costs().is_constant() { 1.0 } else { 4.0 };
        Split::new(rows, slowness * passes as f64 * self.nanos_per_row(), 8)
    }
}

fn write_positions<P: Copy + Into<u64>>(positions: &[P], out: &mut [u8], width: usize) {
    macro_rules! write {
        ($integer:ty) => {
            for (out, &position) in bytemuck::cast_slice_mut::<u8, $integer>(out).iter_mut().zip(positions) {
                *out = position.into() as $integer;
            }
        };
    }
    dispatch!(_ => match width {
        1 => write!(u8),
        2 => write!(u16),
        4 => write!(u32),
        _ => write!(u64),
    });
}
