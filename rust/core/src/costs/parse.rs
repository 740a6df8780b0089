//! Reading a formula's text.

use std::collections::HashMap;
use std::str::FromStr;

use super::formula::{Formula, MAX_DEPTH, MAX_LENGTH, Operation, Variable};
use super::print::{continues_name, is_new_letter, is_reserved, quoted, starts_name, truth_named};
use crate::{Error, Result};

/// A step prints as up to four levels of brackets and signs.
const DEEPEST: usize = 4 * (MAX_DEPTH + 1);
/// The tokens in a step at its longest, with a sign, a factor and brackets.
const LONGEST_TERM: usize = MAX_LENGTH + 8;
const ALLOWED: &str = "A formula has numbers, percentages, names, + - * /, brackets, comparisons, and MIN, MAX, IF, \
    AND, OR, NOT and signed. Other names go in backticks, and text must be coded as numbers";
const COMPARISONS: [&str; 8] = ["<=", ">=", "==", "!=", "<>", "<", ">", "="];
const PLAIN_NUMBERS: &str =
    "Write numbers with a decimal point and no separators, and put a space after each comma";

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.char_indices().nth(MAX_LENGTH) {
            Some((at, _)) => Err(refusal(text, at, "it passes the limit of 4,000 characters")),
            None => Self::stored(text),
        }
    }
}

impl Formula {
    /// As `parse`, for a stored cell, which may be a sum of any length.
    pub fn stored(text: &str) -> Result<Self> {
        let start = text.len() - text.trim_start().strip_prefix('=').unwrap_or(text).len();
        let token = Token { kind: Kind::End, text: "", at: start };
        let mut parser = Parser { text, token, depth: 0, taken: 0, signs: HashMap::new() };
        parser.advance()?;
        let formula = parser.any_of()?;
        if parser.token.kind == Kind::End { Ok(formula) } else { Err(parser.misplaced()) }
    }
}

/// `at` counts bytes.
fn refusal(text: &str, at: usize, fault: &str) -> Error {
    let place = text[..at].chars().count() + 1;
    Error::Refused(format!("in the formula {}, at character {place}: {fault}", quoted(text)))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Number,
    Name,
    Sign,
    End,
}

#[derive(Clone, Copy)]
struct Token<'a> {
    kind: Kind,
    text: &'a str,
    at: usize,
}

/// The kind and the length of the token that `text` starts with.
fn scan(text: &str) -> Option<(Kind, usize)> {
    let digits = |from: usize| from + text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let past = |from: usize, signs: &[char]| from + usize::from(text[from..].starts_with(signs));
    let Some(first) = text.chars().next() else { return Some((Kind::End, 0)) };
    match first {
        '<' | '>' | '=' | '!' => {
            COMPARISONS.iter().find(|&sign| text.starts_with(sign)).map(|sign| (Kind::Sign, sign.len()))
        }
        '+' | '-' | '*' | '/' | '(' | ')' | ',' | '&' | '|' | '~' | '%' => Some((Kind::Sign, 1)),
        '0'..='9' | '.' => {
            let end = digits(past(digits(0), &['.']));
            let power = past(past(end, &['e', 'E']), &['+', '-']);
            let has_power = past(end, &['e', 'E']) > end && digits(power) > power;
            (&text[..end] != ".").then(|| (Kind::Number, if has_power { digits(power) } else { end }))
        }
        '`' => {
            let mut end = 0;
            // Two backticks in a row stand for one in the name.
            while text[end..].starts_with('`') {
                end += text[end + 1..].find('`')? + 2;
            }
            (end > 2).then_some((Kind::Name, end))
        }
        _ => (starts_name(first) || is_new_letter(first)).then(|| {
            (Kind::Name, text.find(|one| !(continues_name(one) || is_new_letter(one))).unwrap_or(text.len()))
        }),
    }
}

struct Parser<'a> {
    text: &'a str,
    token: Token<'a>,
    depth: usize,
    /// The tokens so far in this term of the outermost sum. A limit on them keeps the time linear.
    taken: usize,
    signs: HashMap<String, bool>,
}

impl<'a> Parser<'a> {
    fn refusal(&self, at: usize, fault: &str) -> Error {
        refusal(self.text, at, fault)
    }

    fn misplaced(&self) -> Error {
        match self.token.text {
            "," => self.refusal(self.token.at, &format!("a comma is out of place. {PLAIN_NUMBERS}")),
            _ => self.refusal(self.token.at, &format!("something is missing or out of place. {ALLOWED}")),
        }
    }

