//! Splitting rows among threads.
//!
//! Threads live for one call. Starting one costs tens of microseconds, which only calls far
//! longer than that pay, and in return there is no pool to be left broken in a forked child.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::interrupts::poll;
use crate::Result;
use crate::runtime::memory::zeroed;

/// With `t` threads, each has at least `t` times this much work, since they start one by one.
const NANOS_PER_THREAD: f64 = 100e3;
const NANOS_PER_TASK: f64 = 8e6;

static LIMIT: AtomicUsize = AtomicUsize::new(0);

/// Sets the most threads that one call may use. Zero restores the default.
pub fn set_num_threads(threads: usize) {
    LIMIT.store(threads, Relaxed);
}

/// The value that [`set_num_threads`] was last given.
pub fn thread_limit() -> usize {
    LIMIT.load(Relaxed)
}

/// The most threads that one call may use: the value set, else `LEASTCOST_NUM_THREADS`, else
/// `OMP_NUM_THREADS`, else the number of CPUs that the process may run on.
pub fn num_threads() -> usize {
    match thread_limit() {
        0 => default_threads(),
        limit => limit,
    }
}

fn default_threads() -> usize {
    // Keyed by process id, because servers pin their workers after forking them.
    static KNOWN: AtomicU64 = AtomicU64::new(0);
    let (process, known) = (u64::from(std::process::id()), KNOWN.load(Relaxed));
    if known >> 32 == process {
        return known as u32 as usize;
    }
    let from_environment = |name| {
        let threads: u32 = std::env::var(name).ok()?.split(',').next()?.trim().parse().ok()?;
        (threads > 0).then_some(threads as usize)
    };
    let threads = from_environment("LEASTCOST_NUM_THREADS")
        .or_else(|| from_environment("OMP_NUM_THREADS"))
        .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    KNOWN.store(process << 32 | threads as u64, Relaxed);
    threads
}

/// Adds up `width` sums over all rows. `add` gets fixed runs of `run` rows, whose sums are then added in order,
/// so that the result does not depend on the threads.
pub(crate) fn ordered_sums(
    (rows, run, width): (usize, usize, usize),
    nanos_per_row: f64,
    add: impl Fn(Range<usize>, &mut [f64]) -> Result<()> + Sync,
) -> Result<Vec<f64>> {
    let mut parts = zeroed::<f64>(rows.div_ceil(run) * width)?;
    Split::new(rows.div_ceil(run), nanos_per_row * run as f64, 1).fill(
        &mut parts,
        width,
        |runs, parts| {
            runs.zip(parts.chunks_mut(width))
                .try_for_each(|(at, sums)| add(at * run..rows.min((at + 1) * run), sums))
        },
    )?;
    let mut sums = vec![0.0; width];
    parts.chunks(width).for_each(|part| sums.iter_mut().zip(part).for_each(|(sum, part)| *sum += part));
    Ok(sums)
}

/// A division of rows into tasks.
#[derive(Clone, Copy)]
pub(crate) struct Split {
    rows: usize,
    pub step: usize,
    threads: usize,
}

impl Split {
    /// Every task but the last has a multiple of `unit` rows.
    #[inline]
    pub fn new(rows: usize, nanos_per_row: f64, unit: usize) -> Self {
        let nanos = rows as f64 * nanos_per_row;
        let useful = (nanos / NANOS_PER_THREAD).sqrt() as usize;
        if useful < 2 {
            return Self { rows, step: rows.max(1).next_multiple_of(unit), threads: 1 };
        }
        let threads = useful.min(num_threads());
        let tasks = ((nanos / NANOS_PER_TASK) as usize).next_multiple_of(threads).max(4 * threads);
        Self { rows, step: rows.div_ceil(tasks).next_multiple_of(unit), threads }
    }

    pub fn ranges(self) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
        let range = move |start: usize| start..self.rows.min(start + self.step);
        (0..self.rows).step_by(self.step).map(range)
    }

    pub fn map<R: Send>(self, work: impl Fn(Range<usize>) -> Result<R> + Sync) -> Result<Vec<R>> {
        self.run(self.ranges(), work)
    }

    /// Gives each task its rows and its part of `out`, which has `width` entries per row.
    pub fn fill<O: Send, R: Send>(
        self,
        out: &mut [O],
        width: usize,
        work: impl Fn(Range<usize>, &mut [O]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let tasks = self.ranges().zip(out.chunks_mut(self.step * width));
        self.run(tasks, |(rows, out)| work(rows, out))
    }

    /// The results in the order of the tasks, or the error of the earliest task that failed.
    pub fn run<I, R: Send>(
        self,
        mut tasks: impl ExactSizeIterator<Item = I> + Send,
        work: impl Fn(I) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        // Behind pointers, each caller's work is compiled once, and the threads once for all callers.
        run_tasks(self.threads.min(tasks.len()), &mut tasks, &work)
    }
}

fn run_tasks<I, R: Send>(
    threads: usize,
    tasks: &mut (dyn ExactSizeIterator<Item = I> + Send),
    work: &(dyn Fn(I) -> Result<R> + Sync),
) -> Result<Vec<R>> {
    if threads <= 1 {
        let polled = |(index, task)| if index > 0 { poll().and_then(|()| work(task)) } else { work(task) };
        return tasks.enumerate().map(polled).collect();
    }
    let mut results: Vec<_> = std::iter::repeat_with(|| None).take(tasks.len()).collect();
    let queue = Mutex::new(tasks.zip(&mut results));
    repeat_on_threads(threads, &|| {
        let next = queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        next.is_some_and(|(task, result)| result.insert(work(task)).is_ok())
    })?;
    results.into_iter().flatten().collect()
}

/// Calls `step` again and again on each thread, until one call returns `false` or an interrupt comes.
fn repeat_on_threads(threads: usize, step: &(dyn Fn() -> bool + Sync)) -> Result<()> {
    let stopped = AtomicBool::new(false);
    let repeat = |between: fn() -> Result<()>| {
        let mut outcome = Ok(());
        while outcome.is_ok() && !stopped.load(Relaxed) && step() {
            outcome = between();
        }
        stopped.store(true, Relaxed);
        outcome
    };
    std::thread::scope(|scope| {
        // If the system has no thread to spare, the others do its share.
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, || drop(repeat(|| Ok(())))).ok();
        let helpers: Vec<_> = (1..threads).filter_map(start).collect();
        let outcome = repeat(poll);
        for helper in helpers {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        outcome
    })
}
