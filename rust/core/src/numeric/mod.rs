//! Arithmetic that knows nothing of costs.

pub mod compensated;
pub mod count;
pub mod elementary;
pub mod half;
pub mod real;
pub mod select;
pub mod simd;
pub mod sum;
pub mod weights;
