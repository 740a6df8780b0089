//! Costs that depend only on the true class, 0-1 costs among them: linear in the number of classes.
//!
//! Each class has one action with no regret, and all others have the same regret `w`. Then
//! `E[i] = T - gain[i]`, where `gain[i] = p * w` for the action's own class and `T` is the sum of
//! the gains, so the greatest gain wins.
//!
//! Bound: a gain is one product of rounded numbers, so within `3 u` and the rows' noise. The rule's
//! rounding and its margin for ties are relative to `E`, not to the gain: together under `1e-11 T`, and `T` is at
//! most the row's sum.

use fearless_simd::{f32x8, prelude::*, u32x8};

use super::row::{Row, Verdict, padded};
use crate::Result;
use crate::decide::kernels::regrets::Regrets;
use crate::decide::kernels::screen::{Screen, UNIT_ROUNDOFF};
use crate::numeric::simd::{Octet, for_each_bit};

pub(super) struct Diagonal {
    /// By column.
    weights: Vec<Octet>,
    right_action: Vec<u16>,
}

impl Diagonal {
    pub fn new(regrets: &Regrets, screen: &Screen) -> Result<Option<Self>> {
        let (actions, columns) = (regrets.actions, regrets.columns);
        let weight = |column| regrets.get(0, column).max(regrets.get(1, column));
        let mut right_action = vec![None; columns];
        for action in 0..actions {
            let mut unusual = (0..columns).filter(|&column| regrets.get(action, column) != weight(column));
            let Some(column) = unusual.next() else { continue };
            if unusual.next().is_some()
                || regrets.get(action, column) != 0.0
                || right_action[column].is_some()
            {
                return Ok(None);
            }
            right_action[column] = Some(action as u16);
        }
        let weights = padded(1, columns, 0.0, |_, column| screen.scaled(weight(column)))?;
        Ok(right_action.into_iter().collect::<Option<_>>().map(|right_action| Self { weights, right_action }))
    }

    #[inline(always)]
    pub fn search<S: Simd>(&self, simd: S, screen: &Screen, row: &Row, survivors: &mut Vec<u16>) -> Verdict {
        // In each lane: the greatest gain, the one after it, and the greatest's octet.
        let (mut best, mut second) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 0.0));
        let (mut place, mut octet) = (u32x8::splat(simd, 0), u32x8::splat(simd, 0));
        for (p, weight) in row.p.iter().zip(&self.weights) {
            let gain = p.load(simd) * weight.load(simd);
            place = place.max(gain.simd_gt(best).select(octet, u32x8::splat(simd, 0)));
            (second, best) = (second.max(best.min(gain)), best.max(gain));
            octet += 1;
        }
        let relative = 1.0 - 12.0 * UNIT_ROUNDOFF - 2.0 * screen.noise;
        let floor = best.reduce_max() * relative - screen.reach(0.0, row.sum) - 2e-11 * row.sum;
        if floor <= 0.0 {
            return Verdict::Unknown;
        }
        let leaders = best.simd_ge(floor).to_bitmask();
        if leaders.is_power_of_two() && !second.simd_ge(floor).any_true() {
            let lane = leaders.trailing_zeros() as usize;
            return Verdict::Decided(self.right_action[8 * place[lane] as usize + lane]);
        }
        for (word, (p, weights)) in row.p.chunks(8).zip(self.weights.chunks(8)).enumerate() {
            let mut bits = 0;
            for (p, weight) in p.iter().zip(weights).rev() {
                bits = bits << 8 | (p.load(simd) * weight.load(simd)).simd_ge(floor).to_bitmask();
            }
            for_each_bit!(at in bits => survivors.push(self.right_action[64 * word + at]));
        }
        Verdict::Survivors
    }
}
