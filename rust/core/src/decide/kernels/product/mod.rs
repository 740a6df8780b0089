//! The whole matrix product, in blocks, with the arg-min folded into it.

pub(super) mod dense;
#[cfg(target_arch = "x86_64")]
pub(super) mod integer;
mod panels;
pub(super) mod tile;
#[cfg(target_arch = "x86_64")]
mod wide;
