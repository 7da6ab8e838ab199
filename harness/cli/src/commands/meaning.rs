//! `insnfuzz coverage --meaning`.

use anyhow::Result;
use insnfuzz_harness::campaign::Campaign;
use insnfuzz_harness::session::Setup;
use insnfuzz_oracle::Stock;
use insnfuzz_oracle::simulator::Simulator;
use insnfuzz_semantics::reach::{self, Reached, Sort};
use serde_json::json;

use super::Finished;
use crate::console::{Console, Style};
use crate::options::Options;

pub fn run(setup: &Setup, campaign: &Campaign, options: &Options, console: &Console) -> Result<Finished> {
    console.progress("checking");
    let (patterns, machine) = reach::of_generated(setup, campaign, |workspace| {
        let stock =
            Stock { assembler: options.assembler.as_deref(), ..workspace.compiler()?.stock(&setup.flags) };
        Ok(Simulator::open(stock, options.simulator.as_deref())?)
    })?;
    console.end_progress();
    for Reached { pattern, source, sort, is_checked, is_refused } in &patterns {
        if console.json {
            console.line(json!({ "pattern": pattern, "source": source, "sort": sort.name(), "checked": is_checked, "refused": is_refused }))?;
        } else if *sort == Sort::Scalar && !is_checked {
            console.line(format_args!(
                "not checked: {pattern}  {source}{}",
                if *is_refused { format!("  ({machine} lacks it)") } else { String::new() }
            ))?;
        }
    }
    let counts = [Sort::Scalar, Sort::Vector, Sort::Opaque, Sort::Control].map(|sort| {
        let own = patterns.iter().filter(|pattern| pattern.sort == sort);
        (sort.name(), own.clone().filter(|pattern| pattern.is_checked).count(), own.count())
    });
    let as_json = || {
        let mut summary = json!({ "machine": machine, "seed": campaign.seed });
        counts.iter().for_each(|(sort, checked, enabled)| {
            summary[sort] = json!({ "checked": checked, "enabled": enabled })
        });
        summary
    };
    let share = |(sort, checked, enabled): (&str, usize, usize)| {
        format!("{sort} {checked} of {enabled} ({:.1}%)", 100.0 * checked as f64 / enabled.max(1) as f64)
    };
    console.result(as_json, || {
        console.paint(Style::Strong, format!("checked on {machine}: {}", counts.map(share).join(", ")))
    })?;
    Ok(Finished::Clean)
}
