//! Costs that depend only on the true class, 0-1 costs among them: linear in the number of classes.
//!
//! Each class has one action with no regret, and all others have the same regret `w`. Then
//! `E[i] = T - gain[i]`, where `gain[i] = p * w` for the action's own class and `T` is the sum of
//! the gains, so the greatest gain wins.
//!
//! Bound: a gain is one product, so [`Screen::reach`] covers its rounding. The rule's rounding and
//! its margin for ties are relative to `E`, not to the gain: together under `1e-11 T`, and `T` is at
//! most the row's sum.

use fearless_simd::{f32x8, prelude::*, u32x8};

use super::row::{Row, Verdict, padded};
use crate::Result;
use crate::decide::kernels::screen::{Podium, Screen};
use crate::decide::rule::Rule;
use crate::simd::{Octet, for_each_bit};

pub(super) struct Diagonal {
    /// By column.
    weights: Vec<Octet>,
    right_action: Vec<u16>,
}

impl Diagonal {
    pub fn new(rule: &Rule, screen: &Screen) -> Result<Option<Self>> {
        let (actions, columns) = (rule.costs.actions(), rule.class_of.len());
        let weight = |column| rule.regret(0, column).max(rule.regret(1, column));
        let mut right_action = vec![None; columns];
        for action in 0..actions {
            let mut unusual = (0..columns).filter(|&column| rule.regret(action, column) != weight(column));
            let Some(column) = unusual.next() else { continue };
            if unusual.next().is_some()
                || rule.regret(action, column) != 0.0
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
        // With their bits inverted, the greatest gains are the least keys.
        let (mut podium, mut numbers) =
            (Podium::new(simd), u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]));
        for (p, weight) in row.p.iter().zip(&self.weights) {
            podium.enter(!(p.load(simd) * weight.load(simd)).to_bits() & !screen.number_bits | numbers);
            numbers += 8;
        }
        let key = podium.best.reduce_min();
        let runner_up = podium.best.simd_eq(key).select(podium.second, podium.best).reduce_min();
        let floor = (f32::from_bits(!key) - screen.reach(0.0, row.sum) - 2e-11 * row.sum) / screen.relative;
        if floor <= 0.0 {
            return Verdict::Unknown;
        }
        if f32::from_bits(!runner_up) < floor {
            return Verdict::Decided(self.right_action[(key & screen.number_bits) as usize]);
        }
        for (octet, (p, weight)) in row.p.iter().zip(&self.weights).enumerate() {
            let gains: f32x8<S> = p.load(simd) * weight.load(simd);
            for_each_bit!(lane in gains.simd_ge(floor).to_bitmask() => survivors.push(self.right_action[8 * octet + lane]));
        }
        Verdict::Survivors
    }
}
