//! Finds `json!` that builds a Kubernetes object or a Pod's spec, where a mistyped field would go unnoticed.
//!
//! A merge patch is allowed. It is told apart by its `metadata`, which names no object.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::spanned::Spanned;
use syn::visit::Visit;

use crate::source::{Crate, Module};

pub fn find(source: &Crate) -> Vec<String> {
    let in_module = |module| {
        let mut finder = Finder { module, found: Vec::new() };
        module.items.iter().for_each(|item| finder.visit_item(item));
        finder.found
    };
    source.modules.values().flat_map(in_module).collect()
}

struct Finder<'a> {
    module: &'a Module,
    found: Vec<String>,
}

impl Visit<'_> for Finder<'_> {
    /// Any macro, as `json!` may stand inside another.
    fn visit_macro(&mut self, call: &syn::Macro) {
        if holds_an_object(call.tokens.clone()) {
            self.found.push(self.module.place(call.path.span()));
        }
    }
}

fn holds_an_object(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| {
        let TokenTree::Group(group) = &token else { return false };
        fields(&token).is_some_and(|fields| is_an_object(&fields)) || holds_an_object(group.stream())
    })
}

fn is_an_object(all: &[(String, TokenTree)]) -> bool {
    let get = |name: &str| all.iter().find(|(key, _)| key == name).map(|(_, value)| value);
    let has_a_body = all.iter().any(|(key, _)| key != "metadata" && key != "status");
    let names_an_object = get("metadata").is_some_and(|metadata| match fields(metadata) {
        Some(metadata) => metadata.iter().any(|(key, _)| key == "name"),
        None => has_a_body,
    });
    names_an_object || get("apiVersion").is_some() || get("containers").is_some()
}

/// The quoted keys between a pair of braces, each with the first token of its value.
fn fields(token: &TokenTree) -> Option<Vec<(String, TokenTree)>> {
    let TokenTree::Group(group) = token else { return None };
    let tokens: Vec<_> = group.stream().into_iter().collect();
    let field = |window: &[TokenTree]| match window {
        [TokenTree::Literal(key), TokenTree::Punct(colon), value] if colon.as_char() == ':' => {
            Some((key.to_string().trim_matches('"').to_owned(), value.clone()))
        }
        _ => None,
    };
    (group.delimiter() == Delimiter::Brace).then(|| tokens.windows(3).filter_map(field).collect())
}

#[test]
fn an_object_is_found_and_a_merge_patch_is_not() {
    for (json, objects) in [
        (r#"{"apiVersion": "v1", "kind": "Service"}"#, 1),
        (r#"{"metadata": metadata, "spec": {"ports": []}}"#, 1),
        (r#"{"metadata": {"name": name}}"#, 1),
        (r#"{"spec": {"containers": [container]}}"#, 1),
        (r#"{"metadata": {"annotations": {key: null}}, "spec": {"replicas": 0}}"#, 0),
        (r#"{"metadata": metadata, "status": {"conditions": conditions}}"#, 0),
    ] {
        assert_eq!(find(&Crate::parse(&format!("fn f() {{ json!({json}) }}"))).len(), objects, "{json}");
    }
}
