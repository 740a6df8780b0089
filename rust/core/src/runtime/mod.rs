//! Threads, memory and interrupts.

pub mod interrupts;
pub mod memory;
pub mod nanos;
pub mod threads;
