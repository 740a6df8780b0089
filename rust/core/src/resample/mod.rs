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
mod without_replacement;

pub use multinomial::multinomial;
pub use rebalance::{rebalance_evenly, rebalance_randomly};
pub use rejection::rejection;
pub use stratified::stratified;
pub use stream::Stream;
pub use systematic::{deterministic, systematic};
pub use without_replacement::without_replacement;

use crate::{Entries, Error, Real, Result};

/// The most rows that a sample of a stated size may have.
pub const MAX_SIZE: usize = u32::MAX as usize;

fn new_sample(size: usize) -> Result<Vec<usize>> {
    crate::error::require(size <= MAX_SIZE, "a sample has fewer than 2^32 rows")?;
    crate::runtime::memory::zeroed(size)
}

/// A sampler, with what it takes beside the weights.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each stands for the function of its name")]
pub enum Method {
    Rejection { max_weight: Option<f64>, start: usize },
    Multinomial(usize),
    Systematic(usize),
    Stratified(usize),
    Deterministic(usize),
    WithoutReplacement(usize),
}

/// Any of the samplers, on `f32` or `f64`.
pub fn draw(weights: Entries, method: Method, stream: &Stream) -> Result<Vec<usize>> {
    fn typed<T: Real>(weights: &[T], method: Method, stream: &Stream) -> Result<Vec<usize>> {
        match method {
            Method::Rejection { max_weight, start } => rejection(weights, stream, max_weight, start),
            Method::Multinomial(size) => multinomial(weights, size, stream),
            Method::Systematic(size) => systematic(weights, size, stream),
            Method::Stratified(size) => stratified(weights, size, stream),
            Method::Deterministic(size) => deterministic(weights, size),
            Method::WithoutReplacement(size) => without_replacement(weights, size, stream),
        }
    }
    match weights {
        Entries::Single(weights) => typed(weights, method, stream),
        Entries::Double(weights) => typed(weights, method, stream),
        _ => Err(Error::Invalid("weights are f32 or f64")),
    }
}
