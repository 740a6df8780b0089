//! Cost matrices, by position, and the formulas in their cells.

pub mod amounts;
pub mod cells;
pub mod formula;
mod parse;
pub mod print;
pub mod program;
#[cfg(test)]
mod tests;
