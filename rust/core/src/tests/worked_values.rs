//! Small cases worked by hand, for what only the Python package would otherwise check.

use crate::evaluate::{Decisions, Outcomes};
use crate::resample::{Stream, without_replacement};
use crate::{
    Amount, Costs, Error, ExactSum, NumericLabel, Options, Policy, Result, Ties, count_classes,
    encode_labels, thresholds,
};

fn encoded<T: NumericLabel>(values: &[T], labels: &[T]) -> Result<Vec<u16>> {
    let (positions, mut out): (Vec<u16>, _) = ((0..).take(labels.len()).collect(), vec![9; values.len()]);
    encode_labels(values, labels, &positions, &mut out).map(|()| out)
}

#[test]
fn labels_find_their_positions_whether_in_sequence_close_or_far_apart() {
    for [a, b, c] in [[-1, 0, 1], [2, 1, 0], [7, -3, 40], [i64::MAX, i64::MIN, 0]] {
        assert_eq!(encoded(&[c, a, b, a], &[a, b, c]), Ok(vec![2, 0, 1, 0]));
        for unknown in [-9, 3, 41] {
            assert_eq!(encoded(&[c, a, unknown], &[a, b, c]), Err(Error::Label { row: 2 }));
        }
    }
    assert_eq!(encoded(&[-0.0, 0.5], &[0.5, 0.0]), Ok(vec![1, 0]));
}

#[test]
fn classes_are_counted_and_a_position_beyond_them_is_refused() {
    // Two groups of four, and three rows left over.
    assert_eq!(count_classes(&[0, 1, 1, 3, 1, 0, 3, 1, 3, 1, 1], 4), Ok(vec![2, 6, 0, 3]));
    assert!(matches!(count_classes(&[0, 4], 4), Err(Error::Invalid(_))));
}

fn threshold(values: [f64; 4], class: usize, action: usize) -> Result<f64> {
    let mut out = [f64::NAN];
    thresholds(&Costs::new(&values, 2)?, class, action, &[], &mut out).map(|()| out[0])
}

#[test]
fn a_threshold_weighs_each_mistake_against_the_right_action() {
    // A false alarm costs 3 - 2 more than the right action, and a miss 7 - 4.
    assert_eq!(threshold([2.0, 7.0, 3.0, 4.0], 1, 1), Ok(0.25));
    assert_eq!(threshold([2.0, 7.0, 3.0, 4.0], 0, 0), Ok(0.75));
}

#[test]
fn an_action_that_always_or_never_wins_has_a_threshold_of_zero_or_infinity() {
    assert_eq!(threshold([1.0, 3.0, 0.0, 0.0], 1, 1), Ok(0.0));
    assert_eq!(threshold([0.0, 0.0, 3.0, 1.0], 1, 1), Ok(f64::INFINITY));
    assert_eq!(threshold([1.0, 0.0, 0.0, 1.0], 1, 1), Err(Error::Reversed { row: 0 }));
}

#[test]
fn a_threshold_needs_two_by_two_costs_and_a_cell_of_them() {
    for (class, action) in [(2, 1), (1, 2)] {
        assert!(matches!(threshold([0.0, 3.0, 1.0, 0.0], class, action), Err(Error::Invalid(_))));
    }
    let review = Costs::new(&[0.0, 3.0, 1.0, 0.0, 0.5, 0.5], 2).unwrap();
    assert!(matches!(thresholds(&review, 1, 1, &[], &mut [0.0]), Err(Error::Invalid(_))));
}

/// A false alarm costs 1, and a miss costs the amount.
fn by_amount() -> Costs {
    Costs::new(&[0.0, 0.0, 1.0, 0.0], 2).unwrap().with_amount("x", false, &[0.0, 1.0, 0.0, 0.0]).unwrap()
}

#[test]
fn thresholds_and_decisions_follow_each_rows_amount() {
    let mut out = [0.0; 2];
    thresholds(&by_amount(), 1, 1, &[Amount::Each(&[3.0, 7.0])], &mut out).unwrap();
    assert_eq!(out, [0.25, 0.125]);
    let policy = Policy::new(by_amount(), Options::default()).unwrap();
    assert_eq!([3.0, 7.0].map(|x| policy.decide_one(&[0.8, 0.2], &[Amount::All(x)])), [Ok(0), Ok(1)]);
}

#[test]
fn costs_within_a_trillionth_of_the_least_are_tied() {
    let decide = |ties, miss| {
        let options = Options { ties, ..Options::default() };
        Policy::new(by_amount(), options).unwrap().decide_one(&[0.5, 0.5], &[Amount::All(miss)]).unwrap()
    };
    assert_eq!(decide(Ties::First, 1.0 + 1e-13), 0);
    assert_eq!(decide(Ties::First, 1.0 + 1e-11), 1);
    assert_eq!(decide(Ties::Last, 1.0), 1);
    assert_eq!(decide(Ties::Positive, 1.0), 1);
}

#[test]
fn the_parts_of_a_negative_sum_keep_what_its_value_rounds_away() {
    let sum: ExactSum = [-(2f64.powi(80)), -0.5].into_iter().collect();
    assert_eq!((sum.value(), sum.parts()), (-(2f64.powi(80)), vec![-0.5, -(2f64.powi(80))]));
}

#[test]
fn a_sample_without_replacement_takes_the_rows_that_hold_nearly_all_the_weight() {
    // Short and long enough for both ways of finding the boundary.
    for rows in [100, 10_000] {
        let weights: Vec<f64> = (0..rows).map(|row| if row % 4 == 1 { 1.0 } else { 1e-30 }).collect();
        let sample = without_replacement(&weights, rows / 4, &Stream::new(1, 1)).unwrap();
        assert_eq!(sample, (1..rows).step_by(4).collect::<Vec<_>>());
    }
}

#[test]
fn a_total_over_many_like_rows_keeps_the_last_bits_of_their_cost() {
    let costs = Costs::new(&[0.0, 4.1, 1.0, 0.0], 2).unwrap();
    let outcomes = Outcomes::new(&costs, &[1; 1000], &[], None).unwrap();
    assert_eq!(outcomes.total(Decisions::Each(&[0; 1000])).unwrap().value(), 4.1 * 1000.0);
}
