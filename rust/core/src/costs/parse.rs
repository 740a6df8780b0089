//! Reading a formula's text.

use std::collections::HashMap;
use std::str::FromStr;

use super::formula::{Formula, MAX_DEPTH, MAX_LENGTH, Operation, Variable};
use super::print::{continues_name, is_new_letter, is_reserved, quoted, starts_name};
use crate::{Error, Result};

/// A step prints as up to four levels of brackets and signs.
const DEEPEST: usize = 4 * (MAX_DEPTH + 1);
/// The tokens in a step at its longest, with a sign, a factor and brackets.
const LONGEST_TERM: usize = MAX_LENGTH + 8;
const ALLOWED: &str =
    "A formula has numbers, names, + - * /, brackets, min, max and signed; other names go in backticks";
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
        let formula = parser.sum()?;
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
        '+' | '-' | '*' | '/' | '(' | ')' | ',' => Some((Kind::Sign, 1)),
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
        if self.token.kind == Kind::End || ["*", "/", ")", ","].contains(&self.token.text) {
            return Err(self.misplaced());
        }
        let token = self.advance()?;
        self.depth += 1;
        let value = match (token.kind, token.text) {
            (Kind::Number, text) => self.finite(token.at, Ok(text.parse().unwrap_or(f64::NAN).into())),
            (Kind::Name, _) if self.token.text == "(" => self.call(token),
            (Kind::Name, _) => self.column(token, false, token.at),
            (_, "(") => self.sum().and_then(|value| self.close(token).map(|()| value)),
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
        let Some(operation) = Operation::of(function.text) else {
            return Err(
                self.refusal(function.at, &format!("{} is no function. {ALLOWED}", quoted(function.text)))
            );
        };
        let (mut value, mut count, mut amid_digits) = (self.sum()?, 1, None);
        while self.token.text == "," {
            let comma = self.advance()?.at;
            if let [b'0'..=b'9', _, b'0'..=b'9', ..] = self.text.as_bytes()[comma - 1..] {
                amid_digits.get_or_insert(comma);
            }
            if self.token.text != ")" {
                let (at, next) = (self.token.at, self.sum()?);
                (value, count) = (self.finite(at, value.join(operation, &next))?, count + 1);
            }
        }
        self.close(opening)?;
        match (count, amid_digits) {
            (1, _) => {
                Err(self.refusal(function.at, &format!("{} takes two values or more", operation.sign())))
            }
            (3.., Some(at)) => {
                Err(self.refusal(at, &format!("this comma may be part of a number. {PLAIN_NUMBERS}")))
            }
            _ => Ok(value),
        }
    }
}
