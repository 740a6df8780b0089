//! Logits of two classes with two actions: the decision is a threshold on their difference.
//!
//! Bound: rounding the logits, their difference and the threshold moves the comparison by at most `3 u`
//! of their sizes. The rule's own rounding and its margin for ties are under `1e-9` in the log-odds.

use fearless_simd::{f32x8, prelude::*, u32x8};

use super::exponential::{LARGEST_BIAS, TEMPERATURES};
use super::narrow::load;
use super::screen::UNIT_ROUNDOFF;
use crate::Real;
use crate::decide::posteriors::{Layout, Rows};
use crate::decide::rule::{BLOCK, Rule};
use crate::numeric::simd::{dispatch_vectors, for_each_bit, prefetch};

const ROUNDING: f32 = 4.0 * UNIT_ROUNDOFF;

#[derive(Clone, Copy)]
pub(super) struct Odds {
    /// On the second column less the first.
    threshold: f32,
    least_error: f32,
    /// The action that wins above it.
    above: u32,
}

impl Odds {
    pub fn new(rule: &Rule) -> Option<Self> {
        let softmax = rule.softmax.as_ref().filter(|softmax| softmax.logits)?;
        let (costs, &[first, second]) = (&rule.costs, &rule.class_of[..]) else { return None };
        (costs.is_constant() && (costs.actions(), costs.classes()) == (2, 2)).then_some(())?;
        let above = usize::from(rule.regrets.get(0, second) > 0.0);
        let regrets = [rule.regrets.get(above, first), rule.regrets.get(1 - above, second)];
        let is_ordinary = regrets.iter().all(|regret| (1e-100..1e100).contains(regret))
            && softmax.bias.iter().all(|bias| bias.abs() <= LARGEST_BIAS)
            && TEMPERATURES.contains(&softmax.temperature);
        let log_odds = (regrets[0] / regrets[1]).ln() + softmax.bias[first] - softmax.bias[second];
        let threshold = (softmax.temperature * log_odds) as f32;
        let least_error = ROUNDING * threshold.abs() + 1e-9 * softmax.temperature as f32;
        is_ordinary.then_some(Self { threshold, least_error, above: above as u32 })
    }

    /// Whether the block is screened, with the rows that are not settled in `open`.
    pub fn decide<T: Real>(&self, from: Rows<T>, out: &mut [u64], open: &mut Vec<usize>) -> bool {
        // The layout is named again, so that each copy of the loop knows it.
        macro_rules! run {
            ($layout:expr) => {
                dispatch_vectors!(simd => Some(self.run(simd, Rows { layout: $layout, ..from }, out, open)))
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
    fn run<S: Simd, T: Real>(self, simd: S, from: Rows<T>, out: &mut [u64], open: &mut Vec<usize>) -> usize {
        let (zero, mut settled, mut done) = (f32x8::splat(simd, 0.0), [0xFF; BLOCK / 8], 0);
        for (out, settled) in out.as_chunks_mut::<8>().0.iter_mut().zip(&mut settled) {
            let z = if let Layout::Single(given) = from.layout {
                prefetch(from.data, done + 512, 8);
                let own = T::octet(simd, &from.data[done..]);
                if given == 0 { [own, zero] } else { [zero, own] }
            } else {
                let Some(columns) = load::<S, T, 2>(simd, &from, done) else { break };
                columns
            };
            prefetch(out, 256, 8);
            let lead = z[1] - z[0] - self.threshold;
            let actions: u32x8<S> = (lead.to_bits() >> 31) ^ self.above;
            let (low, high) = simd.widen_u32x8(actions);
            low.combine(high).store_array(out);
            // Nothing is above an error that is infinite or NaN.
            let error = (z[0].abs() + z[1].abs()).mul_add(ROUNDING, self.least_error);
            *settled = lead.abs().simd_gt(error).to_bitmask() as u8;
            done += 8;
        }
        for (word, settled) in settled.as_chunks::<8>().0.iter().enumerate() {
            for_each_bit!(bit in !u64::from_le_bytes(*settled) => open.push(64 * word + bit));
        }
        done
    }
}
