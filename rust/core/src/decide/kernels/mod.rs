//! The choice among the kernels, and how a block of rows passes through them.

mod binary;
mod narrow;
mod product;
mod screen;
mod shortcut;

use binary::Binary;
use narrow::Narrow;
use product::dense::{self, Dense};
#[cfg(target_arch = "x86_64")]
use product::integer::{self, Integer};
use screen::Screen;
use shortcut::Shortcut;

use super::exact::Exact;
use super::rule::{Batch, Rule};
use crate::simd::dispatch;
use crate::{Real, Result};

/// Fewer open rows than this go to the rule one by one, not to a kernel with idle lanes.
const FEWEST_ROWS: usize = 4;

pub(super) enum Kernel {
    Binary(Box<Binary>),
    Narrow(Narrow),
    Wide(Box<Wide>),
    Exact,
}

/// Each passes the rows that it cannot settle to the next.
pub(super) struct Wide {
    shortcut: Option<Shortcut>,
    #[cfg(target_arch = "x86_64")]
    integer: Option<Integer>,
    dense: Dense,
}

/// Buffers that one thread reuses from block to block. They are allocated on first use.
#[derive(Default)]
pub(super) struct Scratch<'a> {
    open: Vec<usize>,
    exact: Option<Exact<'a>>,
    dense: dense::Scratch,
    #[cfg(target_arch = "x86_64")]
    integer: integer::Scratch,
    shortcut: shortcut::Scratch,
}

impl Kernel {
    pub fn new(rule: &Rule) -> Result<Self> {
        if let Some(binary) = Binary::new(rule) {
            return Ok(Self::Binary(Box::new(binary)));
        }
        let Some(screen) = Screen::new(rule) else { return Ok(Self::Exact) };
        Ok(match Narrow::new(rule, screen) {
            Some(narrow) => Self::Narrow(narrow),
            None => Self::Wide(Box::new(Wide {
                shortcut: Shortcut::new(rule, screen)?,
                #[cfg(target_arch = "x86_64")]
                integer: Integer::new(rule, screen)?,
                dense: Dense::new(rule, screen)?,
            })),
        })
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Binary(_) => "binary",
            Self::Narrow(_) => "narrow",
            Self::Wide(wide) => wide.shortcut.as_ref().map_or("dense", Shortcut::name),
            Self::Exact => "exact",
        }
    }

    /// Decides rows `start..start + out.len()`.
    pub fn decide<'a, T: Real>(
        &self,
        rule: &'a Rule,
        batch: &Batch<T>,
        start: usize,
        out: &mut [u16],
        scratch: &mut Scratch<'a>,
    ) -> Result<()> {
        let open = &mut scratch.open;
        open.clear();
        let tried = match self {
            Self::Binary(binary) => binary.decide(rule, batch, start, out),
            Self::Narrow(narrow) => narrow.decide(&batch.posteriors, start, out, open),
            Self::Wide(wide) => match &wide.shortcut {
                Some(shortcut) => shortcut.decide(rule, batch, (start, out), open, &mut scratch.shortcut)?,
                None => 0,
            },
            Self::Exact => 0,
        };
        open.extend(start + tried..start + out.len());
        #[cfg(target_arch = "x86_64")]
        if let (Self::Wide(wide), crate::simd::Isa::Avx2(avx2)) = (self, crate::simd::active())
            && let Some(integer) = &wide.integer
        {
            integer.decide(avx2, &batch.posteriors, open, (start, out), &mut scratch.integer);
        }
        if open.len() < FEWEST_ROWS {
            for &row in &*open {
                out[row - start] = rule.decide(batch, row)?;
            }
            return Ok(());
        }
        if let Self::Wide(wide) = self {
            return wide.dense.decide(rule, batch, open, (start, out), &mut scratch.dense);
        }
        let exact = scratch.exact.get_or_insert_with(|| Exact::new(rule));
        open.resize(open.len().next_multiple_of(8), open[open.len() - 1]);
        dispatch!(simd => {
            for rows in open.as_chunks::<8>().0 {
                let decisions = exact.decide(simd, batch, rows)?;
                for lane in 0..8 {
                    out[rows[lane] - start] = decisions[lane];
                }
            }
            Ok(())
        })
    }
}
