//! Regrets packed for a blocked product.
//!
//! A panel of up to six actions against a tile of sixteen rows keeps twelve sums in registers, enough
//! to hide the latency of two multipliers. With AVX-512 that takes two tiles abreast.

use super::tile::TILE;
use crate::Result;
use crate::runtime::memory::with_room;

const WIDEST: usize = 6;
/// Up to so many bytes of panels stay in a cache.
const CACHED: usize = 1 << 18;
/// Larger panels are fetched so many cells ahead.
pub(super) const AHEAD: usize = 512;

pub(super) struct Panels<T> {
    /// The number of actions in each panel; they differ by at most one.
    widths: Vec<usize>,
    columns: usize,
    /// Panel after panel; within a panel, column after column.
    cells: Vec<T>,
}

impl<T> Panels<T> {
    pub fn new(actions: usize, columns: usize, cell: impl Fn(usize, usize) -> T) -> Result<Self> {
        let count = actions.div_ceil(WIDEST);
        let widths: Vec<usize> = (0..count).map(|panel| (actions + panel) / count).collect();
        let (mut cells, mut first) = (with_room(actions * columns)?, 0);
        for width in &widths {
            for column in 0..columns {
                cells.extend((first..first + width).map(|action| cell(action, column)));
            }
            first += width;
        }
        Ok(Self { widths, columns, cells })
    }

    /// Whether several tiles of so many rows should share each pass over the panels.
    pub fn are_shared(&self, rows: usize) -> bool {
        rows > TILE && size_of_val(&self.cells[..]) > CACHED
    }

    /// Each panel's first action, its number of actions, and its cells.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (usize, usize, &[T])> {
        self.widths.iter().scan(0, |next, &width| {
            let first = std::mem::replace(next, *next + width);
            Some((first, width, &self.cells[first * self.columns..][..width * self.columns]))
        })
    }
}

/// Runs `$body` with a panel's width as the constant `$name`.
macro_rules! by_width {
    ($width:expr, $name:ident => $body:expr) => {
        by_width!($width, $name => $body, 2 3 4 5 6)
    };
    ($width:expr, $name:ident => $body:expr, $($each:literal)*) => {
        match $width {
            $($each => {
                const $name: usize = $each;
                $body
            })*
            _ => unreachable!("a panel has from 2 to 6 actions"),
        }
    };
}
pub(super) use by_width;

/// Runs `$body` for each first tile `$t` of `$name` abreast, over `$count` of at most `$most` tiles.
/// If that is odd, a stale tile goes along.
macro_rules! abreast {
    ($simd:ty, $most:expr, $name:ident, $t:ident in $count:expr => $body:expr) => {
        if const { size_of::<<$simd>::f32s>() == 64 && $most > 1 } {
            const $name: usize = 2;
            for $t in (0..$count).step_by(2) {
                $body
            }
        } else {
            const $name: usize = 1;
            for $t in 0..$count {
                $body
            }
        }
    };
}
pub(super) use abreast;
