//! Finds the arms that would take a new kind without a word from the compiler.

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{ExprMatch, ItemImpl, Pat, Type};

use crate::source::{Crate, Module, Segments, segments};

/// The enums that gain a variant with a new kind of object or of group, by how their paths end.
const KINDS: [&str; 7] =
    ["Kind", "ParentKind", "Resource", "GroupType", "ProxyGroupType", "OwningController", "object::Value"];

pub fn find(source: &Crate) -> Vec<String> {
    let in_module = |module| {
        let mut finder = Finder { module, self_type: Vec::new(), found: Vec::new() };
        module.items.iter().for_each(|item| finder.visit_item(item));
        finder.found
    };
    source.modules.values().flat_map(in_module).collect()
}

struct Finder<'a> {
    module: &'a Module,
    self_type: Segments,
    found: Vec<String>,
}

impl Finder<'_> {
    fn is_variant_of_a_kind(&self, path: &[String]) -> bool {
        let imports = || self.module.imports.iter();
        let enums = match path {
            [first, _] if first == "Self" => vec![self.self_type.clone()],
            [first, rest @ .., _] => match imports().find(|import| import.name.as_ref() == Some(first)) {
                Some(import) => vec![[&import.path, rest].concat()],
                None => vec![path[..path.len() - 1].to_vec()],
            },
            [name]
                if name.starts_with(char::is_uppercase)
                    && !["Some", "None", "Ok", "Err"].contains(&&**name) =>
            {
                imports().filter(|import| import.name.is_none()).map(|glob| glob.path.clone()).collect()
            }
            _ => Vec::new(),
        };
        let ends_with =
            |path: &Segments, end| format!("::{}", path.join("::")).ends_with(&format!("::{end}"));
        enums.iter().any(|path| KINDS.iter().any(|kind| ends_with(path, kind)))
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_item_impl(&mut self, item: &ItemImpl) {
        if let Type::Path(self_type) = &*item.self_ty {
            self.self_type = segments(&self_type.path);
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_expr_match(&mut self, expression: &ExprMatch) {
        let mut named = Named::default();
        expression.arms.iter().for_each(|arm| named.visit_pat(&arm.pat));
        if named.0.iter().any(|path| self.is_variant_of_a_kind(path)) {
            let arms = expression.arms.iter().filter(|arm| arm.guard.is_none() && takes_anything(&arm.pat));
            self.found.extend(arms.map(|arm| self.module.place(arm.pat.span())));
        }
        visit::visit_expr_match(self, expression);
    }
}

/// What patterns name.
#[derive(Default)]
struct Named(Vec<Segments>);

impl Visit<'_> for Named {
    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(segments(path));
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.0.push(vec![pattern.ident.to_string()]);
        visit::visit_pat_ident(self, pattern);
    }
}

fn takes_anything(pattern: &Pat) -> bool {
    match pattern {
        Pat::Wild(_) | Pat::Rest(_) => true,
        Pat::Ident(name) => name.subpat.is_none() && !name.ident.to_string().starts_with(char::is_uppercase),
        Pat::Or(choices) => choices.cases.iter().any(takes_anything),
        Pat::Paren(inner) => takes_anything(&inner.pat),
        Pat::Reference(inner) => takes_anything(&inner.pat),
        Pat::Tuple(parts) => parts.elems.iter().all(takes_anything),
        Pat::TupleStruct(some) => some.path.is_ident("Some") && some.elems.iter().all(takes_anything),
        _ => false,
    }
}

#[cfg(test)]
fn count(imports: &str, arms: &str) -> usize {
    find(&Crate::parse(&format!("{imports} impl Resource {{ fn f() {{ match it {{ {arms} }} }} }}"))).len()
}

#[test]
fn a_catch_all_is_found_however_it_is_spelled() {
    for (imports, arms) in [
        ("", "Kind::Pod => 1, _ => 2"),
        ("", "Self::Pod => 1, other => 2"),
        ("", "(_, ParentKind::Service) => 1, (_, _) => 2"),
        ("use proto::object::Value as Message;", "Some(Message::Pod(_)) => 1, Some(_) | None => 2"),
        ("use Kind::*;", "Pod => 1, _ => 2"),
    ] {
        assert_eq!(count(imports, arms), 1, "{arms}");
    }
}

#[test]
fn other_enums_and_guarded_arms_are_left_alone() {
    assert_eq!(count("use serde_json::Value;", "Value::Null => 1, _ => 2"), 0);
    assert_eq!(count("", "ErrorKind::Outage => 1, _ => 2"), 0);
    assert_eq!(count("", "_ if is_odd => 0, Some(Kind::Pod) => 1, None => 2"), 0);
}
