//! Sampling rows in proportion to their weights.
//!
//! Every sampler returns row numbers in ascending order. Each row or draw has a fixed place in the
//! [`Stream`], sums are in integers, and the logarithm is the crate's own, so a seed gives the same
//! rows on any CPU and any number of threads.

mod bitmap;
mod multinomial;
mod quantised;
mod rebalance;
mod rejection;
mod stratified;
mod stream;
mod systematic;
mod weights;
mod without_replacement;

pub use multinomial::multinomial;
pub use rebalance::{rebalance_evenly, rebalance_randomly};
pub use rejection::rejection;
pub use stratified::stratified;
pub use stream::Stream;
pub use systematic::{deterministic, systematic};
pub(crate) use weights::largest_weight;
pub use without_replacement::without_replacement;

use crate::Result;

/// The most rows that a sample of a stated size may have.
pub const MAX_SIZE: usize = u32::MAX as usize;

fn new_sample(size: usize) -> Result<Vec<usize>> {
    crate::error::require(size <= MAX_SIZE, "a sample has fewer than 2^32 rows")?;
    crate::memory::zeroed(size)
}
