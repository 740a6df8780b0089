//! The rows' costs in each sink, and where each row is now.

use crate::numeric::count::count_classes;
use crate::numeric::simd::prefetch;
use crate::runtime::interrupts::poll;
use crate::runtime::memory::{collect, filled, zeroed};
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Error, Result};

pub(super) struct Problem {
    /// Row after row, the expected regret in each sink. It is infinite where the row may not go.
    pub costs: Vec<f64>,
    pub sink_of: Vec<u16>,
    /// By sink: the actions that have their own in the order given, then the rest together, if there are any.
    pub capacity: Vec<usize>,
    pub load: Vec<usize>,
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
    pub fn of(costs: Vec<f64>, sink_of: Vec<u16>, capacity: Vec<usize>) -> Result<Self> {
        let load = count_classes(&sink_of, capacity.len())?;
        Ok(Self { load, costs, sink_of, capacity })
    }

    pub fn has_room(&self) -> bool {
        self.capacity.iter().fold(0, |sum: usize, &places| sum.saturating_add(places)) >= self.sink_of.len()
    }

    /// The refusal for some sinks, which cannot hold the rows that may go nowhere else.
    #[cold]
    pub fn no_room(&self, limits: Vec<usize>) -> Error {
        let is_bound = |costs: &&[f64]| {
            costs.iter().enumerate().all(|(at, cost)| cost.is_infinite() || limits.contains(&at))
        };
        Error::NoRoom { group: 0, rows: self.costs.chunks(self.sinks()).filter(is_bound).count(), limits }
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
        let parts =
            Split::new(self.sink_of.len(), nanos::STEP * sinks as f64, sinks * sinks).map(|rows| {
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
