//! From the relaxation's assignment within the budget to one that leaves little of it.

use super::{Knapsack, Sum};
use crate::numeric::select::ordered_key;
use crate::numeric::simd::{dispatch, for_each_bit};
use crate::runtime::interrupts::{poll, poll_at};
use crate::runtime::memory::{collect, push, with_room, zeroed};
use crate::{Result, count_classes};

/// So many of the best moves are tried, before those that no longer fit are weeded out.
const FIRST_TRIED: usize = 16;

impl Knapsack {
    /// Moves rows to their sinks in `over`, where the budget allows. The moves are made in chains that pass
    /// through full sinks, so every step is within the capacities and still cheapest at the prices. Where
    /// each action uses 0 or 1, no chain uses more than 1, so a whole budget is met exactly.
    pub(super) fn spend_on_ties(&self, sinks: &mut [u16], over: &[u16], spent: &mut Sum) -> Result<()> {
        let mut tied = Vec::new();
        for (row, (&from, _)) in sinks.iter().zip(over).enumerate().filter(|(_, (from, to))| from != to) {
            push(&mut tied, (row, usize::from(from)))?;
        }
        // Together they are over the budget, so one alone is too.
        if tied.len() <= 1 {
            return Ok(());
        }
        // For each sink, the rows yet to leave it, and by how many they outnumber those yet to enter.
        let (mut leaving, mut surplus) =
            (vec![Vec::new(); self.problem.sinks()], zeroed::<isize>(self.problem.sinks())?);
        for &(row, from) in tied.iter().rev() {
            push(&mut leaving[from], row)?;
            surplus[from] += 1;
            surplus[usize::from(over[row])] -= 1;
        }
        let mut chain = Vec::new();
        for circles in [false, true] {
            for (turn, &(_, start)) in tied.iter().enumerate() {
                if !(circles || start >= self.limited || surplus[start] > 0) {
                    continue;
                }
                let (mut at, mut after) = (start, *spent);
                chain.clear();
                while let Some(row) = leaving[at].pop() {
                    push(&mut chain, row)?;
                    (after, at) = (self.moved(after, row, (sinks[row], over[row])), over[row].into());
                    if at >= self.limited || surplus[at] < 0 || circles && at == start {
                        break;
                    }
                }
                surplus[start] -= 1;
                surplus[at] += 1;
                if after.value() > spent.value() && self.fits(after) {
                    chain.iter().for_each(|&row| sinks[row] = over[row]);
                    *spent = after;
                }
                poll_at(turn)?;
            }
        }
        Ok(())
    }

    /// Makes single moves of `rows` in order of saving for each unit used, until none fits. Returns their saving.
    pub(super) fn spend_greedily(
        &self,
        rows: impl Iterator<Item = usize> + Clone,
        sinks: &mut [u16],
        spent: &mut Sum,
    ) -> Result<f64> {
        let (capacity, mut total, mut again) = (&self.problem.capacity, 0.0, true);
        let mut load = count_classes(sinks, capacity.len())?;
        while std::mem::take(&mut again) {
            let left = self.left(*spent);
            let room =
                load.iter().zip(capacity).map(|(load, most)| if load < most { left } else { f64::NAN });
            let (room, rows) = (collect(room)?, rows.clone());
            let mut moves =
                dispatch!(_ => by_width!(room.len(), width => self.savings(rows, sinks, &room[..width])))?;
            let mut tried = FIRST_TRIED;
            while let Some(last) = tried.min(moves.len()).checked_sub(1) {
                moves.select_nth_unstable(last).0.sort_unstable();
                for (_, row, to) in moves.drain(..=last) {
                    let (step, from, into) = ((sinks[row], to), usize::from(sinks[row]), usize::from(to));
                    let ((saved, used), after) = (self.change(row, step), self.moved(*spent, row, step));
                    if saved > 0.0 && load[into] < capacity[into] && self.fits(after) {
                        again |= used < 0.0 || load[from] == capacity[from];
                        (sinks[row], *spent, total) = (to, after, total + saved);
                        load[from] -= 1;
                        load[into] += 1;
                    }
                }
                let left = self.left(*spent);
                moves.retain(|&(_, row, to)| self.change(row, (sinks[row], to)).1 <= left);
                tried *= 2;
            }
            poll()?;
        }
        Ok(total)
    }

    /// The moves that save something and use no more than their sink's `room`, with their use for each unit saved.
    #[inline(always)]
    fn savings(
        &self,
        rows: impl Iterator<Item = usize>,
        sinks: &[u16],
        room: &[f64],
    ) -> Result<Vec<(u64, usize, u16)>> {
        let mut moves = with_room(2 * FIRST_TRIED)?;
        for row in rows {
            let ((costs, uses), from) = (self.row(row, room.len()), usize::from(sinks[row]));
            for first in (0..room.len()).step_by(64) {
                let mut bits = 0;
                for to in first..room.len().min(first + 64) {
                    let fits = (costs[to] < costs[from]) & (uses[to] - uses[from] <= room[to]);
                    bits |= u64::from(fits) << (to - first);
                }
                for_each_bit!(bit in bits => {
                    let (saved, used) = self.change(row, (from as u16, (first + bit) as u16));
                    push(&mut moves, (ordered_key(used / saved), row, (first + bit) as u16))?;
                });
            }
        }
        Ok(moves)
    }

    /// No move that uses more can fit.
    pub(super) fn left(&self, spent: Sum) -> f64 {
        self.total - spent.value() + 4.0 * f64::EPSILON * self.total
    }
}
