//! There must be one way to cut a serial into its pieces.
//!
//! Pieces before the prefix are read from the left, pieces after it from the right, and the prefix
//! is what remains. Pieces that have a character in common, such as a date and a hex number, are
//! of one *class*, and neighbours of one class make a *run*. A number of varying width takes what
//! the others in its run leave. So those must have one width each, and a prefix may add no
//! character to that run.

use super::piece::{Piece, around_prefix};

/// The characters of a class. No character is in two.
#[derive(Debug)]
pub(super) struct Class(Vec<char>);

impl Class {
    #[inline]
    pub(super) fn has(&self, c: char) -> bool {
        self.0.contains(&c)
    }

    #[inline]
    fn has_all(&self, text: &str) -> bool {
        text.chars().all(|c| self.has(c))
    }

    /// Whether `piece` is a number or a name of this class.
    pub(super) fn holds(&self, piece: &Piece) -> bool {
        piece.characters().is_some_and(|characters| self.has_all(&characters))
    }

    /// The leading `pieces` that print this class and nothing else.
    fn run<'a>(&self, pieces: impl Iterator<Item = &'a Piece>, module: ModuleName) -> impl Iterator<Item = &'a Piece> {
        pieces.take_while(move |piece| match piece {
            Piece::Text(text) => self.has_all(text),
            Piece::Module => module == ModuleName::WithinClass,
            _ => self.holds(piece),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum ModuleName {
    WithinClass,
    EndsTheRun,
}

/// One side of the prefix, where it touches a run of varying width.
#[derive(Debug)]
struct Edge {
    class: usize,
    /// Whether `{module}` stands between, so that a name with another character ends the run.
    is_through_module: bool,
}

#[derive(Debug)]
pub(super) struct Bounds {
    classes: Vec<Class>,
    start: Option<Edge>,
    end: Option<Edge>,
}

impl Bounds {
    /// Refuses two varying widths in one run, whatever the module is called.
    pub(super) fn of(pieces: &[Piece]) -> Result<Bounds, String> {
        let mut bounds = Bounds { classes: classes(pieces), start: None, end: None };
        for (at, number) in pieces.iter().enumerate().filter(|(_, piece)| piece.varies()) {
            if let Some(other) = bounds.run_around(pieces, at).find(|piece| piece.has_several_widths()) {
                return Err(format!(
                    "the {} and the {} both vary in width, so 1 and 23 would read like 12 and 3; \
                     put a separator between them, or fix one width (%d, not %-d; {{seq:N}} with overflow = fail)",
                    number.noun(),
                    other.noun()
                ));
            }
        }
        if let Some((before, after)) = around_prefix(pieces) {
            (bounds.start, bounds.end) = (bounds.edge(before.iter().rev()), bounds.edge(after.iter()));
        }
        Ok(bounds)
    }

    /// Whether `pieces` can be cut in one way, whatever the prefix and the module.
    pub(super) fn allows_any_text(pieces: &[Piece]) -> bool {
        Bounds::of(pieces).is_ok_and(|bounds| bounds.allows_any_prefix() && !bounds.module_joins_varying_run(pieces))
    }

    /// The class of a number or a name.
    pub(super) fn class_of(&self, piece: &Piece) -> Option<&Class> {
        self.classes.iter().find(|class| class.holds(piece))
    }

    /// The other pieces that can be in the run of `pieces[at]`.
    fn run_around<'a>(&self, pieces: &'a [Piece], at: usize) -> impl Iterator<Item = &'a Piece> {
        self.class_of(&pieces[at]).into_iter().flat_map(move |class| {
            let after = class.run(pieces[at + 1..].iter(), ModuleName::WithinClass);
            after.chain(class.run(pieces[..at].iter().rev(), ModuleName::WithinClass))
        })
    }

    /// `outward` are the pieces on one side of the prefix, nearest first.
    fn edge<'a>(&self, outward: impl Iterator<Item = &'a Piece> + Clone) -> Option<Edge> {
        let varies = |class: &Class, module| class.run(outward.clone(), module).any(Piece::varies);
        let class = self.classes.iter().position(|class| varies(class, ModuleName::WithinClass))?;
        Some(Edge { class, is_through_module: !varies(&self.classes[class], ModuleName::EndsTheRun) })
    }

    /// The class that a prefix of `module` may not have at `edge`.
    #[inline]
    fn barred(&self, edge: &Option<Edge>, module: &str) -> Option<&Class> {
        let edge = edge.as_ref()?;
        Some(&self.classes[edge.class]).filter(|class| !edge.is_through_module || class.has_all(module))
    }

    #[inline]
    pub(super) fn allows_any_prefix(&self) -> bool {
        self.start.is_none() && self.end.is_none()
    }

    pub(super) fn prefix_follows_varying_run(&self, module: &str) -> bool {
        self.barred(&self.start, module).is_some()
    }

    /// Whether one module's name can end where another's number begins.
    pub(super) fn module_joins_varying_run(&self, pieces: &[Piece]) -> bool {
        (0..pieces.len()).any(|at| pieces[at].varies() && self.run_around(pieces, at).any(Piece::is_module))
    }

    /// An error completes "the prefix … ".
    #[inline]
    pub(super) fn check_prefix(&self, module: &str, prefix: &str) -> Result<(), String> {
        let (start, end) = (self.barred(&self.start, module), self.barred(&self.end, module));
        let joining = |class: Option<&Class>, c: Option<char>| c.filter(|c| class.is_some_and(|class| class.has(*c)));
        let named = |c: char| if c.is_ascii_digit() { "a digit".to_owned() } else { format!("{c:?}, a digit here") };
        if let Some(first) = joining(start, prefix.chars().next()) {
            return Err(format!("starts with {}, and follows digits of varying width", named(first)));
        }
        if let Some(last) = joining(end, prefix.chars().next_back()) {
            return Err(format!("ends in {}, and is followed by digits of varying width", named(last)));
        }
        if prefix.is_empty() && start.is_some() && end.is_some() {
            return Err("is empty, and is all that parts two numbers of varying width".to_owned());
        }
        Ok(())
    }
}

fn classes(pieces: &[Piece]) -> Vec<Class> {
    let mut classes: Vec<Class> = Vec::new();
    for characters in pieces.iter().filter_map(Piece::characters) {
        let overlapping = classes.extract_if(.., |class| characters.chars().any(|c| class.has(c)));
        let mut merged: Vec<char> = overlapping.flat_map(|class| class.0).chain(characters.chars()).collect();
        merged.sort_unstable();
        merged.dedup();
        classes.push(Class(merged));
    }
    classes
}
