//! Comparisons as on paper: each side is moved by more than its arithmetic could have been rounded.

use std::sync::Arc;

use super::{Formula, Named, Operation, Step, Variable};
use crate::costs::print;

/// Where numbers were rounded, the sides of a comparison are equal within this share of their terms.
const MARGIN: f64 = 1.0 / (1u64 << 48) as f64;
/// A margin reads the terms again, so one inside another multiplies the work.
const DEEPEST_MARGIN: usize = 8;

impl Variable {
    /// A step as it is worked out. `a / 100` has become `0.01*a`, so a comparison of such sums gets a margin, which
    /// keeps it as it is on paper where the two sides are equal.
    pub fn worked(&self) -> Option<(Operation, Vec<Formula>)> {
        use Operation::*;
        let Step { operation, operands, depth, .. } = self.0.step.as_ref()?;
        let is_plain =
            operands.iter().all(|one| one.number().is_some() || one.lone().is_some_and(Self::is_column));
        if is_plain
            || !operation.compares()
            || *depth > DEEPEST_MARGIN
            || !operands.iter().any(Formula::is_rounded)
        {
            return Some((*operation, operands.clone()));
        }
        let part = |operation| self.beside(operation, operands.clone()).into();
        let sides = |by: f64| vec![operands[0].moved(by), operands[1].moved(-by)];
        Some(match operation {
            Equal => (And, vec![part(AtMost), part(AtLeast)]),
            Unequal => (Or, vec![part(Less), part(Greater)]),
            AtMost | Greater => (*operation, sides(-MARGIN)),
            _ => (*operation, sides(MARGIN)),
        })
    }

    /// What its rounding errors are a share of: its absolute value, or more where terms inside it cancel.
    fn size(&self) -> Formula {
        use Operation::*;
        let step = |operation, operands: &[&Formula]| -> Formula {
            self.beside(operation, operands.iter().copied().cloned().collect()).into()
        };
        let absolute = |one: &Formula| match one.is_signed() {
            true => step(Maximum, &[one, &one.scaled(|value| -value)]),
            false => one.clone(),
        };
        let Some((operation, operands @ [.., a, b])) = self.parts().filter(|step| !step.0.gives_condition())
        else {
            return absolute(&self.clone().into());
        };
        let (of_a, of_b) = (&a.size(), &b.size());
        match operation {
            _ if (of_a, of_b) == (a, b) => self.clone().into(),
            Multiply => step(Multiply, &[of_a, of_b]),
            Divide if *of_b == absolute(b) => step(Divide, &[of_a, of_b]),
            Divide => {
                step(Multiply, &[of_a, of_b].map(|size| step(Divide, &[size, &absolute(b)])).each_ref())
            }
            Where => step(Where, &[&operands[0], of_a, of_b]),
            // Of a bound, only the operand that is taken counts.
            _ => {
                let taken = self.exactly(if operation == Maximum { AtLeast } else { AtMost }, operands);
                step(Where, &[&taken.into(), of_a, of_b])
            }
        }
    }

    /// A comparison with no margin, under a name that no typed one has.
    fn exactly(&self, operation: Operation, operands: &[Formula]) -> Self {
        let name = format!("exactly({})", print::step(operation, operands));
        self.named(name, operation, operands.to_vec(), DEEPEST_MARGIN + 1)
    }

    /// Another step on some of this one's columns, with no regard to the limits on a typed formula.
    fn beside(&self, operation: Operation, operands: Vec<Formula>) -> Self {
        self.named(print::step(operation, &operands), operation, operands, 1)
    }

    fn named(&self, name: String, operation: Operation, operands: Vec<Formula>, depth: usize) -> Self {
        let step = Some(Step { operation, operands, depth, columns: self.columns().to_vec() });
        Self(Arc::new(Named { name, signed: false, step }))
    }
}

impl Formula {
    /// Whether it has a number that a float may hold only roughly.
    fn is_rounded(&self) -> bool {
        let is_rough = |number: f64| (number * 1024.0).fract() != 0.0;
        let has_rough = |one: &Variable| {
            one.parts().is_some_and(|step| !step.0.gives_condition() && step.1.iter().any(Self::is_rounded))
        };
        is_rough(self.constant) || self.terms.iter().any(|(one, factor)| is_rough(*factor) || has_rough(one))
    }

    /// The sum of its terms' sizes.
    fn size(&self) -> Self {
        let sized = |(one, factor): &(Variable, f64)| one.size().scaled(|value| value * factor.abs()).terms;
        Self::new(self.constant.abs(), self.terms.iter().flat_map(sized).collect())
    }

    /// With a share of its size added.
    fn moved(&self, by: f64) -> Self {
        let more = self.size().scaled(|value| value * by);
        Self::new(self.constant + more.constant, [&self.terms[..], &more.terms].concat())
    }
}
