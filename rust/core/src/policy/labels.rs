//! The names of classes and actions, and costs that have them.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::costs::print::{in_full, quoted};
use crate::error::{refuse, require};
use crate::{Costs, Result};

/// The name of a class or an action. Numbers and booleans compare by value, so `1`, `1.0` and `true` are equal.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the names describe the variants")]
pub enum Label {
    Text(String),
    Integer(i64),
    Float(f64),
    Bool(bool),
    /// The JSON of what has no type here: an integer beyond 64 bits, or text with an unpaired surrogate.
    Json(String),
}

#[derive(PartialEq, Hash)]
enum Key<'a> {
    Text(&'a str),
    Integer(i64),
    Json(Cow<'a, str>),
}

impl Label {
    fn key(&self) -> Key<'_> {
        match *self {
            Self::Text(ref text) => Key::Text(text),
            Self::Integer(number) => Key::Integer(number),
            Self::Bool(truth) => Key::Integer(truth.into()),
            Self::Json(ref json) => Key::Json(json.into()),
            Self::Float(number) if number.fract() != 0.0 => Key::Json(in_full(number).into()),
            Self::Float(number) => {
                let digits = format!("{number:.0}");
                digits.parse().map_or(Key::Json(digits.into()), Key::Integer)
            }
        }
    }

    pub(crate) fn quoted(&self) -> String {
        if let Self::Text(text) = self { quoted(text) } else { format!("{self:.200}") }
    }

    /// Its position among `labels`, which are of some `kind`. `what` named it.
    pub(crate) fn among(&self, labels: &[Self], what: &str, kind: &str) -> Result<usize> {
        let Some(at) = labels.iter().position(|label| label == self) else {
            refuse!("{what} names {}, which is not among the {kind} {}", self.quoted(), listed(labels));
        };
        Ok(at)
    }
}

pub(crate) fn listed(labels: &[Label]) -> String {
    let shown: Vec<_> = labels.iter().take(8).map(Label::quoted).collect();
    format!("[{}{}]", shown.join(", "), if labels.len() > shown.len() { ", ..." } else { "" })
}

impl PartialEq for Label {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Label {}

impl Hash for Label {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Json(text) => out.pad(text),
            Self::Integer(number) => out.pad(&number.to_string()),
            Self::Float(number) => out.pad(&format!("{number:?}")),
            Self::Bool(truth) => out.pad(&truth.to_string()),
        }
    }
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<i64> for Label {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

/// The position of the positive class: that which is `given`, or else that of 1 beside 0 or -1.
pub fn positive_class(classes: &[Label], given: Option<usize>) -> Result<Option<usize>> {
    if given.is_some() && classes.len() != 2 {
        refuse!("positive= is for two classes, but there are {}; leave it out", classes.len());
    }
    require(given.is_none_or(|class| class < 2), "the positive class is one of the two")?;
    let is_implied =
        |&at: &usize| classes[at] == 1.into() && [0.into(), (-1).into()].contains(&classes[1 - at]);
    Ok(given.or_else(|| (0..2).filter(|_| classes.len() == 2).find(is_implied)))
}

/// Costs with the labels of their classes and actions. Clones share both.
#[derive(Clone)]
pub struct CostMatrix {
    pub(crate) costs: Costs,
    pub(crate) classes: Arc<[Label]>,
    pub(crate) actions: Arc<[Label]>,
    pub(crate) positive: Option<usize>,
}

impl CostMatrix {
    /// `positive` is the position of one of two classes; see [`positive_class`].
    pub fn new(
        costs: Costs,
        classes: Vec<Label>,
        actions: Vec<Label>,
        positive: Option<usize>,
    ) -> Result<Self> {
        let sizes = (costs.classes(), costs.actions());
        require(sizes == (classes.len(), actions.len()), "each class and each action needs a label")?;
        for (labels, kind) in [(&classes, "classes"), (&actions, "actions")] {
            let mut seen = HashSet::with_capacity(labels.len());
            if let Some(label) = labels.iter().find(|&label| !seen.insert(label)) {
                refuse!("{kind} has {} repeated; each label must appear once", label.quoted());
            }
        }
        Ok(Self {
            costs,
            positive: positive_class(&classes, positive)?,
            classes: classes.into(),
            actions: actions.into(),
        })
    }

    /// The cells, by position.
    pub fn costs(&self) -> &Costs {
        &self.costs
    }

    /// What a row can truly be.
    pub fn classes(&self) -> &[Label] {
        &self.classes
    }

    /// What can be done about a row.
    pub fn actions(&self) -> &[Label] {
        &self.actions
    }

    /// The position of the positive one of two classes, if that is known.
    pub fn positive(&self) -> Option<usize> {
        self.positive
    }
}

impl From<Costs> for CostMatrix {
    /// The positions are the labels.
    fn from(costs: Costs) -> Self {
        let numbered = |count: usize| (0..count as i64).map(Label::Integer).collect();
        let positive = (costs.classes() == 2).then_some(1);
        Self { classes: numbered(costs.classes()), actions: numbered(costs.actions()), positive, costs }
    }
}
