//! Writing the current version, with a line for each field and for each action.

use super::json::{of_label, of_number, of_text};
use super::{COSTS, POLICY, VERSION};
use crate::{CostMatrix, Label, Settings};

type Field = (&'static str, String);

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

fn or_null(json: Option<String>) -> String {
    json.unwrap_or_else(|| "null".into())
}

fn file(fields: impl IntoIterator<Item = Field>) -> String {
    let lines: Vec<_> = fields.into_iter().map(|(name, json)| format!("  \"{name}\": {json}")).collect();
    format!("{{\n{}\n}}\n", lines.join(",\n"))
}

impl CostMatrix {
    /// The file of the matrix alone.
    pub fn to_json(&self) -> String {
        self.write(false)
    }

    /// If the constants are `attached`, rows with nothing else are left out.
    #[doc(hidden)]
    pub fn write(&self, attached: bool) -> String {
        file(self.fields(COSTS, attached))
    }

    fn fields(&self, format: &str, attached: bool) -> [Field; 6] {
        let costs = self.costs();
        let mut is_written = vec![!attached; costs.actions()];
        costs.terms.iter().flatten().for_each(|term| is_written[term.action] = true);
        let cell = |action, class| {
            let formula = costs.formula(action, class);
            formula.number().map_or_else(|| of_text(&formula.to_string()), of_number)
        };
        let row = |action: usize| list((0..costs.classes()).map(|class| cell(action, class)));
        let rows: Vec<_> = (0..costs.actions()).map(|at| or_null(is_written[at].then(|| row(at)))).collect();
        [
            ("format", of_text(format)),
            ("version", VERSION.to_string()),
            ("classes", list(self.classes().iter().map(of_label))),
            ("actions", list(self.actions().iter().map(of_label))),
            ("positive", or_null(self.positive().map(|class| of_label(&self.classes()[class])))),
            ("costs", format!("[\n    {}\n  ]", rows.join(",\n    "))),
        ]
    }
}

impl Settings {
    /// As [`CostMatrix::write`].
    #[doc(hidden)]
    pub fn write(&self, attached: bool) -> String {
        let (matrix, options) = (self.matrix(), self.options());
        let classes =
            |columns: &Vec<usize>| list(columns.iter().map(|&class| of_label(&matrix.classes()[class])));
        let note = |(name, text): &(Label, Label)| format!("{}: {}", of_label(name), of_label(text));
        let notes: Vec<_> = options.notes.iter().map(note).collect();
        file(matrix.fields(POLICY, attached).into_iter().chain([
            ("columns", or_null(options.columns.as_ref().map(classes))),
            ("ties", or_null(options.ties.name().map(of_text))),
            ("tolerance", of_number(options.tolerance)),
            ("logits", options.logits.to_string()),
            ("temperature", of_number(options.temperature)),
            ("bias", or_null(options.bias.as_ref().map(|bias| list(bias.iter().copied().map(of_number))))),
            ("fallback", or_null(options.fallback.map(|action| of_label(&matrix.actions()[action])))),
            (
                "notes",
                or_null((!notes.is_empty()).then(|| format!("{{\n    {}\n  }}", notes.join(",\n    ")))),
            ),
        ]))
    }
}
