//! One pass over the rows for each step of fitting a policy to outcomes. The caller takes the steps.

mod log_loss;
mod mixture;
pub(crate) mod reweight;

pub use log_loss::{LogLoss, log_loss};
pub use mixture::mixture_shares;
