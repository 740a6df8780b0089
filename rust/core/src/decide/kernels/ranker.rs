//! The cheapest few actions: a screen estimates them all, and the rule orders those within its reach.

use std::ops::Range;

use fearless_simd::{f32x8, prelude::*};

use super::Scratch;
use super::open::{Open, Survivors};
use super::product::dense::Dense;
use super::product::tile::{self, Column, TILE};
use super::recurrence::{self, Recurrence};
use super::screen::{Screen, Tally};
use super::stage::Stage;
use crate::Result;
use crate::decide::exact::Exact;
use crate::decide::posteriors::Rows;
use crate::decide::rule::{BLOCK, Batch, Rule};
use crate::numeric::simd::{Octet, dispatch, dispatch_widest, for_each_bit};

/// Up to this many cells, the rule itself is quicker.
const FEWEST_CELLS: usize = 900;

pub(in crate::decide) struct Ranker {
    screened: Option<(Stage, Screen, Estimator)>,
    block: usize,
}

enum Estimator {
    Recurrence(Recurrence),
    Dense(Dense),
}

#[derive(Default)]
pub(super) struct Buffers {
    /// Room for two tiles, and for their estimates.
    tiles: Vec<Column>,
    estimates: Vec<Column>,
    /// The least estimates so far, in ascending order.
    places: Vec<Octet>,
    survivors: Survivors,
    sums: recurrence::Scratch,
}

impl Ranker {
    pub fn new(rule: &Rule) -> Result<Self> {
        let is_small = rule.costs.actions() * rule.costs.classes() <= FEWEST_CELLS;
        let Some((stage, regrets, screen)) = (if is_small { None } else { Stage::new(rule)? }) else {
            return Ok(Self { screened: None, block: BLOCK });
        };
        let estimator = match Recurrence::new(&regrets, screen) {
            Some(recurrence) => Estimator::Recurrence(recurrence),
            None => Estimator::Dense(Dense::new(&regrets, screen)?),
        };
        Ok(Self {
            block: stage.block(rule.class_of.len(), false),
            screened: Some((stage, screen, estimator)),
        })
    }

    pub fn block(&self) -> usize {
        self.block
    }

    pub fn top(
        &self,
        rule: &Rule,
        batch: &Batch,
        rows: Range<usize>,
        (actions, costs): (&mut [u16], &mut [f64]),
        Scratch { open, columns, ranking, widened, .. }: &mut Scratch,
    ) -> Result<()> {
        let (start, count) = (rows.start, actions.len() / rows.len());
        open.clear();
        let Some((stage, screen, estimator)) = &self.screened else {
            let mut exact = Exact::new(rule);
            return dispatch_widest!(simd => exact.top(simd, batch, rows, (actions, costs)));
        };
        let staged = stage.apply(
            batch.posteriors.part(start, rows.len()).wide(widened),
            (batch.amounts, start),
            columns,
            &mut open.doubtful,
        );
        ranking.estimates.resize(2 * rule.costs.actions(), Column::default());
        dispatch_widest!(simd => estimator.screen(simd, screen, &staged, count, open, ranking));
        open.doubtful.sort_unstable();
        for (row, survivors) in open.contests.iter() {
            let (actions, costs) = (&mut actions[row * count..][..count], &mut costs[row * count..][..count]);
            let checked = match survivors {
                [] => rule.decide(batch, start + row).map(drop),
                _ if open.doubtful.binary_search(&row).is_ok() => rule.check(batch, start + row),
                _ => Ok(()),
            };
            if let Err(error) = checked {
                rule.fall_back(error)?;
                rule.top_of_bad_row(actions, costs);
                continue;
            }
            dispatch!(simd => open.contest.load(simd, rule, batch, start + row))?;
            let survivors = if survivors.is_empty() { &rule.order } else { survivors };
            open.contest.top(rule, batch.amounts, survivors, actions, costs);
        }
        Ok(())
    }
}

impl Estimator {
    /// Enters every row in a contest, in order. One with no survivors could not be screened.
    #[inline(always)]
    fn screen<S: Simd>(
        &self,
        simd: S,
        screen: &Screen,
        from: &Rows<f32>,
        count: usize,
        open: &mut Open,
        Buffers { tiles, estimates, places, survivors, sums }: &mut Buffers,
    ) {
        let (columns, actions) = (from.columns, estimates.len() / 2);
        tiles.resize(2 * columns, Column::default());
        // A recurrence is quicker on one tile, which stays in a nearer cache.
        let step = if matches!(self, Self::Recurrence(_)) { TILE } else { 2 * TILE };
        for first in (0..from.rows).step_by(step) {
            let rows: [usize; 2 * TILE] = std::array::from_fn(|lane| first + lane);
            let rows = &rows[..step.min(from.rows - first)];
            // Rounding its estimates to `f32` is within the product's relative error.
            let (mut tallies, mut absolute) = ([[Tally::new(simd); 2]; 2], 0.0);
            for (t, rows) in rows.chunks(TILE).enumerate() {
                let tile = &mut tiles[t * columns..][..columns];
                tallies[t] = tile::load(simd, from, rows, tile);
                if let Self::Recurrence(recurrence) = self {
                    recurrence.estimate(simd, tile, sums, &mut estimates[t * actions..][..actions]);
                    absolute = 1.01 * recurrence.absolute() as f32;
                }
            }
            if let Self::Dense(dense) = self {
                dense.estimate(simd, tiles, rows.len().div_ceil(TILE), estimates);
            }
            for (octet, rows) in rows.chunks(8).enumerate() {
                let (t, half) = (octet / 2, octet % 2);
                let estimates = &estimates[t * actions..][..actions];
                let (tally, last) = (&tallies[t][half], nth_least(simd, estimates, half, count, places));
                let reach = last
                    .mul_add(screen.relative, tally.sum.mul_add(screen.absolute + absolute, screen.absolute));
                for (marks, both) in survivors.marks(actions).iter_mut().zip(estimates) {
                    *marks = both[half].load(simd).simd_le(reach).to_bitmask() as u8;
                }
                let bounded = screen.bounded.lanes(tally).to_bitmask() & ((1 << rows.len()) - 1);
                for (lane, &row) in rows.iter().enumerate() {
                    open.contests
                        .push(row, if bounded >> lane & 1 == 1 { survivors.of(simd, lane) } else { &[] });
                }
                for_each_bit!(lane in bounded & !screen.valid.lanes(tally).to_bitmask() => open.doubtful.push(rows[lane]));
            }
        }
    }
}

/// Each lane's estimate in place `count`.
#[inline(always)]
fn nth_least<S: Simd>(
    simd: S,
    estimates: &[Column],
    half: usize,
    count: usize,
    places: &mut Vec<Octet>,
) -> f32x8<S> {
    places.clear();
    places.resize(count, Octet([f32::INFINITY; 8]));
    for both in estimates {
        let mut moving = both[half].load(simd);
        if moving.simd_lt(places[count - 1].load(simd)).any_true() {
            for place in &mut *places {
                let held = place.load(simd);
                place.store(held.min(moving));
                moving = held.max(moving);
            }
        }
    }
    places[count - 1].load(simd)
}
