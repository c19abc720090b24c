//! The modules that a caller may see and use.

use std::collections::BTreeMap;

use sequence_core::__private::Names;
use sequence_core::Result;
use sequence_core::report::Query;

use crate::limits::COUNT;
use crate::problem::Problem;

/// One name, or a start of names that ends in `/`. Empty for every module.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope(pub(crate) String);

impl Scope {
    pub(crate) fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn holds(&self, name: &str) -> bool {
        self.is_all() || if self.0.ends_with('/') { name.starts_with(&self.0) } else { name == self.0 }
    }

    pub(crate) fn all_names(&self) -> Names {
        Names { prefix: self.0.clone(), is_whole: !self.is_all() && !self.0.ends_with('/'), ..Names::default() }
    }

    /// Its names that start with `prefix`; `None` if there can be none.
    pub(crate) fn names(&self, prefix: &str) -> Option<Names> {
        let narrower = if self.0.starts_with(prefix) { &self.0 } else { prefix };
        self.holds(narrower).then(|| Names { prefix: narrower.to_owned(), ..self.all_names() })
    }

    /// One page of a list, and the cursor of the next. `place` gives an item's name, and what tells it from others of
    /// that name.
    ///
    /// A store's own cursors and empty pages tell of other names. So each page reads all of the scope, and its cursor
    /// is the place of its last item.
    pub(crate) async fn page<T, Read: Future<Output = Result<(Vec<T>, Option<String>)>>>(
        &self,
        mut query: Query,
        read: impl Fn(Query) -> Read,
        place: impl Fn(&T) -> (&str, String),
    ) -> Result<(Vec<T>, Option<String>), Problem> {
        let outside = || Problem::forbidden(format!("that prefix is outside your token's scope, {:?}", self.0));
        let (names, limit, after) = (self.names(&query.prefix).ok_or_else(outside)?, query.limit, query.cursor.take());
        (query.prefix, query.limit) = (names.prefix.clone(), COUNT);
        let (mut page, mut has_more) = (BTreeMap::new(), false);
        loop {
            let (items, next) = read(query.clone()).await?;
            for item in items {
                let (name, rest) = place(&item);
                let place = Some(format!("{name} {rest}"));
                if names.holds(name) && place > after {
                    page.insert(place, item);
                }
                has_more |= page.len() > limit && page.pop_last().is_some();
            }
            query.cursor = next;
            if query.cursor.is_none() {
                let next = page.keys().next_back().filter(|_| has_more).cloned().flatten();
                return Ok((page.into_values().collect(), next));
            }
        }
    }
}
