//! The rows' costs in each sink, and where each row is now.

use crate::decide::exact::{Exact, eight_rows};
use crate::error::require;
use crate::labels::count_classes;
use crate::memory::{collect, filled, zeroed};
use crate::pace;
use crate::simd::{dispatch, prefetch};
use crate::threads::{Split, poll};
use crate::{Amount, Float, Policy, Posteriors, Result};

pub(super) struct Problem {
    /// Row after row, the expected regret in each sink.
    pub costs: Vec<f64>,
    pub sink_of: Vec<u16>,
    /// Each row's best action among those that share the last sink.
    pub unlimited: Vec<u16>,
    /// By sink: the actions that have their own in the order given, then the rest together, if there are any.
    pub capacity: Vec<usize>,
    pub load: Vec<usize>,
}

/// Each row's action, where `actions` have sinks of their own.
pub(super) fn decisions(sink_of: &[u16], actions: &[usize], mut unlimited: Vec<u16>) -> Vec<u16> {
    for (sink, &action) in actions.iter().enumerate() {
        for (decision, &other) in unlimited.iter_mut().zip(sink_of) {
            *decision = if other == sink as u16 { action as u16 } else { *decision };
        }
    }
    unlimited
}

/// The entries of `rows`, from a table with `width` for each row.
pub(super) fn gathered(table: &[f64], width: usize, rows: &[usize]) -> Result<Vec<f64>> {
    if width == 1 {
        return collect(rows.iter().map(|&row| table[row]));
    }
    let mut found = zeroed::<f64>(rows.len() * width)?;
    by_width!(width, width => for (at, (out, &row)) in found.chunks_exact_mut(width).zip(rows).enumerate() {
        prefetch(table, rows.get(at + 16).unwrap_or(&row) * width, width);
        out.copy_from_slice(&table[row * width..][..width]);
    });
    Ok(found)
}

impl Problem {
    /// Each of `actions` gets a sink of its own. No sink has a limit yet.
    pub fn new<T: Float>(
        policy: &Policy,
        posteriors: Posteriors<T>,
        amounts: &[Amount],
        actions: &[usize],
    ) -> Result<Self> {
        let (batch, rows, rule) = (policy.batch(posteriors, amounts)?, posteriors.rows(), &policy.rule);
        let rest = actions.len() as u16;
        let mut sink_of_action = vec![rest; policy.costs().actions()];
        for (sink, &action) in actions.iter().enumerate() {
            require(sink_of_action.get(action) == Some(&rest), "each limit names a different action")?;
            sink_of_action[action] = sink as u16;
        }
        let free: Vec<u16> = rule
            .order
            .iter()
            .copied()
            .filter(|&action| sink_of_action[usize::from(action)] == rest)
            .collect();
        let sinks = actions.len() + usize::from(!free.is_empty());

        let (mut costs, mut sink_of, mut unlimited) =
            (zeroed::<f64>(rows.saturating_mul(sinks))?, zeroed::<u16>(rows)?, zeroed::<u16>(rows)?);
        let split = policy.exact_split(rows, 2);
        let outputs = costs
            .chunks_mut(split.step * sinks)
            .zip(sink_of.chunks_mut(split.step))
            .zip(unlimited.chunks_mut(split.step));
        split.run(split.ranges().zip(outputs), |(task, ((costs, sink_of), unlimited))| {
            let mut exact = Exact::new(rule);
            batch.in_blocks(&rule.costs, task.clone(), &mut |batch, rows, first| dispatch!(simd => {
                for start in rows.clone().step_by(8) {
                    let (best, bad) = exact.decide(simd, batch, &eight_rows(start, rows.end))?;
                    if bad != 0 {
                        return Err(exact.refusal(batch, start + bad.trailing_zeros() as usize));
                    }
                    let best_free = if free.is_empty() { best } else { exact.choose(simd, &free) };
                    let (at, len) = (first + start - task.start, 8.min(rows.end - start));
                    let (costs, share) = (&mut costs[at * sinks..][..len * sinks], exact.sum.map(|sum| 1.0 / sum));
                    for (sink, &action) in actions.iter().enumerate() {
                        let expected = &exact.expected[action];
                        (0..len).for_each(|lane| costs[lane * sinks + sink] = expected[lane] * share[lane]);
                    }
                    for (lane, (sink, unlimited)) in sink_of[at..][..len].iter_mut().zip(&mut unlimited[at..]).enumerate() {
                        *sink = sink_of_action[usize::from(best[lane])];
                        *unlimited = std::hint::select_unpredictable(*sink == rest, best[lane], best_free[lane]);
                        if !free.is_empty() {
                            costs[lane * sinks + sinks - 1] = exact.expected[usize::from(*unlimited)][lane] * share[lane];
                        }
                    }
                }
                Ok(())
            }))
        })?;
        Ok(Self { unlimited, ..Self::of(costs, sink_of, vec![usize::MAX; sinks])? })
    }

