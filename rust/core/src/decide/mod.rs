//! Least-cost decisions. Start at `rule`, which defines them; `kernels` holds faster ways to the
//! same answers.

pub(crate) mod exact;
mod expected;
mod kernels;
mod policy;
pub(crate) mod rule;
#[cfg(test)]
mod tests;
mod threshold;

pub use policy::{Options, Policy, Position};
pub use rule::Ties;
pub use threshold::thresholds;
