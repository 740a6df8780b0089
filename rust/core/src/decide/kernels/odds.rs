//! Logits of two classes with two actions: the decision is a threshold on their difference.
//!
//! Bound: rounding the logits, their difference and the threshold moves the comparison by at most `3 u`
//! of their sizes. The rule's own rounding and its margin for ties are under `1e-9` in the log-odds,
//! which a curve magnifies by at most a thousand.

use fearless_simd::{f32x16, prelude::*, u32x16};

use super::exponential::{LARGEST_BIAS, TEMPERATURES};
use super::load::load;
use super::screen::UNIT_ROUNDOFF;
use crate::decide::posteriors::{Layout, Rows};
use crate::decide::rule::{BLOCK, Rule};
use crate::numeric::simd::{dispatch_vectors, for_each_bit, prefetch};
use crate::runtime::memory::collect;
use crate::{Amount, Real};

const ROUNDING: f32 = 4.0 * UNIT_ROUNDOFF;

/// Each list has an entry for each row, or just sixteen if all rows are alike.
pub(in crate::decide) struct Odds {
    /// On the second column less the first. NaN settles no row.
    thresholds: Vec<f32>,
    /// The action that wins above it.
    above: Vec<u32>,
    /// Takes a row's number to its entry.
    mask: usize,
    least_error: f32,
}

/// For two classes and two actions: the log-odds of the second column at which the decision turns, and the action
/// above that.
pub(super) fn boundary(rule: &Rule, amounts: &[Amount], row: usize) -> Option<(f64, u32)> {
    let softmax = rule.softmax.as_ref().filter(|softmax| softmax.floor == 0.0)?;
    let (costs, &[first, second]) = (&rule.costs, &rule.class_of[..]) else { return None };
    let is_ordinary = softmax.bias.iter().all(|bias| bias.abs() <= LARGEST_BIAS)
        && TEMPERATURES.contains(&softmax.temperature);
    (is_ordinary && costs.formulas.is_none() && (costs.actions(), costs.classes()) == (2, 2)).then_some(())?;
    let lead = |class| costs.cell(0, class, amounts, row) - costs.cell(1, class, amounts, row);
    let above = lead(second) > 0.0;
    let regrets = if above { [-lead(first), lead(second)] } else { [lead(first), -lead(second)] };
    (regrets.iter().all(|regret| (1e-100..1e100).contains(regret)) && costs.check_row(amounts, row).is_ok())
        .then_some(())?;
    let log_odds = (regrets[0] / regrets[1]).ln() + softmax.bias[first] - softmax.bias[second];
    let sign = if softmax.upper == second { 1.0 } else { -1.0 };
    Some((sign * softmax.unbent(sign * softmax.temperature * log_odds)?, above.into()))
}

impl Odds {
    pub fn new(rule: &Rule) -> Option<Self> {
        let odds = rule.costs.is_constant().then(|| Self::repeating(rule, &[], 1, 16))??;
        odds.thresholds[0].is_finite().then_some(Self { mask: 0, ..odds })
    }

    /// For so many `rows`, whose amounts have a `period`.
    pub fn repeating(rule: &Rule, amounts: &[Amount], period: usize, rows: usize) -> Option<Self> {
        let softmax = rule.softmax.as_ref().filter(|softmax| softmax.logits)?;
        let of_row =
            |row| boundary(rule, amounts, row).map_or((f32::NAN, 0), |(at, above)| (at as f32, above));
        let one_period = collect((0..period).map(of_row)).ok()?;
        one_period.iter().any(|entry| entry.0.is_finite()).then_some(())?;
        let least_error =
            (if softmax.curve.is_empty() { 1e-9 } else { 1e-6 } * softmax.temperature.max(1.0)) as f32;
        let thresholds = collect((0..rows).map(|row| one_period[row % period].0)).ok()?;
        let above = collect((0..rows).map(|row| one_period[row % period].1)).ok()?;
        Some(Self { thresholds, above, mask: usize::MAX, least_error })
    }

    /// Whether the block, which begins at `start`, is screened, with the rows that are not settled in `open`.
    pub fn decide<T: Real>(
        &self,
        from: Rows<T>,
        start: usize,
        out: &mut [u64],
        open: &mut Vec<usize>,
    ) -> bool {
        // The layout is named again, so that each copy of the loop knows it.
        macro_rules! run {
            ($layout:expr) => {
                dispatch_vectors!(widest if true, simd => Some(self.run(simd, Rows { layout: $layout, ..from }, start, out, open)))
            };
        }
        let done = match from.layout {
            Layout::RowMajor => run!(Layout::RowMajor),
            Layout::ColumnMajor => run!(Layout::ColumnMajor),
            Layout::Single(given) => run!(Layout::Single(given)),
            Layout::Planes(_) => None,
        };
        done.inspect(|&done| open.extend(done..out.len())).is_some()
    }

    #[inline(always)]
    fn run<S: Simd, T: Real>(
        &self,
        simd: S,
        from: Rows<T>,
        start: usize,
        out: &mut [u64],
        open: &mut Vec<usize>,
    ) -> usize {
        let (zero, mut settled, mut done) = (f32x16::splat(simd, 0.0), [u16::MAX; BLOCK / 16], 0);
        let Self { mask, least_error, .. } = *self;
        let (thresholds, above) =
            (self.thresholds[start & mask..].as_chunks().0, self.above[start & mask..].as_chunks().0);
        for (out, settled) in out.as_chunks_mut::<16>().0.iter_mut().zip(&mut settled) {
            let z = if let Layout::Single(given) = from.layout {
                let values = &from.data[done..][..16];
                prefetch(values, 1024, 16);
                let own = T::octet(simd, values).combine(T::octet(simd, &values[8..]));
                if given == 0 { [own, zero] } else { [zero, own] }
            } else {
                let (Some(low), Some(high)) =
                    (load::<S, T, 2>(simd, &from, done), load::<S, T, 2>(simd, &from, done + 8))
                else {
                    break;
                };
                [low[0].combine(high[0]), low[1].combine(high[1])]
            };
            prefetch(out, 512, 16);
            let threshold = f32x16::load_array_ref(simd, &thresholds[(done / 16) & mask]);
            let lead = z[1] - z[0] - threshold;
            let actions = (lead.to_bits() >> 31) ^ u32x16::load_array_ref(simd, &above[(done / 16) & mask]);
            let (low, high) = simd.widen_u32x16(actions);
            low.store_slice(&mut out[..8]);
            high.store_slice(&mut out[8..]);
            // Nothing is above an error that is infinite or NaN.
            let error = (z[0].abs() + z[1].abs() + threshold.abs()).mul_add(ROUNDING, least_error);
            *settled = lead.abs().simd_gt(error).to_bitmask() as u16;
            done += 16;
        }
        for (at, &settled) in settled[..done / 16].iter().enumerate() {
            for_each_bit!(bit in u64::from(!settled) => open.push(16 * at + bit));
        }
        done
    }
}
