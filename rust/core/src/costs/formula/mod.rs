//! Formulas of amounts, kept simplified: a constant plus multiples of variables, each with one spelling.

mod margin;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::print;
use crate::Result;
use crate::error::refuse;

/// The most characters in a typed formula, and in any one step that is not linear.
pub const MAX_LENGTH: usize = 4000;
/// The most such steps inside one another.
pub const MAX_DEPTH: usize = 32;

/// What joins values. A condition is 1 where it holds, and 0 elsewhere.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names describe the variants")]
pub enum Operation {
    Add,
    Multiply,
    Divide,
    Minimum,
    Maximum,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    And,
    Or,
    Not,
    Where,
}

impl Operation {
    const SIGNS: [(Self, &str); 15] = [
        (Self::Add, "+"),
        (Self::Multiply, "*"),
        (Self::Divide, "/"),
        (Self::Minimum, "min"),
        (Self::Maximum, "max"),
        (Self::Less, "<"),
        (Self::AtMost, "<="),
        (Self::Greater, ">"),
        (Self::AtLeast, ">="),
        (Self::Equal, "=="),
        (Self::Unequal, "!="),
        (Self::And, "and"),
        (Self::Or, "or"),
        (Self::Not, "not"),
        (Self::Where, "where"),
    ];

    /// How a formula spells it.
    pub fn sign(self) -> &'static str {
        Self::SIGNS[self as usize].1
    }

    /// The operation that a formula spells so, in either case.
    pub fn of(sign: &str) -> Option<Self> {
        Self::SIGNS.iter().find(|(_, own)| own.eq_ignore_ascii_case(sign)).map(|pair| pair.0)
    }

    pub(super) fn compares(self) -> bool {
        use Operation::*;
        matches!(self, Less | AtMost | Greater | AtLeast | Equal | Unequal)
    }

    pub(super) fn gives_condition(self) -> bool {
        self.compares() || matches!(self, Self::And | Self::Or | Self::Not)
    }
}

/// What cells are linear in: a column of amounts, or a step that is not linear.
///
/// They are ordered as terms are added, on which stored policies rely: columns by name, then steps by text.
#[derive(Clone, Debug)]
pub struct Variable(Arc<Named>);

#[derive(Debug)]
struct Named {
    name: String,
    signed: bool,
    step: Option<Step>,
}

#[derive(Debug)]
struct Step {
    operation: Operation,
    operands: Vec<Formula>,
    depth: usize,
    columns: Vec<Variable>,
}

impl Variable {
    /// A column. Its values may be negative only if it is `signed`.
    pub fn column(name: &str, signed: bool) -> Self {
        Self(Arc::new(Named { name: name.into(), signed, step: None }))
    }

    fn step(operation: Operation, operands: Vec<Formula>) -> Result<Self> {
        let name = print::step(operation, &operands);
        if !operands.iter().all(Formula::is_finite) {
            refuse!("the numbers in {name:.200} must be finite");
        }
        let inner = || operands.iter().flat_map(Formula::variables);
        let depth = 1 + inner().filter_map(|one| Some(one.0.step.as_ref()?.depth)).max().unwrap_or(0);
        if depth > MAX_DEPTH || name.chars().count() > MAX_LENGTH {
            refuse!(
                "a formula has at most {MAX_DEPTH} products, ratios, bounds and conditions inside one another, \
                 and 4,000 characters. Work out a part of it as a column of its own"
            );
        }
        let mut signs = operands.iter().map(Formula::is_signed);
        let signed = match operation {
            Operation::Maximum => signs.all(|one| one),
            _ => !operation.gives_condition() && signs.any(|one| one),
        };
        let columns = Self::columns_of(inner())?;
        Ok(Self(Arc::new(Named { name, signed, step: Some(Step { operation, operands, depth, columns }) })))
    }

    /// A column's name, or a step's text.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// False if it is sure not to be negative.
    pub fn is_signed(&self) -> bool {
        self.0.signed
    }

