//! The screens that suit one table of regrets. Each passes the rows that it cannot settle to the next.

use std::sync::OnceLock;

use super::medium::Medium;
use super::narrow::Narrow;
use super::open::{Contests, FEWEST_ROWS, Open};
use super::product::dense::{self, Dense};
#[cfg(target_arch = "x86_64")]
use super::product::integer::{self, Integer};
use super::product::tile::Ahead;
use super::recurrence::{self, Recurrence};
use super::regrets::Regrets;
use super::screen::Screen;
use super::shortcut::{self, Dots, Shortcut};
use crate::decide::posteriors::Rows;
use crate::numeric::simd::Destination;
use crate::{Real, Result};

/// Where the rows that the screens see have come from.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    /// Whether they were given in `f32` or less, so that loading rounds nothing.
    pub is_exact: bool,
    /// What the caller's rows go on with.
    pub ahead: Ahead,
}

pub(super) struct Screens(Box<Chain>);

enum Chain {
    Narrow(Narrow),
    Diagonal(Shortcut),
    General(Box<General>),
}

struct General {
    /// It takes a search to find, which a few rows do not repay.
    planned: OnceLock<Planned>,
    dots: Dots,
    dense: Dense,
}

/// The screens that go before the `f32` product.
enum Planned {
    Recurrence(Recurrence),
    Convex(Shortcut),
    Medium(Medium),
    Unstructured {
        pruning: Option<Shortcut>,
        #[cfg(target_arch = "x86_64")]
        integer: Option<Integer>,
    },
}

#[derive(Default)]
pub(super) struct Scratch {
    pub destination: Destination,
    /// What a coarse screen hands to a finer one.
    rough: Contests,
    dense: dense::Scratch,
    #[cfg(target_arch = "x86_64")]
    integer: integer::Scratch,
    shortcut: shortcut::Scratch,
    recurrence: recurrence::Scratch,
}

impl Screens {
    pub fn new(regrets: &Regrets, screen: Screen) -> Result<Self> {
        let chain = if let Some(narrow) = Narrow::new(regrets, screen) {
            Chain::Narrow(narrow)
        } else if let Some(diagonal) = Shortcut::diagonal(regrets, screen)? {
            Chain::Diagonal(diagonal)
        } else {
            let (dots, dense) = (Dots::new(regrets, screen)?, Dense::new(regrets, screen)?);
            Chain::General(Box::new(General { planned: OnceLock::new(), dots, dense }))
        };
        Ok(Self(Box::new(chain)))
    }

    pub fn lacks_plan(&self) -> bool {
        matches!(&*self.0, Chain::General(general) if general.planned.get().is_none())
    }

    /// Takes what the screens were made from.
    pub fn plan(&self, regrets: &Regrets, screen: Screen) -> Result<()> {
        let Chain::General(general) = &*self.0 else { return Ok(()) };
        let planned = if let Some(medium) = Medium::new(regrets, screen) {
            Planned::Medium(medium)
        } else if let Some(recurrence) = Recurrence::new(regrets, screen) {
            Planned::Recurrence(recurrence)
        } else if let Some(convex) = Shortcut::convex(regrets, screen)? {
            Planned::Convex(convex)
        } else {
            Planned::Unstructured {
                pruning: Shortcut::pruning(regrets, screen, &general.dots)?,
                #[cfg(target_arch = "x86_64")]
                integer: Integer::new(regrets, screen)?,
            }
        };
        _ = general.planned.set(planned);
        Ok(())
    }

    pub fn names(&self) -> Vec<&'static str> {
        let general = match &*self.0 {
            Chain::Narrow(_) => return vec!["narrow"],
            Chain::Diagonal(diagonal) => return vec![diagonal.name()],
            Chain::General(general) => general,
        };
        let first: &[Option<&str>] = match general.planned.get() {
            Some(Planned::Recurrence(_)) => &[Some("recurrence")],
            Some(Planned::Medium(_)) => &[Some("medium")],
            Some(Planned::Convex(convex)) => &[Some(convex.name())],
            Some(Planned::Unstructured {
                pruning,
                #[cfg(target_arch = "x86_64")]
                integer,
            }) => &[
                pruning.as_ref().map(Shortcut::name),
                #[cfg(target_arch = "x86_64")]
                integer.as_ref().map(|_| "integer"),
            ],
            None => &[],
        };
        first.iter().flatten().copied().chain(["dense"]).collect()
    }

    /// Writes to `out` the decisions that are certain, and leaves the other rows in `open`.
    pub fn decide<T: Real>(
        &self,
        (from, origin): (&Rows<T>, Origin),
        out: &mut [u16],
        open: &mut Open,
        scratch: &mut Scratch,
    ) {
        match &*self.0 {
            Chain::Narrow(narrow) => {
                let tried = narrow.decide(from, out, &mut open.rows, scratch.destination);
                open.rows.extend(tried..out.len());
            }
            Chain::Diagonal(diagonal) => diagonal.decide(from, out, open, &mut scratch.shortcut),
            Chain::General(general) => general.decide((from, origin), out, open, scratch),
        }
    }
}

impl General {
    fn decide<T: Real>(
        &self,
        (from, origin): (&Rows<T>, Origin),
        out: &mut [u16],
        open: &mut Open,
        scratch: &mut Scratch,
    ) {
        let (planned, rough) = (self.planned.get(), &mut scratch.rough);
        rough.clear();
        match planned {
            Some(Planned::Convex(first) | Planned::Unstructured { pruning: Some(first), .. }) => {
                first.decide(from, out, open, &mut scratch.shortcut)
            }
            Some(Planned::Medium(medium)) => {
                let tried = medium.decide(from, out, open, (origin.ahead, scratch.destination));
                open.rows.extend(tried..out.len());
                if tried > 0 {
                    return;
                }
            }
            _ => open.rows.extend(0..out.len()),
        }
        match planned {
            Some(Planned::Recurrence(recurrence)) => {
                recurrence.decide((from, origin), out, (open, rough), &mut scratch.recurrence)
            }
            #[cfg(target_arch = "x86_64")]
            Some(Planned::Unstructured { integer: Some(integer), .. }) => {
                integer.decide(from, (&mut open.rows, rough), out, &mut scratch.integer)
            }
            _ => {}
        }
        if open.rows.len() < FEWEST_ROWS {
            open.rows.drain(..).for_each(|row| rough.push(row, self.dots.every_action()));
        }
        self.dense.decide(from, out, (open, rough), &mut scratch.dense);
        self.dots.narrow_down(from, rough, out, open, &mut scratch.shortcut);
    }
}