    pub fn of(costs: Vec<f64>, sink_of: Vec<u16>, capacity: Vec<usize>) -> Result<Self> {
        let load = count_classes(&sink_of, capacity.len())?;
        Ok(Self { load, costs, sink_of, unlimited: Vec::new(), capacity })
    }

    pub fn has_room(&self) -> bool {
        self.capacity.iter().fold(0, |sum: usize, &places| sum.saturating_add(places)) >= self.sink_of.len()
    }

    #[inline(always)]
    pub fn sinks(&self) -> usize {
        self.capacity.len()
    }

    #[inline(always)]
    pub fn costs(&self, row: usize) -> &[f64] {
        &self.costs[row * self.sinks()..][..self.sinks()]
    }

    /// The row's least cost at these prices and its sink, if that beats `best`.
    #[inline(always)]
    pub fn cheaper_than(&self, mut best: (f64, u16), row: usize, prices: &[f64]) -> (f64, u16) {
        for (sink, (cost, price)) in self.costs(row).iter().zip(prices).enumerate() {
            best = std::hint::select_unpredictable(cost + price < best.0, (cost + price, sink as u16), best);
        }
        best
    }

    pub fn subset(&self, rows: &[usize], capacity: Vec<usize>) -> Result<Self> {
        let sink_of = collect(rows.iter().map(|&row| self.sink_of[row]))?;
        Self::of(gathered(&self.costs, self.sinks(), rows)?, sink_of, capacity)
    }

    pub fn excess_of(&self, sink: usize) -> usize {
        self.load[sink].saturating_sub(self.capacity[sink])
    }

    pub fn excess(&self) -> usize {
        (0..self.sinks()).map(|sink| self.excess_of(sink)).sum()
    }

    #[inline(always)]
    pub fn move_row(&mut self, row: usize, to: usize) {
        self.load[usize::from(self.sink_of[row])] -= 1;
        self.load[to] += 1;
        self.sink_of[row] = to as u16;
    }

    /// The rows now in `sink`, in ascending order.
    pub fn members(&self, sink: usize) -> Result<Vec<usize>> {
        let (mut members, mut count) = (zeroed::<usize>(self.load[sink] + 1)?, 0);
        for (row, &other) in self.sink_of.iter().enumerate() {
            members[count] = row;
            count += usize::from(usize::from(other) == sink);
        }
        members.pop();
        Ok(members)
    }

    /// The least prices at which no row of an optimal assignment would rather be elsewhere.
    pub fn least_prices(&self) -> Result<Vec<f64>> {
        let sinks = self.sinks();
        // For each pair of sinks, the most that a row in the first would gain in the second.
        let parts = Split::new(self.sink_of.len(), pace::STEP * sinks as f64, sinks * sinks).map(|rows| {
            let mut gains = filled(sinks * sinks, f64::NEG_INFINITY)?;
            for row in rows {
                let (from, costs) = (usize::from(self.sink_of[row]), self.costs(row));
                for (most, cost) in gains[from * sinks..].iter_mut().zip(costs) {
                    *most = most.max(costs[from] - cost);
                }
            }
            Ok(gains)
        })?;
        let most = |pair: usize| parts.iter().map(|part| part[pair]).fold(f64::NEG_INFINITY, f64::max);
        let gains = collect((0..sinks * sinks).map(most))?;
        let mut prices = vec![0.0; sinks];
        for _ in 0..sinks {
            let before = prices.clone();
            for to in (0..sinks).filter(|&to| self.load[to] == self.capacity[to]) {
                prices[to] =
                    (0..sinks).map(|from| prices[from] + gains[from * sinks + to]).fold(prices[to], f64::max);
            }
            if prices == before {
                break;
            }
            poll()?;
        }
        Ok(prices)
    }
}