    /// Returns the token that it passes.
    fn advance(&mut self) -> Result<Token<'a>> {
        let rest = self.text[self.token.at + self.token.text.len()..].trim_start();
        let at = self.text.len() - rest.len();
        let Some((kind, len)) = scan(rest) else {
            let sign = quoted(&rest.chars().take(1).collect::<String>());
            return Err(self.refusal(at, &format!("{sign} cannot stand there. {ALLOWED}")));
        };
        if let [b'0', b'0'..=b'9', ..] = rest.as_bytes() {
            return Err(
                self.refusal(at, &format!("{:.50} starts with a zero. {PLAIN_NUMBERS}", &rest[..len]))
            );
        }
        self.taken += 1;
        if self.taken > LONGEST_TERM {
            return Err(self.refusal(at, "one term passes the limit of 4,000 characters"));
        }
        Ok(std::mem::replace(&mut self.token, Token { kind, text: &rest[..len], at }))
    }

    fn take(&mut self, signs: &[&str]) -> Result<Option<&'a str>> {
        Ok(if signs.contains(&self.token.text) { Some(self.advance()?.text) } else { None })
    }

    fn finite(&self, at: usize, formula: Result<Formula>) -> Result<Formula> {
        let formula = formula.map_err(|error| self.refusal(at, &error.to_string()))?;
        if formula.is_finite() {
            Ok(formula)
        } else {
            Err(self.refusal(at, "a number is too large for a float"))
        }
    }

    /// A whole expression.
    fn any_of(&mut self) -> Result<Formula> {
        self.run_of((Operation::Or, "|"), |parser| parser.run_of((Operation::And, "&"), Self::negation))
    }

    fn run_of(
        &mut self,
        (link, sign): (Operation, &str),
        member: fn(&mut Self) -> Result<Formula>,
    ) -> Result<Formula> {
        let mut value = member(self)?;
        while self.token.text == sign || Operation::of(self.token.text) == Some(link) {
            let (at, next) = (self.advance()?.at, member(self)?);
            value = self.finite(at, as_condition(value)?.join(link, &as_condition(next)?))?;
        }
        Ok(value)
    }

    /// The token after this one.
    fn peek(&self) -> &'a str {
        let rest = self.text[self.token.at + self.token.text.len()..].trim_start();
        &rest[..scan(rest).map_or(0, |token| token.1)]
    }

    fn negation(&mut self) -> Result<Formula> {
        // NOT(...) with no space is a function, as in spreadsheets, and NOT alone may be a column.
        let is_spaced = self.text[self.token.at + self.token.text.len()..].starts_with(char::is_whitespace);
        let is_word = Operation::of(self.token.text) == Some(Operation::Not)
            && (matches!(scan(self.peek()), Some((Kind::Name | Kind::Number, _)))
                || is_spaced && self.peek() == "(")
            && !matches!(Operation::of(self.peek()), Some(Operation::And | Operation::Or));
        if !is_word {
            return self.comparison();
        }
        let (at, value) = (self.advance()?.at, self.comparison()?);
        self.finite(at, as_condition(value)?.negated())
    }

    fn comparison(&mut self) -> Result<Formula> {
        let left = self.side(COMPARISONS.contains(&self.peek()))?;
        let Some(sign) = self.take(&COMPARISONS)? else { return Ok(left) };
        let operation =
            Operation::of(sign).unwrap_or(if sign == "=" { Operation::Equal } else { Operation::Unequal });
        let (at, right) = (self.token.at, self.side(true)?);
        if COMPARISONS.contains(&self.token.text) {
            return Err(
                self.refusal(self.token.at, "comparisons do not chain. Write AND(18 <= age, age < 65)")
            );
        }
        self.finite(at, left.join(operation, &right))
    }

    /// TRUE or FALSE, if that is all of an operand.
    fn truth(&mut self) -> Result<Option<Formula>> {
        let truth = truth_named(self.token.text).filter(|_| !["+", "-", "*", "/"].contains(&self.peek()));
        truth.map(|truth| self.advance().map(|_| f64::from(truth).into())).transpose()
    }

    fn side(&mut self, is_compared: bool) -> Result<Formula> {
        if is_compared && let Some(truth) = self.truth()? {
            return Ok(truth);
        }
        self.sum()
    }

    fn sum(&mut self) -> Result<Formula> {
        let (start, first) = (self.token.at, self.product()?);
        let (mut constant, mut terms) = (first.constant(), first.terms().to_vec());
        while let Some(sign) = self.take(&["+", "-"])? {
            self.taken = if self.depth == 0 { 0 } else { self.taken };
            let next = self.product()?.scaled(|value| if sign == "-" { -value } else { value });
            constant += next.constant();
            terms.extend_from_slice(next.terms());
        }
        self.finite(start, Ok(Formula::new(constant, terms)))
    }

    fn product(&mut self) -> Result<Formula> {
        let mut value = self.operand()?;
        while let Some(operation) = self.take(&["*", "/"])?.and_then(Operation::of) {
            let (at, next) = (self.token.at, self.operand()?);
            value = self.finite(at, value.join(operation, &next))?;
        }
        Ok(value)
    }

    fn operand(&mut self) -> Result<Formula> {
        if self.depth > DEEPEST {
            let fault = format!("brackets and signs go over {DEEPEST} deep. Write it more simply");
            return Err(self.refusal(self.token.at, &fault));
        }
        if matches!(self.token.kind, Kind::End | Kind::Sign)
            && !["+", "-", "~", "("].contains(&self.token.text)
        {
            return Err(self.misplaced());
        }
        let token = self.advance()?;
        self.depth += 1;
        let value = match (token.kind, token.text) {
            (Kind::Number, text) => {
                let is_percent = self.take(&["%"])?.is_some();
                self.finite(token.at, Ok(number(text, is_percent).unwrap_or(f64::NAN).into()))
            }
            (Kind::Name, _) if self.token.text == "(" => self.call(token),
            (Kind::Name, _) => self.column(token, false, token.at),
            (_, "(") => self.argument(false).and_then(|value| self.close(token).map(|()| value)),
            (_, "~") => {
                self.operand().and_then(|value| self.finite(token.at, as_condition(value)?.negated()))
            }
            (_, sign) => {
                self.operand().map(|value| value.scaled(|value| if sign == "-" { -value } else { value }))
            }
        };
        self.depth -= 1;
        value
    }

    fn close(&mut self, opening: Token) -> Result<()> {
        if self.token.kind == Kind::End {
            return Err(self.refusal(opening.at, "this bracket is never closed"));
        }
        self.take(&[")"])?.map(drop).ok_or_else(|| self.misplaced())
    }

    fn column(&mut self, token: Token, signed: bool, at: usize) -> Result<Formula> {
        let name = match token.text.strip_prefix('`') {
            Some(rest) => rest[..rest.len() - 1].replace("``", "`"),
            None if is_reserved(token.text) => {
                let fault = format!("'{0}' is a reserved word. For a column, write `{0}`", token.text);
                return Err(self.refusal(token.at, &fault));
            }
            None => token.text.into(),
        };
        let column = Variable::column(&name, signed);
        let agrees = column.check_sign(*self.signs.entry(name).or_insert(signed));
        self.finite(at, agrees.map(|()| column.into()))
    }

    fn call(&mut self, function: Token) -> Result<Formula> {
        let opening = self.advance()?;
        if function.text.eq_ignore_ascii_case("signed") {
            let name = self.advance()?;
            if name.kind != Kind::Name || self.take(&[")"])?.is_none() {
                return Err(self.refusal(function.at, "signed takes one name"));
            }
            return self.column(name, true, function.at);
        }
        if let Some(truth) = truth_named(function.text) {
            return self.close(opening).map(|()| f64::from(truth).into());
        }
        let name = if function.text.eq_ignore_ascii_case("if") { "where" } else { function.text };
        let Some(operation) = Operation::of(name) else {
            return Err(
                self.refusal(function.at, &format!("{} is no function. {ALLOWED}", quoted(function.text)))
            );
        };
        let is_bound = matches!(operation, Operation::Minimum | Operation::Maximum);
        let (mut values, mut amid_digits) = (vec![self.argument(is_bound)?], None);
        while self.token.text == "," {
            let comma = self.advance()?.at;
            if let [b'0'..=b'9', _, b'0'..=b'9', ..] = self.text.as_bytes()[comma - 1..] {
                amid_digits.get_or_insert(comma);
            }
            if self.token.text != ")" {
                values.push(self.argument(is_bound)?);
            }
        }
        self.close(opening)?;
        let (least, most, takes) = match operation {
            Operation::Where => (3, 3, "a condition, its value if that holds, and its value if not"),
            Operation::Not => (1, 1, "one condition"),
            _ => (1 + usize::from(is_bound), usize::MAX, "two values or more"),
        };
        if let Some(at) = amid_digits.filter(|_| values.len() > if is_bound { 2 } else { most }) {
            return Err(self.refusal(at, &format!("this comma may be part of a number. {PLAIN_NUMBERS}")));
        }
        if !(least..=most).contains(&values.len()) {
            return Err(self.refusal(function.at, &format!("{} takes {takes}", function.text.to_lowercase())));
        }
        self.finite(function.at, applied(operation, values))
    }

    fn argument(&mut self, is_bound: bool) -> Result<Formula> {
        if !is_bound
            && [",", ")"].contains(&self.peek())
            && let Some(truth) = self.truth()?
        {
            return Ok(truth);
        }
        self.any_of()
    }
}

fn applied(function: Operation, mut values: Vec<Formula>) -> Result<Formula> {
    let first = values.remove(0);
    match function {
        Operation::Where => as_condition(first)?.choose(&values[0], &values[1]),
        Operation::Not => as_condition(first)?.negated(),
        Operation::And | Operation::Or => values
            .into_iter()
            .chain([f64::from(function == Operation::And).into()])
            .try_fold(as_condition(first)?, |all, next| all.join(function, &as_condition(next)?)),
        _ => values.iter().try_fold(first, |all, next| all.join(function, next)),
    }
}

/// As in spreadsheets, a column holds where it is not 0.
fn as_condition(value: Formula) -> Result<Formula> {
    let is_column = value.lone().is_some_and(|variable| variable.parts().is_none());
    if is_column { value.join(Operation::Unequal, &0.0.into()) } else { Ok(value) }
}

/// A percentage moves the exponent, so that 0.7% is just the float that 0.007 is.
fn number(text: &str, is_percent: bool) -> Option<f64> {
    if !is_percent {
        return text.parse().ok();
    }
    let (digits, power) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    format!("{digits}e{}", i64::from(power.parse::<i32>().ok()?) - 2).parse().ok()
}
