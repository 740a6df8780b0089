//! Any constant matrix: a blocked `f32` matrix product with the arg-min folded into it.
//!
//! The error bound is that of [`crate::decide::kernels::screen`].

use fearless_simd::{f32x8, prelude::*};

use super::panels::{Panels, by_width};
use super::tile::{self, Column, TILE};
use crate::decide::kernels::open::Open;
use crate::decide::kernels::regrets::Regrets;
use crate::decide::kernels::screen::{Podium, Screen, Tally};
use crate::simd::{Octet, dispatch, for_each_bit};
use crate::{Float, Posteriors, Result};

pub(in crate::decide::kernels) struct Dense {
    screen: Screen,
    actions: usize,
    regrets: Panels<f32>,
}

#[derive(Default)]
pub(in crate::decide::kernels) struct Scratch {
    tiles: Vec<Column>,
    estimates: Vec<Column>,
    survivors: Vec<u16>,
    rows: Vec<usize>,
}

impl Dense {
    pub fn new(regrets: &Regrets, screen: Screen) -> Result<Self> {
        let (actions, regret) =
            (regrets.actions, |action, column| screen.scaled(regrets.get(action, column)));
        Ok(Self { screen, actions, regrets: Panels::new(actions, regrets.columns, regret)? })
    }

    /// Screens the rows about which nothing is known.
    pub fn decide<T: Float>(
        &self,
        from: &Posteriors<T>,
        out: &mut [u16],
        open: &mut Open,
        scratch: &mut Scratch,
    ) {
        match open.rows.len() {
            0 => {}
            rows if rows > TILE && self.regrets.outgrow_cache() => {
                dispatch!(simd => self.run::<_, T, 2>(simd, from, out, open, scratch));
            }
            _ => dispatch!(simd => self.run::<_, T, 1>(simd, from, out, open, scratch)),
        }
    }

    #[inline(always)]
    fn run<S: Simd, T: Float, const TILES: usize>(
        &self,
        simd: S,
        from: &Posteriors<T>,
        out: &mut [u16],
        open: &mut Open,
        Scratch { tiles, estimates, survivors, rows }: &mut Scratch,
    ) {
        let (screen, actions, columns) = (self.screen, self.actions, from.columns);
        std::mem::swap(rows, &mut open.rows);
        open.rows.clear();
        let share = columns.div_ceil(actions);
        tiles.resize(TILES * columns, Column::default());
        estimates.resize(TILES * actions, Column::default());
        for rows in rows.chunks(TILES * TILE) {
            let count = rows.len().div_ceil(TILE).min(TILES);
            let mut tallies = [[Tally::new(simd); 2]; TILES];
            let mut podiums = [[Podium::new(simd); 2]; TILES];
            for t in 0..count {
                tallies[t] = tile::load(simd, from, &rows[t * TILE..], &mut tiles[t * columns..][..columns]);
            }
            for (first, width, regrets) in self.regrets.iter() {
                tile::prefetch_share(from, rows[(count - 1) * TILE], first * share, width * share);
                for t in 0..count {
                    let (tile, estimates) =
                        (&tiles[t * columns..][..columns], &mut estimates[t * actions + first..]);
                    let (podium, numbers) = (&mut podiums[t], (first as u32, screen.number_bits));
                    by_width!(width, WIDTH => panel::<S, WIDTH>(simd, tile, regrets, numbers, podium, estimates));
                }
            }
            for (octet, rows) in rows.chunks(8).enumerate() {
                let (t, half) = (octet / 2, octet % 2);
                let (tally, podium) = (&tallies[t][half], &podiums[t][half]);
                tile::write(&podium.numbers(screen.number_bits), rows, out);
                let settled = screen.valid.lanes(tally) & screen.separated(podium, tally.sum);
                for_each_bit!(lane in !settled.to_bitmask() & ((1 << rows.len()) - 1) => {
                    let reach = screen.reach(f32::from_bits(podium.best[lane]), tally.sum[lane]);
                    let estimates = estimates[t * actions..][..actions].iter().map(|both| both[half].0[lane]);
                    survivors.clear();
                    survivors.extend((0..).zip(estimates).filter(|(_, e)| *e <= reach).map(|(action, _)| action));
                    if screen.bounded.holds(tally.sum[lane], tally.worst[lane]) {
                        open.contests.push(rows[lane], survivors);
                        open.doubtful.extend((!screen.valid.holds(tally.sum[lane], tally.worst[lane])).then_some(rows[lane]));
                    } else {
                        open.rows.push(rows[lane]);
                    }
                });
            }
        }
    }
}

#[inline(always)]
fn panel<S: Simd, const WIDTH: usize>(
    simd: S,
    tile: &[Column],
    regrets: &[f32],
    (first, number_bits): (u32, u32),
    podiums: &mut [Podium<S>; 2],
    estimates: &mut [[Octet; 2]],
) {
    let mut sums = [[f32x8::splat(simd, 0.0); 2]; WIDTH];
    for (column, regrets) in tile.iter().zip(regrets.as_chunks::<WIDTH>().0) {
        let p = [column[0].load(simd), column[1].load(simd)];
        for action in 0..WIDTH {
            for half in 0..2 {
                sums[action][half] = p[half].mul_add(regrets[action], sums[action][half]);
            }
        }
    }
    let estimates = &mut estimates[..WIDTH];
    for action in 0..WIDTH {
        for half in 0..2 {
            estimates[action][half].store(sums[action][half]);
            podiums[half].enter(sums[action][half].to_bits() & !number_bits | (first + action as u32));
        }
    }
}
