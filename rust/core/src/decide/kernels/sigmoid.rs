//! The softmax of two classes in `f32`, with its curve if it has one. It is not normalised.
//!
//! The second column's lead `t`, in bits, is piecewise linear in the given log-odds `x`. The likelier class
//! gets `1/2`, and the other `2^-|t| / 2`. With no curve there is one piece, which ends where that is as good as 0.
//!
//! Bound: `x` is within `u (c + 2 |x|)`, where `c` allows for rounding the row. A piece passes that on times its
//! slope, and its own ends and slope are rounded too. The pieces are measured from `x = 0`, so they have one sign,
//! and each sum rounds by at most `u (|t| + |t(0)|)`. The series for `2^t` is within `70 u`. What is taken for 0
//! is the absolute noise. A row outside these bounds, or a bad one, becomes NaN.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::{f32x16, prelude::*};

use super::columns::Columns;
use super::exponential::{LARGEST_BIAS, LEAST_PROBABILITY, TEMPERATURES, exp2, gain, log2};
use super::regrets::Noise;
use super::screen::{UNIT_ROUNDOFF, Validity};
use crate::decide::rule::Rule;
use crate::numeric::simd::dispatch_widest;

const MOST_KNOTS: usize = 32;
/// In bits. Beyond this, the ratio of two probabilities may have been cut short.
const SURE_RATIO: f64 = 117.0;
/// Of two logits, one must be as small as this, or their difference could have lost its digits.
const LARGEST_LOGIT: f32 = 100.0;

pub(super) struct Sigmoid {
    /// `None` for logits.
    validity: Option<Validity>,
    /// Each one's ends, its point nearest to 0, and its slope.
    pieces: Vec<[f32; 4]>,
    at_zero: f32,
    /// The size of the log-odds up to which they are trusted.
    reach: f32,
    depth: f32,
    /// The most that an amount may multiply an entry by.
    pub gain: f64,
    pub noise: Noise,
}

impl Sigmoid {
    pub fn new(rule: &Rule) -> Option<Self> {
        let softmax =
            rule.softmax.as_ref().filter(|one| one.floor == 0.0 && one.curve.len() <= MOST_KNOTS)?;
        let &[first, second] = &rule.class_of[..] else { return None };
        let is_ordinary = [first, second].iter().all(|&class| softmax.bias[class].abs() <= LARGEST_BIAS)
            && softmax.curve.iter().all(|knot| knot[1].abs() <= LARGEST_BIAS);
        (is_ordinary && TEMPERATURES.contains(&softmax.temperature)).then_some(())?;
        (softmax.logits || rule.tolerance <= 0.4).then_some(())?;
        let (scale, offset) =
            (LOG2_E / softmax.temperature, (softmax.bias[second] - softmax.bias[first]) * LOG2_E);
        let (unit, depth) =
            (if softmax.logits { 1.0 } else { LN_2 }, if rule.amounts == 0 { 61.0 } else { 100.0 });
        let (mut ends, mut at_zero, mut least, mut reach) = (Vec::new(), offset, -depth, f64::INFINITY);
        if softmax.curve.is_empty() {
            let end = if softmax.logits { (depth + 1.0 + offset.abs()) / scale } else { SURE_RATIO };
            ends.push([-end, end, scale * unit]);
            least = f64::max(least, offset.abs() - end * scale * unit);
        } else {
            // The curve of the first column's log-odds is turned half round.
            let sign = if softmax.upper == second { 1.0 } else { -1.0 };
            for pair in softmax.curve.windows(2) {
                let [a, b] = [pair[0], pair[1]].map(|knot| sign * knot[0] / unit);
                ends.push([a.min(b), a.max(b), pair[0][2] * scale * unit]);
            }
            at_zero += sign * softmax.bent(0.0) * scale;
            if !softmax.logits && ends.iter().any(|piece| piece[1].max(-piece[0]) > SURE_RATIO) {
                reach = SURE_RATIO;
            }
        }
        let rounded = if softmax.logits { 2.0 * f64::from(LARGEST_LOGIT) } else { 10.0 };
        let passed_on = |&[low, high, slope]: &[f64; 3]| slope * (rounded + 4.0 * high.max(-low).min(reach));
        let summed = (ends.len() + 3) as f64 * (depth + at_zero.abs());
        let gain = gain(rule, least.exp2());
        let noise = Noise {
            relative: (LN_2 * (ends.iter().map(passed_on).sum::<f64>() + summed) + 70.0)
                * f64::from(UNIT_ROUNDOFF),
            absolute: 2.0 * gain * least.exp2(),
        };
        let piece =
            |&[low, high, slope]: &[f64; 3]| [low, high, 0f64.clamp(low, high), slope].map(|one| one as f32);
        let pieces: Vec<_> = ends.iter().map(piece).collect();
        let is_finite = pieces.as_flattened().iter().all(|one| one.abs() < 1e30);
        (is_finite && noise.absolute < 1e-4 && noise.relative < 1e-3).then(|| Self {
            validity: (!softmax.logits).then(|| Validity::new(2, rule.tolerance, 0.0)),
            pieces,
            at_zero: at_zero as f32,
            reach: reach as f32,
            depth: depth as f32,
            gain,
            noise,
        })
    }

    /// On the first two columns, in place.
    pub fn apply(&self, columns: &mut Columns) {
        let (cells, stride, tiles) = columns.tiles();
        let (firsts, seconds) = cells.split_at_mut(stride);
        dispatch_widest!(simd => for (first, second) in firsts[..tiles].iter_mut().zip(&mut *seconds) {
            let (a, b) = (f32x16::load_array_ref(simd, first), f32x16::load_array_ref(simd, second));
            let (x, valid) = match self.validity {
                Some(validity) => (
                    log2(simd, b.max(LEAST_PROBABILITY) / a.max(LEAST_PROBABILITY)),
                    validity.of_sums(a + b) & a.min(b).simd_ge(0.0),
                ),
                None => (b - a, a.max(b).simd_le(f32::MAX) & a.abs().min(b.abs()).simd_le(LARGEST_LOGIT)),
            };
            let mut t = f32x16::splat(simd, self.at_zero);
            for &[low, high, anchor, slope] in &self.pieces {
                t = (x.max(low).min(high) - anchor).mul_add(slope, t);
            }
            let is_sure = valid & x.abs().simd_le(self.reach);
            let half = is_sure.select(f32x16::splat(simd, 0.5), f32x16::splat(simd, f32::NAN));
            let other = t.abs().simd_le(self.depth).select(exp2(-t.abs()), f32x16::splat(simd, 0.0)) * half;
            t.simd_gt(0.0).select(other, half).store_array(first);
            t.simd_gt(0.0).select(half, other).store_array(second);
        });
    }
}
