//! The Mann-Whitney statistic, from rows in ascending order of score.

/// Counts the pairs of a row worth acting on and one that is not, by which has the higher score.
#[derive(Default)]
pub(super) struct Ranking {
    /// The rows worth acting on, and the others, so far.
    seen: [i64; 2],
    /// The same, before the present run of equal scores.
    below: [i64; 2],
    right_less_wrong: i64,
}

impl Ranking {
    #[inline(always)]
    pub fn add(&mut self, saving: f64, ends_run: bool) {
        let (worth, not) = (i64::from(saving > 0.0), i64::from(saving < 0.0));
        self.right_less_wrong += worth * self.below[1] - not * self.below[0];
        self.seen = [self.seen[0] + worth, self.seen[1] + not];
        self.below = std::hint::select_unpredictable(ends_run, self.seen, self.below);
    }

    pub fn z(&self) -> f64 {
        let [worth, not] = self.seen.map(|count| count as f64);
        self.right_less_wrong as f64 / (worth * not * (worth + not + 1.0) / 3.0).sqrt().max(1.0)
    }
}
