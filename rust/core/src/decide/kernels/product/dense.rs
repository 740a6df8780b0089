//! Any constant matrix: a blocked `f32` matrix product with the arg-min folded into it.
//!
//! The error bound is that of [`crate::decide::kernels::screen`].

use fearless_simd::{f32x16, prelude::*};

use super::panels::{AHEAD, Panels, abreast, by_width};
use super::tile::{self, Column, TILE};
use crate::decide::kernels::open::{Contests, Open, Survivors};
use crate::decide::kernels::regrets::Regrets;
use crate::decide::kernels::screen::{Podium, Screen, Tally};
use crate::decide::posteriors::Rows;
use crate::numeric::simd::{dispatch_widest, for_each_bit, prefetch};
use crate::{Real, Result};

/// Up to this many cells, the rule is quickest on eight open rows at once.
pub(in crate::decide::kernels) const FEWEST_CELLS: usize = 400;
/// Up to this many, summing them all is quicker than listing a row's survivors.
const UNLISTED_CELLS: usize = 2500;
const LONG_ROW: usize = 200;

pub(in crate::decide::kernels) struct Dense {
    screen: Screen,
    actions: usize,
    regrets: Panels<f32>,
}

#[derive(Default)]
pub(in crate::decide::kernels) struct Scratch {
    tiles: Vec<Column>,
    estimates: Vec<Column>,
    survivors: Survivors,
    rows: Vec<usize>,
}

impl Dense {
    pub fn new(regrets: &Regrets, screen: Screen) -> Result<Self> {
        let (actions, regret) =
            (regrets.actions, |action, column| screen.scaled(regrets.get(action, column)));
        Ok(Self { screen, actions, regrets: Panels::new(actions, regrets.columns, regret)? })
    }

    /// Every action's estimate for the first `count` of two tiles.
    #[inline(always)]
    pub fn estimate<S: Simd>(&self, simd: S, tiles: &[Column], count: usize, estimates: &mut [Column]) {
        let (columns, actions) = (tiles.len() / 2, self.actions);
        for (first, width, regrets) in self.regrets.iter() {
            let unused = &mut [[Podium::new(simd); 2]; 2];
            abreast!(S, 2, N, t in count => {
                let (tiles, kept) = (&tiles[t * columns..], (&mut estimates[t * actions + first..], actions));
                by_width!(width, WIDTH => panel::<S, WIDTH, N>(simd, tiles, regrets, (0, 0), unused, kept));
            });
        }
    }

    /// Screens the rows about which nothing is known.
    pub fn decide<T: Real>(
        &self,
        from: &Rows<T>,
        out: &mut [u16],
        (open, rough): (&mut Open, &mut Contests),
        scratch: &mut Scratch,
    ) {
        match open.rows.len() {
            0 => {}
            rows if self.regrets.are_shared(rows) => {
                dispatch_widest!(simd => self.run::<_, T, 2>(simd, from, out, (open, rough), scratch));
            }
            _ => dispatch_widest!(simd => self.run::<_, T, 1>(simd, from, out, (open, rough), scratch)),
        }
    }

    #[inline(always)]
    fn run<S: Simd, T: Real, const TILES: usize>(
        &self,
        simd: S,
        from: &Rows<T>,
        out: &mut [u16],
        (open, rough): (&mut Open, &mut Contests),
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
                abreast!(S, TILES, N, t in count => {
                    let (tiles, kept) = (&tiles[t * columns..], (&mut estimates[t * actions + first..], actions));
                    let (podiums, numbers) = (&mut podiums[t..], (first as u32, screen.number_bits));
                    by_width!(width, WIDTH => panel::<S, WIDTH, N>(simd, tiles, regrets, numbers, podiums, kept));
                });
            }
            for (octet, rows) in rows.chunks(8).enumerate() {
                let (t, half) = (octet / 2, octet % 2);
                let (tally, podium) = (&tallies[t][half], &podiums[t][half]);
                tile::write(&podium.numbers(screen.number_bits), rows, out);
                let settled = screen.valid.lanes(tally) & screen.separated(podium, tally.sum);
                let left = !settled.to_bitmask() & ((1 << rows.len()) - 1);
                let close = if actions * columns > FEWEST_CELLS {
                    left & screen.bounded.lanes(tally).to_bitmask()
                } else {
                    0
                };
                for_each_bit!(lane in left ^ close => open.rows.push(rows[lane]));
                for_each_bit!(lane in close & !screen.valid.lanes(tally).to_bitmask() => open.doubtful.push(rows[lane]));
                if actions * columns <= UNLISTED_CELLS {
                    for_each_bit!(lane in close => open.contests.push(rows[lane], &[]));
                } else if close != 0 {
                    let reach = screen.reaches(podium, tally.sum);
                    for (marks, both) in survivors.marks(actions).iter_mut().zip(&estimates[t * actions..]) {
                        *marks = both[half].load(simd).simd_le(reach).to_bitmask() as u8;
                    }
                    for_each_bit!(lane in close => match survivors.of(simd, lane) {
                        // Many survivors of a long row are seldom ties. They show how loose the bound is.
                        many if columns >= LONG_ROW && many.len() > 2 => rough.push(rows[lane], many),
                        few => open.contests.push(rows[lane], few),
                    });
                }
            }
        }
    }
}

/// One panel against `N` tiles, whose estimates are `stride` apart.
#[inline(always)]
fn panel<S: Simd, const WIDTH: usize, const N: usize>(
    simd: S,
    tiles: &[Column],
    regrets: &[f32],
    (first, number_bits): (u32, u32),
    podiums: &mut [[Podium<S>; 2]],
    (estimates, stride): (&mut [Column], usize),
) {
    let (regrets, mut sums) = (regrets.as_chunks::<WIDTH>().0, [[f32x16::splat(simd, 0.0); WIDTH]; N]);
    let last = &tiles[(N - 1) * regrets.len()..];
    #[cfg(target_arch = "x86_64")]
    let last = if const { size_of::<S::f32s>() == 32 }
        && let Some(wide) = super::wide::float_sums(bytemuck::cast_slice(last), regrets)
    {
        for action in 0..WIDTH {
            sums[0][action] = f32x16::load_array(simd, wide[action]);
        }
        &[]
    } else {
        last
    };
    for ((one, other), regrets) in tiles.iter().zip(last).zip(regrets) {
        if N > 1 {
            prefetch(regrets, AHEAD, 1);
        }
        for t in 0..N {
            let p = f32x16::from_slice(simd, bytemuck::cast_slice([one, other][t]));
            for action in 0..WIDTH {
                sums[t][action] = p.mul_add(regrets[action], sums[t][action]);
            }
        }
    }
    for t in 0..N {
        let (estimates, podiums) = (&mut estimates[t * stride..][..WIDTH], &mut podiums[t]);
        for action in 0..WIDTH {
            sums[t][action].store_slice(bytemuck::cast_slice_mut(&mut estimates[action]));
            let (low, high) = (sums[t][action].to_bits() & !number_bits | (first + action as u32)).split();
            podiums[0].enter(low);
            podiums[1].enter(high);
        }
    }
}
