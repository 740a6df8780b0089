//! Deciding a batch: its division into tasks and blocks, and the writing of positions.

use std::ops::Range;

use super::kernels::{Odds, Scratch};
use super::posteriors::Layout;
use super::rule::{BLOCK, Batch};
use crate::error::require;
use crate::numeric::simd::{Destination, dispatch};
use crate::runtime::memory::collect;
use crate::runtime::threads::Split;
use crate::{Amount, Float, Policy, Posteriors, Result, with_entries};

/// A task is whole passes of the widest kernel, unless so many rows would delay an interrupt.
const ROWS_PER_PASS: usize = 64;
const ROWS_PER_SLOW_PASS: usize = 16;
const SLOW_ROW_NANOS: f64 = 1e5;
/// Up to so many rows, and cells in them all, are quicker one by one than in a tile with its buffers.
const LONE_ROWS: usize = 31;
const LONE_CELLS: usize = 1 << 16;
/// A block with more rows that need their conditions worked out is decided again, whole.
const FEW_OPEN: usize = 10;
/// A threshold takes a logarithm, which pays off only if so many rows share it.
const REPEATS_FOR_ODDS: usize = 32;
const ROWS_WORTH_A_PLAN: usize = 256;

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

impl Policy {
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
        self.decide_repeating(posteriors, amounts, posteriors.rows, out)
    }

    /// As [`Policy::decide`], with the amounts of the first `period` rows, which later rows repeat.
    pub fn decide_repeating<O: Position>(
        &self,
        posteriors: Posteriors,
        amounts: &[Amount],
        period: usize,
        out: &mut [O],
    ) -> Result<usize> {
        require(self.rule.costs.actions() as u64 - 1 <= O::LARGEST, "the output's type is too narrow")?;
        require(out.len() == posteriors.rows, "the output needs one entry for each row")?;
        self.decide_into(posteriors, (amounts, period), bytemuck::cast_slice_mut(out), size_of::<O>())
    }

    /// `out` holds aligned integers of `width` bytes.
    fn decide_into(
        &self,
        posteriors: Posteriors,
        (amounts, period): (&[Amount], usize),
        out: &mut [u8],
        width: usize,
    ) -> Result<usize> {
        self.rule.costs.check_lengths(amounts, period)?;
        let batch = self.beliefs(posteriors, amounts)?;
        if posteriors.rows >= ROWS_WORTH_A_PLAN {
            self.plan()?;
        } else if posteriors.rows
            <= (LONE_CELLS / (posteriors.columns * self.rule.costs.actions())).clamp(3, LONE_ROWS)
            && posteriors.layout == Layout::RowMajor
        {
            let (mut found, columns) = ([0; LONE_ROWS], posteriors.columns);
            let alone = |row| with_entries!(posteriors.data, all => self.kernel.decide_alone(Float::entries(&all[row * columns..][..columns])));
            if (0..posteriors.rows).all(|row| alone(row).map(|action| found[row] = action).is_some()) {
                write_positions(&found, out, width);
                return Ok(0);
            }
        }
        let counts = if period == posteriors.rows {
            let unit = if self.nanos_per_row() < SLOW_ROW_NANOS { ROWS_PER_PASS } else { ROWS_PER_SLOW_PASS };
            Split::new(posteriors.rows, self.nanos_per_row(), unit).fill(out, width, |rows, out| {
                let mut scratch = Scratch::default();
                self.decide_rows(&batch, rows, (out, width), &mut scratch).map(|()| scratch.fallen())
            })
        } else {
            self.decide_by_periods(&batch, period, out, width)
        };
        Ok(counts?.iter().sum())
    }

    /// The amounts are written out for a span of some periods, which stays in the cache.
    fn decide_by_periods(
        &self,
        batch: &Batch,
        period: usize,
        out: &mut [u8],
        width: usize,
    ) -> Result<Vec<usize>> {
        require(period > 0, "a period has some rows")?;
        // Whole vectors of sixteen rows, unless that would be long.
        let (posteriors, span) =
            (batch.posteriors, period * if period <= BLOCK { 16 * (128 / period).max(1) } else { 1 });
        let repeated = |amount: &Amount| collect((0..span).map(|row| amount.get(row % period)));
        let columns: Vec<_> = batch.amounts.iter().map(repeated).collect::<Result<_>>()?;
        let amounts: Vec<_> = columns.iter().map(|column| Amount::Each(column)).collect();
        let repeats = posteriors.rows / period >= REPEATS_FOR_ODDS;
        let odds = repeats.then(|| Odds::repeating(&self.rule, batch.amounts, period, span)).flatten();
        Split::new(posteriors.rows, self.nanos_per_row(), span).fill(out, width, |rows, out| {
            let mut scratch = Scratch::default();
            scratch.odds = odds.as_ref();
            for (first, out) in rows.step_by(span).zip(out.chunks_mut(span * width)) {
                let part = Batch { posteriors: posteriors.part(first, out.len() / width), amounts: &amounts };
                self.decide_rows(&part, 0..out.len() / width, (out, width), &mut scratch)
                    .map_err(|error| error.all_moved(first))?;
            }
            Ok(scratch.fallen())
        })
    }

    fn decide_rows<'a>(
        &'a self,
        batch: &Batch,
        rows: Range<usize>,
        (mut out, width): (&mut [u8], usize),
        scratch: &mut Scratch<'a>,
    ) -> Result<()> {
        if !self.kernel.reads_given() {
            return self.work_out(batch, rows, (out, width), scratch);
        }
        let (mut wide, mut open) = (Vec::new(), Vec::new());
        for rows in batch.posteriors.blocks(rows, BLOCK) {
            let out = out.split_off_mut(..width * rows.len()).unwrap_or_default();
            let direct = as_u64(out, width, &mut wide);
            if !self.kernel.decide_given(batch, (rows.start, direct), &mut open, scratch)
                || open.len() > FEW_OPEN
            {
                self.work_out(batch, rows, (out, width), scratch)?;
                continue;
            }
            write_positions(&wide, out, width);
            for &at in &open {
                self.work_out(
                    batch,
                    rows.start + at..rows.start + at + 1,
                    (&mut out[at * width..], width),
                    scratch,
                )?;
            }
        }
        Ok(())
    }

    /// Works out the formulas and the conditions, and decides.
    fn work_out<'a>(
        &'a self,
        batch: &Batch,
        rows: Range<usize>,
        (mut out, width): (&mut [u8], usize),
        scratch: &mut Scratch<'a>,
    ) -> Result<()> {
        let (mut block, mut wide, step) = ([0; BLOCK], Vec::new(), self.kernel.block(&batch.posteriors));
        batch.in_blocks(&self.rule.costs, rows, &mut |batch, rows, _| {
            for rows in batch.posteriors.blocks(rows, step) {
                let (start, block) = (rows.start, &mut block[..rows.len()]);
                let out = out.split_off_mut(..width * rows.len()).unwrap_or_default();
                if self.kernel.is_tiny(scratch) && rows.len() >= 8 {
                    let direct = as_u64(out, width, &mut wide);
                    if self.kernel.decide_tiny(&self.rule, batch, (start, direct), block, scratch)? {
                        write_positions(&wide, out, width);
                        continue;
                    }
                }
                scratch.write_to(Destination::of(out, width));
                self.kernel.decide(&self.rule, batch, start, block, scratch)?;
                write_positions(block, out, width);
            }
            Ok(())
        })
    }
}

/// The output itself if it is so wide, and then `wide` is empty. Otherwise `wide`, which is to be written to it.
#[inline(always)]
fn as_u64<'a>(out: &'a mut [u8], width: usize, wide: &'a mut Vec<u64>) -> &'a mut [u64] {
    if width == 8 {
        return bytemuck::cast_slice_mut(out);
    }
    wide.resize(out.len() / width, 0);
    wide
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
