//! A few classes: eight rows are transposed into registers and screened without touching memory.
//!
//! The error bound is that of [`super::screen`].

use fearless_simd::{f32x8, prelude::*, u32x8};

use super::load::load;
use super::regrets::Regrets;
use super::screen::{Podium, Screen, Tally};
use crate::Real;
use crate::decide::posteriors::Rows;
use crate::numeric::simd::{Destination, dispatch_vectors, for_each_bit};

/// With more, [`super::medium`] is quicker.
const MOST_COLUMNS: usize = 6;
/// Beyond this the dense kernel's blocking wins.
const MOST_ACTIONS: usize = 32;

pub(super) struct Narrow {
    screen: Screen,
    /// Action after action, in column order.
    regrets: Vec<f32>,
}

impl Narrow {
    pub fn new(regrets: &Regrets, screen: Screen) -> Option<Self> {
        let (actions, columns) = (regrets.actions, regrets.columns);
        let regret = |cell| screen.scaled(regrets.get(cell / columns, cell % columns));
        ((1..=MOST_COLUMNS).contains(&columns) && actions <= MOST_ACTIONS)
            .then(|| Self { screen, regrets: (0..actions * columns).map(regret).collect() })
    }

    /// Screens the leading rows and returns their number. Those it cannot settle go to `open`.
    pub fn decide<T: Real>(
        &self,
        from: &Rows<T>,
        out: &mut [u16],
        open: &mut Vec<usize>,
        destination: Destination,
    ) -> usize {
        macro_rules! by_columns {
            ($($columns:literal)*) => {
                match from.columns {
                    $($columns => dispatch_vectors!(simd => Some(self.run::<_, T, $columns>(simd, *from, out, open, destination))),)*
                    _ => None,
                }
            };
        }
        by_columns!(1 2 3 4 5 6).unwrap_or(0)
    }

    #[inline(always)]
    fn run<S: Simd, T: Real, const K: usize>(
        &self,
        simd: S,
        from: Rows<T>,
        out: &mut [u16],
        open: &mut Vec<usize>,
        destination: Destination,
    ) -> usize {
        let (screen, (fours, rest)) = (self.screen, self.regrets.as_chunks::<K>().0.as_chunks::<4>());
        let mut row = 0;
        for out in out.as_chunks_mut::<8>().0 {
            let Some(mut p) = load::<S, T, K>(simd, &from, row) else { break };
            destination.prefetch(row);
            let mut tally = Tally::new(simd);
            for column in &mut p {
                *column = tally.admit(*column);
            }
            let mut podium = Podium::new(simd);
            let (mut number, one) = (u32x8::splat(simd, 0), u32x8::splat(simd, 1));
            // Four sums at a time, since each waits on its own last product.
            for regrets in fours {
                for estimate in estimates::<S, K, 4>(&p, regrets) {
                    podium.enter(estimate.to_bits() & !screen.number_bits | number);
                    number += one;
                }
            }
            for regrets in rest {
                let [estimate] = estimates(&p, std::array::from_ref(regrets));
                podium.enter(estimate.to_bits() & !screen.number_bits | number);
                number += one;
            }
            *out = podium.numbers(screen.number_bits);
            let settled = screen.valid.lanes(&tally) & screen.separated(&podium, tally.sum);
            for_each_bit!(lane in settled.to_bitmask() ^ 0xFF => open.push(row + lane));
            row += 8;
        }
        row
    }
}

#[inline(always)]
fn estimates<S: Simd, const K: usize, const ACTIONS: usize>(
    p: &[f32x8<S>; K],
    regrets: &[[f32; K]; ACTIONS],
) -> [f32x8<S>; ACTIONS] {
    let mut sums = [p[0]; ACTIONS];
    for column in 0..K {
        for action in 0..ACTIONS {
            let regret = regrets[action][column];
            sums[action] = if column == 0 { p[0] * regret } else { p[column].mul_add(regret, sums[action]) };
        }
    }
    sums
}
