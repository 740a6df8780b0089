//! Each kernel against the scalar rule, at every length and offset around the vector width.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::resample::Stream;
use crate::{Amount, Costs, Options, Policy, Posteriors, Real, Ties, force_scalar};

fn uniform(stream: &mut Stream) -> f64 {
    (stream.bits() >> 11) as f64 / (1u64 << 53) as f64
}

fn policy(classes: usize, actions: usize, mut cell: impl FnMut(usize, usize) -> f64) -> Policy {
    let values: Vec<f64> = (0..actions * classes).map(|at| cell(at / classes, at % classes)).collect();
    Policy::new(Costs::new(&values, classes).unwrap(), Options::default()).unwrap()
}

/// Flat, peaked and coarse rows in turn, every other one moved to within some gap of a boundary.
fn rows(policy: &Policy, count: usize, stream: &mut Stream) -> Vec<f64> {
    let (classes, actions, regrets) = (policy.columns(), policy.costs().actions(), &policy.rule.regrets);
    let mut data = Vec::new();
    for row in 0..count {
        let shape = |u: f64| [u, 1e-9 + u.powi(60), (1.0 + 2.0 * u).floor()][row % 3];
        let mut p: Vec<f64> = (0..classes).map(|_| shape(uniform(stream))).collect();
        let sum: f64 = p.iter().sum();
        p.iter_mut().for_each(|p| *p /= sum);
        let expected =
            |action: usize| (0..classes).map(|class| p[class] * regrets.get(action, class)).sum::<f64>();
        let mut ranked: Vec<(f64, usize)> = (0..actions).map(|action| (expected(action), action)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let lead = |class: usize| regrets.get(ranked[1].1, class) - regrets.get(ranked[0].1, class);
        let towards = (0..classes).min_by(|&a, &b| lead(a).total_cmp(&lead(b))).unwrap();
        if row % 2 == 1 && lead(towards) < 0.0 {
            let gap = (uniform(stream) - 0.5) * 10f64.powf(-14.0 * uniform(stream)) * ranked[0].0;
            let now = ranked[1].0 - ranked[0].0;
            let share = ((now - gap) / (now - lead(towards))).clamp(0.0, 1.0);
            p.iter_mut().for_each(|p| *p *= 1.0 - share);
            p[towards] += share;
        }
        data.extend(p);
    }
    data
}

fn assert_follows_rule<T: Real>(policy: &Policy, data: &[f64], amounts: &[Amount], offset: usize) {
    let columns = policy.columns();
    let count = data.len() / columns;
    let place = |at: &dyn Fn(usize) -> usize| -> Vec<T> {
        let values = (0..data.len()).map(|index| T::rounded(data[at(index)]));
        std::iter::repeat_n(T::rounded(f64::NAN), offset).chain(values).collect()
    };
    let (by_row, by_column) =
        (place(&|index| index), place(&|index| index % count * columns + index / count));
    let batch = policy.batch(Posteriors::row_major(&by_row[offset..], columns).unwrap(), amounts).unwrap();
    let expected: crate::Result<Vec<u16>> = (0..count).map(|row| policy.rule.decide(&batch, row)).collect();
    for (row, expected) in
        by_row[offset..].chunks(columns).zip(expected.iter().flatten()).filter(|_| amounts.is_empty())
    {
        assert_eq!(policy.decide_one(row, &[]), Ok(usize::from(*expected)));
    }
    for posteriors in [batch.posteriors, Posteriors::column_major(&by_column[offset..], columns).unwrap()] {
        let mut out = vec![u16::MAX; count];
        let found = policy.argmin(posteriors, amounts, &mut out).map(|()| out);
        // As text, because a refused row may hold a NaN.
        assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{} kernel", policy.kernel());
    }
}

/// One test, since the instruction set is a setting of the whole process.
#[test]
fn every_kernel_at_every_length_and_offset() {
    let (mut stream, mut cells) = (Stream::new(1, 1), Stream::new(2, 3));
    let mut random = |classes, actions| policy(classes, actions, |_, _| uniform(&mut cells));
    let mut policies = vec![("binary", random(2, 2)), ("peaked", random(163, 171))];
    policies.extend(
        (2..=12).map(|classes| (if classes < 7 { "narrow" } else { "medium" }, random(classes, classes + 1))),
    );
    policies.extend(
        [(3, 33), (13, 2), (13, 3), (14, 14), (16, 17), (32, 40), (35, 19), (15, 43)]
            .map(|(k, m)| ("dense", random(k, m))),
    );
    policies.push((
        "diagonal",
        policy(41, 41, |action, class| f64::from(action != class) * (1 + class % 3) as f64),
    ));
    let apart = |action: usize, class| 0.1 * action.abs_diff(class) as f64;
    policies.push(("convex", policy(99, 99, |action, class| apart(action, class).powf(1.5))));
    policies.push(("recurrence", policy(70, 70, |action, class| apart(action, class).powi(2))));
    let in_cents = |action: usize, class: usize| {
        (f64::from(action != class) * (3.0 + (action as f64).sin()) * (4.0 + (class as f64).cos()) * 100.0)
            .round()
            / 100.0
    };
    policies.push(("recurrence", policy(67, 67, in_cents)));
    policies.push((
        "smooth",
        policy(259, 262, |action, class| {
            apart(action % 17, class % 17).hypot(apart(action / 17, class / 17))
        }),
    ));
    let height =
        |a: usize, b: usize| f64::from(usize::BITS - ((a * 7 % 101) ^ (b * 7 % 101)).leading_zeros());
    policies.push(("recurrence", policy(101, 101, height)));
    for scalar in [true, false] {
        force_scalar(scalar);
        for (kernel, policy) in &policies {
            assert!(policy.kernel().contains(kernel));
            for count in 0..=68 {
                let mut data = rows(policy, count, &mut stream);
                if count % 5 == 4 {
                    let at = stream.bits() as usize % data.len();
                    data[at] = [f64::NAN, -1e-5, -1.0, 7.0, -0.0, f64::INFINITY][count / 5 % 6];
                }
                for offset in 0..if policy.columns() < 20 { 8 } else { 2 } {
                    assert_follows_rule::<f32>(policy, &data, &[], offset);
                    assert_follows_rule::<f64>(policy, &data, &[], offset);
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn amounts_follow_the_rule(
        (classes, actions) in prop_oneof![Just((2, 2)), (2..5usize, 2..5usize)],
        count in 0..40usize,
        seed: u128,
    ) {
        let mut stream = Stream::new(seed, 1);
        let mut whole = |len| (0..len).map(|_| (3.0 * uniform(&mut stream)).floor()).collect::<Vec<_>>();
        let (cells, column) = (classes * actions, whole(count));
        let (constant, factors) = (whole(cells), whole(cells));
        let costs = Costs::new(&constant, classes).unwrap().with_amount("x", false, &factors).unwrap();
        let at_two = policy(classes, actions, |a, c| constant[a * classes + c] + 2.0 * factors[a * classes + c]);
        let policy = Policy::new(costs, Options { ties: Ties::Positive, ..Options::default() }).unwrap();
        let data = rows(&at_two, count, &mut stream);
        assert_follows_rule::<f64>(&policy, &data, &[Amount::Each(&column)], 1);
        assert_follows_rule::<f32>(&policy, &data, &[Amount::All(2.0)], 0);
    }
}
