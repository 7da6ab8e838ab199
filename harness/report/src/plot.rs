//! Coverage over time, as inline SVG.

use std::collections::BTreeMap;

use insnfuzz_harness::campaign::Run;
use maud::{Markup, html};

use crate::text::{self, legal, percent};
use crate::{covered, label};

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 220.0;
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const SECONDS_PER_DAY: u64 = 86_400;

/// Points of time and percentage.
struct Curve {
    label: String,
    points: Vec<(f64, f64)>,
}

/// A curve for each run, over its own time.
pub fn within_runs(runs: &[Run]) -> Markup {
    let curve = |run: &Run| {
        let enabled = run.coverage.enabled();
        let samples = run.history.iter().map(|sample| (sample.seconds, percent(sample.covered, enabled)));
        (enabled > 0)
            .then(|| Curve { label: label(run), points: [(0.0, 0.0)].into_iter().chain(samples).collect() })
    };
    plot(
        "Enabled patterns covered, as each run went on",
        runs.iter().filter_map(curve).collect(),
        4,
        text::duration,
    )
}

/// A point for each day's runs together; nothing if all are of one day.
pub fn by_day<'a>(runs: impl Iterator<Item = &'a Run>) -> Markup {
    let mut days = BTreeMap::<u64, Vec<&Run>>::new();
    runs.for_each(|run| days.entry(run.started / SECONDS_PER_DAY).or_default().push(run));
    let (Some(&first), Some(&last)) = (days.keys().next(), days.keys().nth_back(0)) else { return html! {} };
    let mut curves = BTreeMap::<String, Vec<_>>::new();
    for (day, runs) in days.into_iter().filter(|_| first < last) {
        for group in covered(runs) {
            let share = percent(group.coverage.covered(), group.coverage.enabled());
            curves.entry(group.label).or_default().push(((day - first) as f64, share));
        }
    }
    let curves = curves.into_iter().map(|(label, points)| Curve { label, points }).collect();
    let date =
        |day: f64| text::time((first + day.round() as u64).saturating_mul(SECONDS_PER_DAY))[..10].into();
    plot("Enabled patterns covered, by day", curves, (last - first).min(4), date)
}

fn plot(caption: &str, curves: Vec<Curve>, ticks: u64, name_tick: impl Fn(f64) -> String) -> Markup {
    let end = curves.iter().flat_map(|curve| &curve.points).fold(0.1, |end, point| point.0.max(end));
    let x = |time: f64| (time / end * WIDTH).round();
    let y = |share: f64| (HEIGHT - share / 100.0 * HEIGHT).round();
    let mut labels: Vec<&str> = curves.iter().map(|curve| curve.label.as_str()).collect();
    labels.sort_unstable();
    labels.dedup();
    let colour = |label: &str| COLOURS[labels.binary_search(&label).unwrap_or(0) % COLOURS.len()];
    let path = |curve: &Curve| -> String {
        curve.points.iter().map(|&(time, share)| format!("{},{} ", x(time), y(share))).collect()
    };
    html! {
        @if !curves.is_empty() {
            figure {
                figcaption { (caption) }
                svg viewBox={ "-50 -12 " (WIDTH + 95.0) " " (HEIGHT + 40.0) } role="img" aria-label=(caption) {
                    @for share in [0.0, 25.0, 50.0, 75.0, 100.0] {
                        line x1="0" x2=(WIDTH) y1=(y(share)) y2=(y(share)) {}
                        text x="-8" y=(y(share) + 4.0) text-anchor="end" { (share) "%" }
                    }
                    @for time in (0..=ticks).map(|tick| end * tick as f64 / ticks as f64) {
                        text x=(x(time)) y=(HEIGHT + 20.0) text-anchor="middle" { (name_tick(time)) }
                    }
                    @for curve in &curves {
                        polyline points=(path(curve)) stroke=(colour(&curve.label)) { title { (legal(&curve.label)) } }
                        @if let Some(&(time, share)) = curve.points.last() {
                            circle cx=(x(time)) cy=(y(share)) r="3" fill=(colour(&curve.label)) {}
                        }
                    }
                }
                p.legend {
                    @for label in &labels { span { b style={ "color:" (colour(label)) } { "● " } (legal(label)) } }
                }
            }
        }
    }
}
