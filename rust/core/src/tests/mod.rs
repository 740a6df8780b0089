//! Tests of the public API. They are here because each file under `tests/` would compile the kernels anew.

mod public_api;
mod worked_values;
