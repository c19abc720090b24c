//! What needs a person, each with what to do.

use maud::{Markup, html};
use sequence_core::__private::{Standing, Tally};
use sequence_core::store::Kind;
use sequence_core::{Date, Timestamp};

use super::query::module_link;
use super::text::{grouped, quoted, with_code};
use crate::app::Surveyed;
use crate::limits::MOST_TROUBLES;
use crate::problem::Problem;
use crate::scope::Scope;

#[derive(Default)]
pub(super) struct Attention {
    /// How many things in the caller's scope need a person.
    pub(super) count: usize,
    items: Vec<Markup>,
    /// Whether draws are refused already.
    is_urgent: bool,
    /// Why there may be more.
    doubt: Option<String>,
    surveyed_at: Option<Timestamp>,
}

impl Attention {
    pub(super) fn of(is_fenced: bool, surveyed: &Result<Option<Surveyed>, Problem>, scope: &Scope) -> Self {
        let mut this = Self { count: is_fenced.into(), is_urgent: is_fenced, ..Self::default() };
        this.items.extend(is_fenced.then(fence));
        match surveyed {
            Err(problem) => this.doubt = Some(format!("The counters can't be read: {}.", problem.detail)),
            Ok(None) => this.doubt = Some("The store is still being read.".to_owned()),
            Ok(Some((at, survey))) => {
                this.surveyed_at = Some(*at);
                this.doubt = (!survey.is_whole()).then(|| "This store can't list its counters.".to_owned());
                this.add(&survey.blocked, scope, |_| 0, |_, standing| blocked(standing));
                this.is_urgent = this.count > 0;
                let fullest_first =
                    |standing: &Standing| (standing.may_widen, (standing.used.unwrap_or(0.0) * -1e6) as i64);
                this.add(&survey.near_limit, scope, fullest_first, |_, standing| near_limit(standing));
                this.add(&survey.near_last_date, scope, |date| *date, |name, date| near_last_date(name, *date));
            }
        }
        this
    }

    fn add<T, Rank: Ord>(
        &mut self,
        tally: &Tally<T>,
        scope: &Scope,
        rank: impl Fn(&T) -> Rank,
        item: impl Fn(&str, &T) -> Markup,
    ) {
        let mut own = Vec::from_iter(tally.kept.iter().filter(|(key, _)| scope.holds(key.name())));
        own.sort_by_key(|(_, found)| rank(found));
        let count = if scope.is_all() { tally.count } else { own.len() };
        if !scope.is_all() && tally.count > tally.kept.len() {
            self.doubt = Some("This list may not be complete. Search for a module to see its state.".to_owned());
        }
        self.count += count;
        self.items.extend(own.iter().take(MOST_TROUBLES).map(|(key, found)| item(key.name(), found)));
        if count > MOST_TROUBLES {
            let more = grouped((count - MOST_TROUBLES) as i64);
            self.items.push(html! { li.more { p.note { "And " (more) " more like these. " code { "sequence status" } " lists every counter." } } });
        }
    }

    pub(super) fn tile(&self) -> Markup {
        let (level, verdict) = match self.count {
            0 if self.doubt.is_some() => ("warning", "Not known".to_owned()),
            0 => ("ok", "Nothing".to_owned()),
            count => {
                (if self.is_urgent { "danger" } else { "warning" }, format!("{} to look at", grouped(count as i64)))
            }
        };
        html! {
            section #trouble .tile .(level) {
                h2 { "Needs a person" }
                strong { (verdict) }
                @if let Some(at) = self.surveyed_at {
                    p { "The store was read " (Timestamp::now().duration_since(at).as_secs().max(0)) " s ago." }
                }
                @if let Some(doubt) = &self.doubt { p { (with_code(doubt)) } }
            }
        }
    }

    pub(super) fn section(&self) -> Markup {
        html! {
            section #attention data-live hidden[self.items.is_empty()] {
                h2 { "What to do" }
                ul { @for item in &self.items { (item) } }
            }
        }
    }
}

fn item(level: &str, badge: &str, what: Markup, advice: Markup) -> Markup {
    html! { li { span.badge .(level) { (badge) } div { p { (what) } p.note { (advice) } } } }
}

fn fence() -> Markup {
    let advice = with_code(
        "Run `sequence resume --margin N --dry-run`, and then the same without `--dry-run`. N must be more than any \
         counter can have gone up since the backup, or numbers will repeat. If nothing was lost, N is 0.",
    );
    item("danger", "Fenced", html! { "The store has been fenced, as after a restore." }, advice)
}

/// Such as "acme in 2026-12".
fn title(Standing { counter, .. }: &Standing) -> Markup {
    html! { b { (module_link(&counter.name)) } @if !counter.period.is_empty() { " in " span.period { (counter.period) } } }
}

pub(super) fn blocked(standing: &Standing) -> Markup {
    let counter = &standing.counter;
    let mut command = "sequence raise".to_owned();
    command.extend((counter.kind != Kind::Serial).then(|| format!(" --kind {}", counter.kind)));
    command.extend(standing.when.is_ne().then(|| format!(" --date {}", standing.first_day)));
    command.extend(counter.name.starts_with('-').then_some(" --"));
    let what = html! { (title(standing)) " gives no numbers: the store has lost data. It had reached at least " (grouped(counter.last)) "." };
    let advice = html! {
        "Look up the highest number in your own data. Then run this, with that number if it is higher: "
        code.command { (command) " " (quoted(&counter.name)) " " (counter.last.max(0)) }
    };
    item("danger", "Blocked", what, advice)
}

pub(super) fn near_limit(standing: &Standing) -> Markup {
    let (title, percent) = (title(standing), (standing.used.unwrap_or_default() * 100.0 + 1e-9).floor());
    match standing.counter.left.filter(|_| !standing.may_widen) {
        Some(left) => {
            let what = html! { (title) " has used " (percent) "% of its numbers, and has " (grouped(left)) " left." };
            let advice = with_code("Set a higher `max` or a wider `{seq}`, with `sequence define` or in the settings.");
            if left == 0 {
                item("danger", "Used up", what, advice)
            } else {
                item("warning", "Near its end", what, advice)
            }
        }
        None => {
            let what = html! { (title) " has used " (percent) "% of its width. Beyond that, its serials are longer." };
            let advice = with_code("Widen `{seq}` in its format, with `sequence define` or in the settings.");
            item("warning", "Near its end", what, advice)
        }
    }
}

fn near_last_date(name: &str, date: Date) -> Markup {
    let what = html! { b { (module_link(name)) } " gives no numbers after " span.period { (date) } "." };
    item(
        "warning",
        "Last date",
        what,
        with_code("Set a later `valid_until`, with `sequence define` or in the settings."),
    )
}
