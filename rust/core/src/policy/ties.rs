//! Which of several equally cheap actions is taken.

use super::labels::CostMatrix;

/// Which of several equally cheap actions is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Ties {
    /// The first.
    #[default]
    First,
    /// The last.
    Last,
    /// The one that is cheapest on the positive class, if there is such a class; else the first. This is the
    /// default in Python.
    Positive,
}

impl Ties {
    /// Its name in Python and in the file, where the default has none.
    pub fn name(self) -> Option<&'static str> {
        [Some("first"), Some("last"), None][self as usize]
    }

    /// The rule of that name.
    pub fn named(name: Option<&str>) -> Option<Self> {
        [Self::First, Self::Last, Self::Positive].into_iter().find(|ties| ties.name() == name)
    }

    /// What it comes to for one matrix.
    pub fn order(self, matrix: &CostMatrix) -> TieOrder {
        let costs = matrix.costs();
        let mut actions: Vec<usize> = (0..costs.actions()).collect();
        if self == Self::Last {
            actions.reverse();
        }
        let Some(class) = matrix.positive().filter(|_| self == Self::Positive) else {
            return TieOrder { actions, class: None };
        };
        // The negative class's action goes first, so that the order of the classes cannot matter.
        let own = |class: usize| matrix.actions().iter().position(|label| *label == matrix.classes()[class]);
        if let Some((negative, positive)) = own(1 - class).zip(own(class)).filter(|pair| pair.0 > pair.1) {
            actions.swap(negative, positive);
        }
        if !costs.terms[class].is_empty() {
            return TieOrder { actions, class: Some(class) };
        }
        let cost = |action: &usize| costs.constant(*action, class) + 0.0;
        actions.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        TieOrder { actions, class: None }
    }
}

/// How ties are broken under one matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct TieOrder {
    /// From the action that wins a tie to the one that loses it.
    pub actions: Vec<usize>,
    /// The class whose costs override that order, row by row. Constant costs are sorted into it.
    pub class: Option<usize>,
}
