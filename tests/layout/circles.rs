//! Finds modules that import each other.
//!
//! A module is compared with its children, and the children with each other, each with all that is below it. A name
//! counts for the module that defines it, whichever re-export it came through. Re-exporting a name is not a use of
//! it. A method call has no path, so it is not seen.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use crate::source::{Crate, Segments, paths_in, segments};

/// A module's own code, or one of its children.
type Node = String;
/// With the first place that makes the import.
type Edges = BTreeMap<(Node, Node), String>;

const ITSELF: &str = "self";

/// Every import that is part of a circle.
pub fn find(source: &Crate) -> Vec<String> {
    let mut levels = BTreeMap::<Segments, Edges>::new();
    for (name, module) in &source.modules {
        let imports = module.imports.iter().filter(|import| !import.is_re_export);
        let mut paths = Paths(imports.map(|import| (import.path.clone(), import.span)).collect());
        module.items.iter().for_each(|item| paths.visit_item(item));
        for (path, span) in paths.0 {
            let Some(target) = source.definer(name, &path).filter(|target| target != name) else { continue };
            // On its own, the name of a child module is a variable.
            if path.len() == 1 && target.last() == path.last() {
                continue;
            }
            let depth = name.iter().zip(&target).take_while(|(a, b)| a == b).count();
            let [from, to] =
                [name, &target].map(|it| it.get(depth).map_or(ITSELF, String::as_str).to_owned());
            let edge = levels.entry(name[..depth].to_vec()).or_default().entry((from, to));
            edge.or_insert_with(|| format!("{} ({})", module.place(span), path.join("::")));
        }
    }
    let circular =
        levels.values().flat_map(|edges| edges.iter().filter(|((from, to), _)| leads(edges, to, from)));
    circular.map(|((from, to), place)| format!("{from} -> {to} at {place}")).collect()
}

fn leads(edges: &Edges, start: &Node, goal: &Node) -> bool {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(node) = pending.pop() {
        pending.extend(edges.keys().filter(|(from, to)| from == node && seen.insert(to)).map(|(_, to)| to));
    }
    seen.contains(goal)
}

struct Paths(Vec<(Segments, Span)>);

impl Visit<'_> for Paths {
    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push((segments(path), path.span()));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.0.extend(paths_in(call.tokens.clone()));
    }

    /// `pub(super)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

#[test]
fn a_circle_is_found_however_it_is_spelled() {
    for text in [
        "mod a { use crate::b::B; pub struct A; } mod b { use super::a::A; pub struct B; }",
        "pub use {a::A, b::B}; mod a { use crate::B; pub struct A; } mod b { use crate::A; pub struct B; }",
        "pub use {a::*, b::*}; mod a { use crate::B; pub struct A; } mod b { use crate::A; pub struct B; }",
        "mod a { pub fn f() { crate::b::g() } } mod b { pub fn g() { vec![crate::a::f()]; } }",
        "mod a { mod deep { use crate::b::B; } pub struct A; } mod b { use crate::a::A; pub struct B; }",
        "mod a { pub use b::B; struct A(B); mod b { use super::A; pub struct B; } }",
    ] {
        assert_eq!(find(&Crate::parse(text)).len(), 2, "{text}");
    }
}

#[test]
fn layers_re_exports_and_tests_make_no_circle() {
    for text in [
        "pub use {a::A, b::B}; mod a { use crate::B; pub struct A; } mod b { pub(super) struct B; }",
        "pub use a::A; struct Shared; mod a { use crate::Shared; pub struct A; }",
        "mod a { use crate::b::B; pub struct A; } mod b { pub struct B; #[cfg(test)] mod tests { use crate::a::A; } }",
    ] {
        assert_eq!(find(&Crate::parse(text)), [""; 0], "{text}");
    }
}
