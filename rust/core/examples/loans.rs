//! Deciding loans whose losses differ, then drawing a training sample: `cargo run --example loans`.

use leastcost::resample::{Stream, systematic};
use leastcost::{Amount, Costs, Options, Policy, Posteriors};

fn main() -> leastcost::Result<()> {
    // The classes are repaid and defaulted. Refusing a good loan costs 20; approving a bad one, its principal.
    let actions = ["approve", "refuse"];
    let costs =
        Costs::new(&[0.0, 0.0, 20.0, 0.0], 2)?.with_amount("principal", false, &[0.0, 1.0, 0.0, 0.0])?;
    let policy = Policy::new(costs, Options::default())?;

    let (risks, principals) = ([0.1, 0.1, 0.01], [100.0, 1000.0, 1000.0]);
    let mut chosen = [0usize; 3];
    policy.argmin(Posteriors::single_column(&risks, 1)?, &[Amount::Each(&principals)], &mut chosen)?;
    for ((risk, principal), action) in risks.iter().zip(principals).zip(chosen) {
        println!("risk {risk}, principal {principal}: {}", actions[action]);
    }
    println!(
        "a sample in proportion to the principals: {:?}",
        systematic(&principals, 6, &Stream::new(42, 1))?
    );
    Ok(())
}