    /// A step's operation and operands.
    pub fn parts(&self) -> Option<(Operation, &[Formula])> {
        self.0.step.as_ref().map(|step| (step.operation, &step.operands[..]))
    }

    fn is_column(&self) -> bool {
        self.0.step.is_none()
    }

    fn columns(&self) -> &[Self] {
        self.0.step.as_ref().map_or(std::slice::from_ref(self), |step| &step.columns)
    }

    /// The columns that some variables read, in order. None may be both signed and not.
    pub fn columns_of<'a>(variables: impl IntoIterator<Item = &'a Self>) -> Result<Vec<Self>> {
        let mut known = BTreeMap::new();
        for column in variables.into_iter().flat_map(Self::columns) {
            column.check_sign(known.entry(column.name()).or_insert(column).is_signed())?;
        }
        Ok(known.into_values().cloned().collect())
    }

    pub(super) fn check_sign(&self, elsewhere: bool) -> Result<()> {
        if self.is_signed() != elsewhere {
            refuse!(
                "the amount {} is declared both with and without signed=True. Make one Amount, and use it in \
                 every cell; in text, write signed(name) each time",
                print::quoted(self.name())
            );
        }
        Ok(())
    }

    fn key(&self) -> (bool, &str, bool) {
        (self.0.step.is_some(), self.name(), self.is_signed())
    }
}

impl Ord for Variable {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.0, &other.0) { Ordering::Equal } else { self.key().cmp(&other.key()) }
    }
}

impl PartialOrd for Variable {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Variable {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Variable {}

impl Hash for Variable {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// A value for each row. It parses from text such as `"20 + 0.75*min(limit, 5000)"`, and prints as such.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Formula {
    constant: f64,
    terms: Vec<(Variable, f64)>,
}

impl From<f64> for Formula {
    fn from(constant: f64) -> Self {
        Self::new(constant, Vec::new())
    }
}

impl From<Variable> for Formula {
    fn from(variable: Variable) -> Self {
        Self::new(0.0, vec![(variable, 1.0)])
    }
}

impl Formula {
    /// The factors of a repeated variable are added in the order given.
    pub(crate) fn new(constant: f64, mut terms: Vec<(Variable, f64)>) -> Self {
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|later, first| (later.0 == first.0).then(|| first.1 += later.1).is_some());
        terms.retain(|term| term.1 != 0.0);
        Self { constant: constant + 0.0, terms }
    }

    /// The part that no amount changes.
    pub fn constant(&self) -> f64 {
        self.constant
    }

    /// Each variable with its factor, in the order in which they are added to the constant.
    pub fn terms(&self) -> &[(Variable, f64)] {
        &self.terms
    }

    pub(crate) fn number(&self) -> Option<f64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The variable that it is, with nothing added or multiplied.
    pub(crate) fn lone(&self) -> Option<&Variable> {
        if let ([(variable, 1.0)], 0.0) = (&self.terms[..], self.constant) { Some(variable) } else { None }
    }

    pub(super) fn lone_step(&self) -> Option<(Operation, &[Self])> {
        self.lone()?.parts()
    }

    /// Whether it is a comparison, or several joined.
    pub fn is_condition(&self) -> bool {
        match self.lone_step() {
            Some((Operation::Where, [_, branches @ ..])) => branches.iter().all(|one| one.truth().is_ok()),
            Some((Operation::Multiply, factors)) => factors.iter().all(Self::is_condition),
            step => step.is_some_and(|step| step.0.gives_condition()),
        }
    }

    /// Whether a condition holds, if that is the same for all rows. Any other formula is refused.
    fn truth(&self) -> Result<Option<bool>> {
        match self.number() {
            Some(number @ (0.0 | 1.0)) => Ok(Some(number == 1.0)),
            _ if self.is_condition() => Ok(None),
            _ => refuse!(
                "{self:.200} is a number, where a condition is needed. Compare it, as in has_phone == 1; and \
                 beside &, | and ~, put each comparison in brackets"
            ),
        }
    }

