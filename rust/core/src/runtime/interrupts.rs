//! Stopping a long call on request.

use std::cell::Cell;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

static INTERRUPT: OnceLock<fn() -> bool> = OnceLock::new();

/// Installs a check that long calls run about ten times a second, on any of their threads. When it
/// returns `true` the call ends with [`Error::Interrupted`]. Only the first one installed counts.
pub fn set_interrupt_check(check: fn() -> bool) {
    INTERRUPT.get_or_init(|| check);
}

pub(crate) fn poll() -> Result<()> {
    thread_local!(static LAST: Cell<Option<Instant>> = const { Cell::new(None) });
    let Some(check) = INTERRUPT.get() else { return Ok(()) };
    if LAST.get().is_some_and(|last| last.elapsed() < POLL_INTERVAL) {
        return Ok(());
    }
    LAST.set(Some(Instant::now()));
    if check() { Err(Error::Interrupted) } else { Ok(()) }
}

/// Polls on every so many turns of a serial loop.
#[inline(always)]
pub(crate) fn poll_at(turn: usize) -> Result<()> {
    if turn & 0xFFFF == 0xFFFF { poll() } else { Ok(()) }
}
