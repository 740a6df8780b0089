//! Least-expected-cost decisions and cost-proportional resampling.
//!
//! A *class* is what a row truly is, and an *action* is what is done about it. [`Costs`] prices
//! each action on each class, and a [`Policy`] picks the action of least expected cost for each row
//! of [`Posteriors`]. Classes and actions are positions here; the Python package adds labels.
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
mod elementary;
mod error;
pub mod evaluate;
pub mod fit;
mod formula;
mod half;
mod labels;
mod memory;
mod pace;
mod posteriors;
mod real;
pub mod resample;
mod reweight;
mod select;
mod simd;
mod sum;
mod table;
#[cfg(test)]
mod tests;
mod texts;
mod threads;

pub use costs::{Amount, Costs, MAX_CLASSES, MAX_LABELS, Term};
pub use decide::{Options, Policy, Position, Ties, thresholds};
pub use error::{Error, Fault, Result};
pub use formula::{Formula, Operation};
pub use half::{BF16, F16};
pub use labels::{Label, count_classes, encode_labels};
pub use posteriors::{DEFAULT_TOLERANCE, Posteriors};
pub use real::{Float, Real};
pub use reweight::reweight;
pub use simd::{avoid_avx512, force_scalar, simd_level};
pub use sum::ExactSum;
pub use texts::{Text, TextLabels, encode_rows};
pub use threads::{num_threads, set_interrupt_check, set_num_threads, thread_limit};
