//! Sampling, evaluation and allocation from Rust. The pinned samples are also pinned in the Python
//! tests, so running these on another CPU shows that a seed means the same there.

use crate::allocate::{Budget, Limits, allocate, allocate_within};
use crate::evaluate::{Decisions, Outcomes, Sweep};
use crate::resample::{Stream, deterministic, multinomial, rejection, systematic, without_replacement};
use crate::{Amount, Costs, Error, Options, Policy, Posteriors};

/// NumPy's `PCG64DXSM(42)`.
fn stream() -> Stream {
    Stream::new(0xcea44f6798798f2aacbc7c9d68860ac8, 0xfa505436c9a8416e66caf2e28d25abff)
}

fn checksum(rows: crate::Result<Vec<usize>>) -> (usize, usize) {
    let rows = rows.unwrap();
    (rows.len(), rows.iter().sum())
}

#[test]
fn seeded_samples_are_pinned() {
    let weights: Vec<f64> = (0..100_000).map(|row| f64::from(row % 97) / 7.0).collect();
    assert_eq!(checksum(rejection(&weights, &stream(), None, 0)), (50_139, 2_504_749_081));
    assert_eq!(checksum(multinomial(&weights, 30_000, &stream())), (30_000, 1_503_578_821));
    assert_eq!(checksum(systematic(&weights, 30_000, &stream())), (30_000, 1_500_359_779));
    assert_eq!(checksum(deterministic(&weights, 30_000)), (30_000, 1_500_376_619));
    assert_eq!(checksum(without_replacement(&weights, 30_000, &stream())), (30_000, 1_506_067_670));
}

fn costs() -> Costs {
    Costs::new(&[0.0, 9.0, 1.0, 0.0], 2).unwrap()
}

#[test]
fn totals_and_the_best_threshold() {
    let costs = costs();
    let outcomes = Outcomes::new(&costs, &[0, 1, 0, 1], &[], None).unwrap();
    assert_eq!(outcomes.total(Decisions::Each(&[1, 0, 0, 1])).unwrap().value(), 10.0);
    assert_eq!(Sweep::new(outcomes, &[0.1, 0.2, 0.3, 0.4], 1).unwrap().best(), Ok((0.2, 1.0)));
}

#[test]
fn a_limit_goes_to_the_rows_with_most_to_gain() {
    let policy = Policy::new(costs(), Options::default()).unwrap();
    let found =
        allocate(&policy, Posteriors::single_column(&[0.25, 0.75, 0.5], 1).unwrap(), &[], &[(1, 1)]).unwrap();
    assert_eq!((found.decisions, found.prices), (vec![0, 1, 0], vec![4.0]));
}

#[test]
fn misuse_is_an_error_not_a_panic() {
    let policy = Policy::new(costs(), Options::default()).unwrap();
    let rows = Posteriors::row_major(&[0.5, 0.5, 0.2, 0.2], 2).unwrap();
    assert!(matches!(policy.argmin(rows, &[], &mut [0u8; 2]), Err(Error::Posterior { row: 1, .. })));
    assert!(matches!(policy.argmin(rows, &[], &mut [0u8; 3]), Err(Error::Invalid(_))));
    assert!(matches!(policy.decide_one::<f32>(&[], &[]), Err(Error::Invalid(_))));
    assert!(matches!(Costs::new(&[0.0, f64::NAN, 1.0, 0.0], 2), Err(Error::Refused(_))));
    assert!(matches!(systematic(&[1.0], usize::MAX, &stream()), Err(Error::Invalid(_))));
}

#[test]
fn a_budget_is_spent_where_it_saves_most() {
    let policy = Policy::new(costs(), Options::default()).unwrap();
    let uses =
        Costs::new(&[0.0; 4], 2).unwrap().with_amount("minutes", false, &[0.0, 0.0, 1.0, 0.0]).unwrap();
    let budget = Budget { uses: &uses, amounts: &[Amount::Each(&[10.0, 40.0, 16.0])], totals: &[30.0] };
    let limits = Limits { actions: &[], places: &[], budget: Some(budget), groups: 1, group_of: &[] };
    let rows = Posteriors::single_column(&[0.25, 0.75, 0.5], 1).unwrap();
    let found = allocate_within(&policy, rows, &[], limits).unwrap();
    assert_eq!((found.decisions, found.spending[0].spent), (vec![1, 0, 1], 26.0));
}

#[test]
fn a_formula_is_worked_out_in_every_block_and_its_bad_rows_are_named() {
    let cells = ["0", "min(12/x, 8)", "1", "0"].map(|text| text.parse().unwrap());
    let costs = Costs::from_formulas(&cells, 2).unwrap();
    let (policy, mut out) = (Policy::new(costs, Options::default()).unwrap(), [0u8; 1001]);
    let rows = Posteriors::single_column(&[0.25; 1001], 1).unwrap();
    let mut x: Vec<f64> = (0..1001).map(|row| f64::from(1 + row % 7)).collect();
    policy.argmin(rows, &[Amount::Each(&x)], &mut out).unwrap();
    assert!(out.iter().zip(&x).all(|(&action, &x)| action == u8::from(x < 4.0)));
    x[700] = 0.0;
    let refusal = Error::Formula { row: 700, text: "min(12/x, 8)".into() };
    assert_eq!(policy.argmin(rows, &[Amount::Each(&x)], &mut out), Err(refusal));
}
