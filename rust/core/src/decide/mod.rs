//! Least-cost decisions. Start at `rule`, which defines them; `kernels` holds faster ways to the
//! same answers.

mod batches;
mod by_label;
mod contest;
pub(crate) mod exact;
mod expected;
mod kernels;
mod policy;
pub(crate) mod posteriors;
pub(crate) mod rule;
pub(crate) mod softmax;
mod table;
#[cfg(test)]
mod tests;
mod threshold;
mod views;

pub use batches::Position;
pub use policy::Policy;
pub use threshold::thresholds;
