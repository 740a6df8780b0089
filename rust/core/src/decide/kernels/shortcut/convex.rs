//! Ordinal costs: a binary search over the actions.
//!
//! If each class's regret is convex in the action's position, as `|i - j|^power` is for a power of
//! 1 or more, then so is `E`. Its slope `E[i + 1] - E[i]` is one dot product, and the best action
//! is where the slope turns from negative to positive.
//!
//! Bound, with `steepest` the largest step in any class: a slope has terms of both signs, so its
//! error is absolute. Each passes through at most `k / 32 + 12` roundings of `dot`, which gives
//! `(k / 32 + 12) u * steepest * sum`. A step may fall short of an earlier one by `SAG`, to admit
//! matrices that are convex but for rounding. That, the rule's rounding and its margin for ties come
//! to less than `(2e-11 + 4e-16 k) * sum`. A slope beyond the total rules out every action on its far side.

use fearless_simd::prelude::*;

use super::row::{Row, Verdict, dot, padded};
use crate::Result;
use crate::decide::kernels::regrets::Regrets;
use crate::decide::kernels::screen::{Screen, UNIT_ROUNDOFF};
use crate::numeric::simd::Octet;

/// As a share of the largest regret.
const SAG: f64 = 1e-13;

pub(super) struct Convex {
    /// From each action to the next, by column.
    steps: Vec<Octet>,
    /// The error of a slope, for a row that sums to 1.
    error: f32,
}

impl Convex {
    pub fn new(regrets: &Regrets, screen: &Screen) -> Result<Option<Self>> {
        let (actions, columns) = (regrets.actions, regrets.columns);
        let step = |action: usize, column| regrets.get(action + 1, column) - regrets.get(action, column);
        let (sag, mut steepest) = (SAG * regrets.largest, 0f64);
        let mut highest = vec![f64::MIN; columns];
        for action in 0..actions - 1 {
            for (column, highest) in highest.iter_mut().enumerate() {
                let step = step(action, column);
                if step + sag < *highest {
                    return Ok(None);
                }
                (*highest, steepest) = (highest.max(step), steepest.max(step.abs()));
            }
        }
        Ok(Some(Self {
            steps: padded(actions - 1, columns, 0.0, |action, column| screen.scaled(step(action, column)))?,
            error: (1.01 * (columns / 32 + 12) as f32 * UNIT_ROUNDOFF + screen.noise)
                * screen.scaled(steepest)
                + 2e-11
                + columns as f32 * 4e-16,
        }))
    }

    #[inline(always)]
    fn slope<S: Simd>(&self, simd: S, row: &Row, action: usize) -> f32 {
        dot(simd, row.p, &self.steps[action * row.p.len()..][..row.p.len()])
    }

    #[inline(always)]
    pub fn search<S: Simd>(&self, simd: S, screen: &Screen, row: &Row, survivors: &mut Vec<u16>) -> Verdict {
        let error = self.error * row.sum + screen.reach(0.0, row.sum);
        let last = self.steps.len() / row.p.len();
        let (mut low, mut high) = (0, last);
        while low < high {
            let middle = low.midpoint(high);
            let slope = self.slope(simd, row, middle);
            if slope < -error {
                low = middle + 1;
            } else if slope > error {
                high = middle;
            } else {
                // Too flat to tell: take the whole flat stretch to the rule.
                let (mut left, mut right) = (middle, middle + 1);
                while left > low && self.slope(simd, row, left - 1) >= -error {
                    left -= 1;
                }
                while right < high && self.slope(simd, row, right) <= error {
                    right += 1;
                }
                survivors.extend(left as u16..=right as u16);
                return Verdict::Survivors;
            }
        }
        Verdict::Decided(low as u16)
    }
}
