//! The cost of every threshold on a score.
//!
//! A threshold's regret is the sum of what is lost on the rows below it by not acting, and on the
//! rows from it up by acting. Neither sum has a negative term, so neither loses digits to
//! cancellation, however far apart the costs are.

use super::ranking::Ranking;
use super::sort::{Entry, by_score};
use super::{Decisions, Outcomes};
use crate::decide::rule::TIED;
use crate::error::require;
use crate::numeric::select::from_ordered_key;
use crate::runtime::interrupts::poll_at;
use crate::runtime::memory::{collect, zeroed};
use crate::{Real, Result};

/// Every distinct way to act on the rows with `score >= threshold`.
pub struct Sweep<'a, T> {
    outcomes: Outcomes<'a>,
    scores: &'a [T],
    action: usize,
    /// Each row's score, and what acting on it saves.
    entries: Vec<Entry>,
    /// The regret of acting on the entries from each place on.
    regrets: Vec<f64>,
    /// How many standard errors the scores are above chance at ranking the rows worth acting on
    /// above the others (the Mann-Whitney statistic).
    pub ranking_z: f64,
}

impl<'a, T: Real> Sweep<'a, T> {
    /// `action` is the one of two that is taken on high scores.
    pub fn new(outcomes: Outcomes<'a>, scores: &'a [T], action: usize) -> Result<Self> {
        require(outcomes.costs.actions() == 2 && action < 2, "a threshold needs two actions")?;
        require(scores.len() == outcomes.classes.len(), "each row needs one score")?;
        let entries = by_score(scores, outcomes.weights, |rows, savings| {
            outcomes.fill(rows, savings, |cells, row| {
                outcomes.weight(row) * (cells.cost(1 - action, row) - cells.cost(action, row))
            })
        })?;
        let (mut regrets, mut wasted) = (zeroed::<f64>(entries.len() + 1)?, 0.0);
        for (place, entry) in entries.iter().enumerate().rev() {
            wasted += positive_part(-entry.1);
            regrets[place] = wasted;
            poll_at(place)?;
        }
        let (mut missed, mut ranking) = (0.0, Ranking::default());
        for (place, entry) in entries.iter().enumerate() {
            missed += positive_part(entry.1);
            let ends_run = entries.get(place + 1).is_none_or(|next| next.0 != entry.0);
            // No threshold falls between equal scores.
            regrets[place + 1] += if ends_run { missed } else { f64::INFINITY };
            ranking.add(entry.1, ends_run);
            poll_at(place)?;
        }
        Ok(Self { outcomes, scores, action, entries, regrets, ranking_z: ranking.z() })
    }

    fn threshold(&self, place: usize) -> f64 {
        self.entries.get(place).map_or(f64::INFINITY, |entry| from_ordered_key(entry.0))
    }

    /// The lowest of the cheapest thresholds, and its exact total cost. Infinity acts on nobody.
    pub fn best(&self) -> Result<(f64, f64)> {
        let limit = self
            .regrets
            .iter()
            .fold(f64::INFINITY, |least, &regret| if regret < least { regret } else { least })
            * TIED;
        require(limit.is_finite(), "the total cost is beyond f64")?;
        let threshold = self.threshold(self.regrets.iter().take_while(|&&regret| regret > limit).count());
        let actions = [1 - self.action as u16, self.action as u16];
        let decisions =
            collect(self.scores.iter().map(|&score| actions[usize::from(score.into() >= threshold)]))?;
        Ok((threshold, self.outcomes.total(Decisions::Each(&decisions))?.value()))
    }

    /// All the thresholds in ascending order, and their total costs.
    pub fn curve(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        let perfect = self.outcomes.total(Decisions::Perfect)?.value();
        let possible = || self.regrets.iter().enumerate().filter(|(_, regret)| regret.is_finite());
        let thresholds = collect(possible().map(|(place, _)| self.threshold(place)))?;
        Ok((thresholds, collect(possible().map(|(_, regret)| perfect + regret))?))
    }
}

#[inline(always)]
fn positive_part(value: f64) -> f64 {
    if value > 0.0 { value } else { 0.0 }
}
