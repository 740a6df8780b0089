//! Least-expected-cost decisions and cost-proportional resampling.
//!
//! A *class* is what a row truly is, and an *action* is what is done about it. [`Costs`] prices
//! each action on each class, and a [`Policy`] picks the action of least expected cost for each row
//! of [`Posteriors`]. A service loads the file that Python wrote with [`Policy::from_json`], and decides with
//! [`Policy::decide_by_label`]. The other calls go by position.
//!
//! ```
//! use leastcost::{Costs, Options, Policy, Posteriors};
//!
//! // Action 0 misses class 1 at a cost of 9; action 1 raises a false alarm at a cost of 1.
//! let costs = Costs::new(&[0.0, 9.0, 1.0, 0.0], 2)?;
//! let policy = Policy::new(costs, Options::default())?;
//!
//! let mut actions = [0u8; 2];
//! policy.argmin(Posteriors::row_major(&[0.95, 0.05, 0.8, 0.2], 2)?, &[], &mut actions)?;
//! assert_eq!(actions, [0, 1]);
//! # Ok::<(), leastcost::Error>(())
//! ```
//!
//! No result depends on the number of threads or on the instruction set.

#![warn(missing_docs)]

pub mod allocate;
mod costs;
mod decide;
mod error;
pub mod evaluate;
pub mod fit;
mod numeric;
mod policy;
pub mod resample;
mod runtime;
#[cfg(test)]
mod tests;

pub use costs::amounts::Amount;
pub use costs::cells::{Costs, MAX_CLASSES, MAX_LABELS, Term};
pub use costs::formula::{Formula, Operation, Variable};
pub use decide::posteriors::Posteriors;
pub use decide::{Policy, Position, thresholds};
pub use error::{Error, Fault, Result};
pub use evaluate::encode::{NumericLabel, encode_labels};
pub use evaluate::texts::{Text, TextLabels, encode_rows};
pub use fit::reweight::reweight;
pub use numeric::count::count_classes;
pub use numeric::half::{BF16, F16};
pub use numeric::real::{Entries, Float, Real};
pub use numeric::simd::{avoid_avx512, force_scalar, simd_level};
pub use numeric::sum::ExactSum;
pub use policy::labels::{CostMatrix, Label, positive_class};
pub use policy::settings::{DEFAULT_TOLERANCE, Options, Settings};
pub use policy::steering::{Among, Guarantee, Price};
pub use policy::ties::{TieOrder, Ties};
pub use runtime::interrupts::set_interrupt_check;
pub use runtime::threads::{num_threads, set_num_threads, thread_limit};

/// The numbers of the decision rule, for code that repeats it elsewhere.
pub mod rule {
    pub use crate::decide::posteriors::{LOWEST_ENTRY, SUM_SLACK};
    pub use crate::decide::rule::TIED;
    pub use crate::numeric::elementary::LOWEST_POWER;
}
