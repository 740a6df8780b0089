//! The convex hull of the ROC curve, whose corners are the lines of a cost curve.

use super::ranking::Ranking;
use super::sort::by_score;
use crate::error::require;
use crate::numeric::select::from_ordered_key;
use crate::numeric::weights::largest_weight;
use crate::runtime::interrupts::poll_at;
use crate::runtime::memory::push;
use crate::{Real, Result};

/// A threshold that is the best for some costs, with the weight of the rows at or above it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Corner {
    /// Infinity for the corner that takes nobody.
    pub threshold: f64,
    /// The weight of the negative rows taken.
    pub negatives: f64,
    /// The weight of the positive rows taken.
    pub positives: f64,
}

/// The convex hull of an ROC curve.
#[derive(Clone, Debug, PartialEq)]
pub struct Hull {
    /// From taking nobody to taking everybody.
    pub corners: Vec<Corner>,
    /// How many standard errors the scores are above chance. The hull alone hides scores that fall.
    pub ranking_z: f64,
}

/// Weights count relative to the largest.
pub fn roc_hull<T: Real>(is_positive: &[u16], scores: &[T], weights: Option<&[f64]>) -> Result<Hull> {
    require(
        is_positive.len() == scores.len() && weights.is_none_or(|w| w.len() == scores.len()),
        "the lengths differ",
    )?;
    let largest =
        weights.map_or(Ok(1.0), |weights| largest_weight(weights, f64::MAX))?.max(f64::MIN_POSITIVE);
    let signed = |row: usize| {
        weights.map_or(1.0, |weights| weights[row] / largest) * if is_positive[row] == 0 { -1.0 } else { 1.0 }
    };
    let entries = by_score(scores, weights, |rows, out| {
        rows.zip(out).for_each(|(row, out)| *out = signed(row));
        Ok(())
    })?;
    let mut point = Corner { threshold: f64::INFINITY, negatives: 0.0, positives: 0.0 };
    let (mut hull, mut ranking) = (vec![point], Ranking::default());
    for (turn, run) in entries.chunk_by(|a, b| a.0 == b.0).rev().enumerate() {
        point.threshold = from_ordered_key(run[0].0);
        for (at, (_, weight)) in run.iter().enumerate().rev() {
            // From the highest score down, the negatives are those that should come last.
            ranking.add(-weight, at == 0);
            point.negatives += (-weight).max(0.0);
            point.positives += weight.max(0.0);
        }
        while let [.., a, b] = hull[..]
            && (b.positives - a.positives) * (point.negatives - b.negatives)
                <= (point.positives - b.positives) * (b.negatives - a.negatives)
        {
            hull.pop();
        }
        push(&mut hull, point)?;
        poll_at(turn)?;
    }
    Ok(Hull { corners: hull, ranking_z: ranking.z() })
}
