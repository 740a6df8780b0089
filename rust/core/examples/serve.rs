//! Deciding with a policy that Python wrote: `cargo run --example serve`.
//!
//! Given the path of another policy file, it decides each line of its input instead. A line is JSON such as
//! `[[0.9, 0.1], [50]]`: the posteriors by column, and the amounts in the order of their names.

use leastcost::{Amount, Policy};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Some(path) = std::env::args().nth(1) else {
        let policy = Policy::from_json(include_str!("loans.json"))?;
        for (risk, principal) in [(0.01, 500.0), (0.1, 5000.0), (0.9, 5000.0)] {
            let row = [("default", risk), ("repaid", 1.0 - risk)];
            let action = policy.decide_by_label(&row, &[("principal", principal)])?;
            println!("risk {risk}, principal {principal}: {action}");
        }
        return Ok(());
    };
    let policy = Policy::from_json(&std::fs::read_to_string(path)?)?;
    for line in std::io::stdin().lines() {
        let (row, amounts): (Vec<f64>, Vec<f64>) = serde_json::from_str(&line?)?;
        let position = policy.decide_one(&row, &Vec::from_iter(amounts.into_iter().map(Amount::All)))?;
        println!("{position} {}", policy.actions()[position]);
    }
    Ok(())
}
