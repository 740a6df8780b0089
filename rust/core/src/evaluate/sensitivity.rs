//! What a policy loses if other costs are the true ones.

use crate::decide::exact::{Exact, Measure, eight_rows};
use crate::error::require;
use crate::memory::zeroed;
use crate::simd::dispatch;
use crate::{Amount, ExactSum, Float, Policy, Posteriors, Result};

/// Totals over all rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sensitivity {
    /// The rows that the two policies decide differently.
    pub flipped: usize,
    /// What the first policy's decisions are expected to cost over the second's, by the second's costs.
    pub regret: f64,
}

/// Compares two policies over the same classes and actions, each with its own amounts.
pub fn sensitivity<T: Float>(
    posteriors: Posteriors<T>,
    (policy, amounts): (&Policy, &[Amount]),
    (alternative, alternative_amounts): (&Policy, &[Amount]),
) -> Result<Sensitivity> {
    require(policy.costs().actions() == alternative.costs().actions(), "the policies need the same actions")?;
    let mut kept = zeroed::<u16>(posteriors.rows)?;
    policy.argmin(posteriors, amounts, &mut kept)?;
    let batch = alternative.batch(posteriors, alternative_amounts)?;
    let parts = alternative.exact_split(kept.len(), 1).map(|rows| {
        let (mut exact, mut flipped, mut regret) = (Exact::new(&alternative.rule), 0, ExactSum::default());
        dispatch!(simd => { for start in rows.clone().step_by(8) {
            let bad = exact.evaluate(simd, &batch, &eight_rows(start, rows.end), Measure::Regrets)?;
            let (best, least) = (exact.choose(simd, &alternative.rule.order), exact.least_expected(simd));
            for (lane, &kept) in kept[start..rows.end].iter().take(8).enumerate() {
                if kept != best[lane] && bad >> lane & 1 == 0 {
                    flipped += 1;
                    regret.add(exact.expected[usize::from(kept)][lane] - least[lane]);
                }
            }
        }
        Ok((flipped, regret)) })
    })?;
    let flipped = parts.iter().map(|part| part.0).sum();
    Ok(Sensitivity { flipped, regret: parts.into_iter().map(|part| part.1).sum::<ExactSum>().value() })
}