    /// The opposite of a condition.
    pub fn negated(&self) -> Result<Self> {
        Ok(match self.truth()? {
            Some(holds) => f64::from(!holds).into(),
            None => Variable::step(Operation::Not, vec![self.clone()])?.into(),
        })
    }

    /// `then` where this condition holds, and elsewhere `otherwise`. Only the chosen one has to be finite.
    pub fn choose(&self, then: &Self, otherwise: &Self) -> Result<Self> {
        Ok(match self.truth()? {
            Some(holds) => if holds { then } else { otherwise }.clone(),
            None => {
                Variable::step(Operation::Where, vec![self.clone(), then.clone(), otherwise.clone()])?.into()
            }
        })
    }

    /// A run of "and", or of "or", is one step, so that a long list is not deep.
    fn linked(&self, link: Operation, other: &Self) -> Result<Self> {
        let members = |one: &Self| match one.lone_step() {
            Some((own, members)) if own == link => members.to_vec(),
            _ => vec![one.clone()],
        };
        Ok(match (self.truth()?, other.truth()?) {
            (Some(holds), _) => if holds == (link == Operation::And) { other } else { self }.clone(),
            (_, Some(_)) => other.linked(link, self)?,
            _ => Variable::step(link, [members(self), members(other)].concat())?.into(),
        })
    }

    fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.terms.iter().map(|term| &term.0)
    }

    pub(super) fn is_finite(&self) -> bool {
        self.constant.is_finite() && self.terms.iter().all(|term| term.1.is_finite())
    }

    fn is_signed(&self) -> bool {
        self.constant < 0.0
            || self.terms.iter().any(|(variable, factor)| variable.is_signed() || *factor < 0.0)
    }

    pub(super) fn scaled(&self, by: impl Fn(f64) -> f64) -> Self {
        Self::new(
            by(self.constant),
            self.terms.iter().map(|(one, factor)| (one.clone(), by(*factor))).collect(),
        )
    }

    /// The two joined, and simplified as far as numbers allow.
    pub fn join(&self, operation: Operation, other: &Self) -> Result<Self> {
        use Operation::*;
        let unbounded = if operation == Minimum { f64::INFINITY } else { f64::NEG_INFINITY };
        Ok(match (operation, self.number(), other.number()) {
            (Add, ..) => self.plus(other)?,
            (Multiply, _, Some(scale)) => self.scaled(|value| value * scale),
            (Multiply, Some(scale), _) => other.scaled(|value| value * scale),
            (Divide, _, Some(0.0)) => refuse!("an amount cannot be divided by zero"),
            (Divide, _, Some(divisor)) => self.scaled(|value| value / divisor),
            (And | Or, ..) => self.linked(operation, other)?,
            (Not | Where, ..) => refuse!("{} does not join two values", operation.sign()),
            (_, Some(a), Some(b)) => operation.apply(a, b).into(),
            (_, _, Some(number))
                if operation.compares() && self.is_condition() && !(0.0..=1.0).contains(&number) =>
            {
                refuse!("{self:.200} is true or false, and is compared with {other}. Check the brackets")
            }
            (Minimum | Maximum, Some(bound), _) if bound == unbounded => other.clone(),
            (Minimum | Maximum, _, Some(bound)) if bound == unbounded => self.clone(),
            _ => Variable::step(operation, vec![self.clone(), other.clone()])?.into(),
        })
    }

    fn plus(&self, other: &Self) -> Result<Self> {
        let added = Variable::columns_of(other.variables())?;
        for column in self.variables().flat_map(Variable::columns) {
            if let Ok(at) = added.binary_search_by(|one| one.name().cmp(column.name())) {
                column.check_sign(added[at].is_signed())?;
            }
        }
        Ok(Self::new(self.constant + other.constant, [&self.terms[..], &other.terms].concat()))
    }
}
