//! The workspace's libraries and binaries, parsed into modules, and what a path in one of them refers to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, ItemUse, UseTree, Visibility};

/// A path's segments. As the name of a module, it starts below the crate's root.
pub type Segments = Vec<String>;

/// More re-exports than this in a row are taken for a loop of globs.
const LONGEST_CHAIN: usize = 12;

pub struct Crate {
    pub modules: BTreeMap<Segments, Module>,
}

#[derive(Default)]
pub struct Module {
    file: String,
    /// Without its child modules and its tests.
    pub items: Vec<Item>,
    pub imports: Vec<Import>,
    defines: BTreeSet<String>,
}

pub struct Import {
    pub path: Segments,
    /// `None` for a glob.
    pub name: Option<String>,
    pub is_re_export: bool,
    pub span: Span,
}

/// Those below a folder of the workspace that the test was started in.
pub fn crates(folder: &str) -> Vec<Crate> {
    let start = env::current_dir().unwrap();
    let workspace = start.ancestors().find(|folder| folder.join("Cargo.lock").exists()).unwrap();
    let load = |root: PathBuf| {
        let mut loaded = Crate { modules: BTreeMap::new() };
        loaded.add_file(Vec::new(), &root, workspace);
        loaded
    };
    roots(&workspace.join(folder)).into_iter().map(load).collect()
}

/// Each `lib.rs` and `main.rs` under a `src`.
fn roots(path: &Path) -> Vec<PathBuf> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !path.is_dir() {
        let is_in_src = path.ancestors().skip(1).take(3).any(|folder| folder.ends_with("src"));
        return Vec::from_iter((is_in_src && ["lib.rs", "main.rs"].contains(&&*name)).then(|| path.into()));
    }
    let entries = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
    let is_source = |path: &PathBuf| !path.ends_with("target") && !path.ends_with(".git");
    entries.filter(is_source).collect::<BTreeSet<_>>().iter().flat_map(|path| roots(path)).collect()
}

impl Crate {
    /// A crate whose modules are all inline.
    pub fn parse(text: &str) -> Self {
        let mut parsed = Self { modules: BTreeMap::new() };
        let nowhere = Path::new("");
        parsed.add(Vec::new(), syn::parse_file(text).unwrap().items, "lib.rs", nowhere, nowhere);
        parsed
    }

    fn add_file(&mut self, name: Segments, file: &Path, workspace: &Path) {
        let shown = file.strip_prefix(workspace).unwrap().display().to_string();
        let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{shown}: {error}"));
        let items = syn::parse_file(&text).unwrap_or_else(|error| panic!("{shown}: {error}")).items;
        let owns_its_folder = name.is_empty() || file.ends_with("mod.rs");
        let folder = if owns_its_folder { file.parent().unwrap().into() } else { file.with_extension("") };
        self.add(name, items, &shown, &folder, workspace);
    }

    fn add(&mut self, name: Segments, items: Vec<Item>, file: &str, folder: &Path, workspace: &Path) {
        let mut module = Module { file: file.to_owned(), ..Module::default() };
        for item in items {
            let (attributes, defined) = heading(&item);
            if attributes.iter().any(is_for_tests) {
                continue;
            }
            module.defines.extend(defined.map(ToString::to_string));
            let Item::Mod(child) = item else {
                module.visit_item(&item);
                module.items.push(item);
                continue;
            };
            let (name, folder) = (
                [name.clone(), vec![child.ident.to_string()]].concat(),
                folder.join(child.ident.to_string()),
            );
            match child.content {
                Some((_, items)) => self.add(name, items, file, &folder, workspace),
                None if folder.join("mod.rs").exists() => {
                    self.add_file(name, &folder.join("mod.rs"), workspace)
                }
                None => self.add_file(name, &folder.with_extension("rs"), workspace),
            }
        }
        self.modules.insert(name, module);
    }

    /// The module that defines what `path` means in the module `from`. `None` if it is not in this crate.
    pub fn definer(&self, from: &[String], path: &[String]) -> Option<Segments> {
        self.follow(from, path, LONGEST_CHAIN)
    }

    fn follow(&self, from: &[String], path: &[String], hops: usize) -> Option<Segments> {
        let Some((first, rest)) = path.split_first() else { return Some(from.to_vec()) };
        match first.as_str() {
            "crate" => return self.follow(&[], rest, hops),
            "self" => return self.follow(from, rest, hops),
            "super" => return self.follow(from.split_last()?.1, rest, hops),
            _ => {}
        }
        let (module, child) = (&self.modules[from], [from, &path[..1]].concat());
        let import = module.imports.iter().find(|import| import.name.as_ref() == Some(first));
        // A function may have the name of a module, as in `pub use listen::listen`.
        let is_item = import.is_some() || module.defines.contains(first);
        if self.modules.contains_key(&child) && !(rest.is_empty() && is_item) {
            // What a macro defines there has no item to show for it.
            return self.follow(&child, rest, hops).or(Some(child));
        }
        if module.defines.contains(first) {
            return Some(from.to_vec());
        }
        let hops = hops.checked_sub(1)?;
        if let Some(import) = import {
            return self.follow(from, &[&import.path, rest].concat(), hops);
        }
        let globs = module.imports.iter().filter(|import| import.name.is_none() && import.path[0] != *first);
        let mut modules = globs.filter_map(|glob| {
            self.follow(from, &glob.path, hops.min(1)).filter(|module| module.as_slice() != from)
        });
        modules.find_map(|module| self.follow(&module, path, hops / 2))
    }
}

impl Module {
    /// `file:line`.
    pub fn place(&self, span: Span) -> String {
        format!("{}:{}", self.file, span.start().line)
    }

    fn import(&mut self, mut path: Segments, tree: &UseTree, item: &ItemUse) {
        let (last, name) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree, item);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(path.clone(), tree, item));
            }
            UseTree::Name(name) => (Some(&name.ident), None),
            UseTree::Rename(rename) => (Some(&rename.ident), Some(rename.rename.to_string())),
            UseTree::Glob(_) => (None, None),
        };
        path.extend(last.filter(|last| *last != "self").map(ToString::to_string));
        let name = name.or(last.and(path.last().cloned()));
        let is_re_export = !matches!(item.vis, Visibility::Inherited);
        self.imports.push(Import { path, name, is_re_export, span: item.use_token.span });
    }
}

/// Collects imports, those inside functions too.
impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.import(Vec::new(), &item.tree, item);
        visit::visit_item_use(self, item);
    }
}

/// An item's attributes, and the name that it defines.
fn heading(item: &Item) -> (&[Attribute], Option<&syn::Ident>) {
    match item {
        Item::Const(it) => (&it.attrs, Some(&it.ident)),
        Item::Enum(it) => (&it.attrs, Some(&it.ident)),
        Item::Fn(it) => (&it.attrs, Some(&it.sig.ident)),
        Item::Macro(it) => (&it.attrs, it.ident.as_ref()),
        Item::Static(it) => (&it.attrs, Some(&it.ident)),
        Item::Struct(it) => (&it.attrs, Some(&it.ident)),
        Item::Trait(it) => (&it.attrs, Some(&it.ident)),
        Item::Type(it) => (&it.attrs, Some(&it.ident)),
        Item::Impl(it) => (&it.attrs, None),
        Item::Mod(it) => (&it.attrs, None),
        Item::Use(it) => (&it.attrs, None),
        _ => (&[], None),
    }
}

fn is_for_tests(attribute: &Attribute) -> bool {
    let condition = attribute.meta.require_list().map(|list| list.tokens.to_string());
    attribute.path().is_ident("test")
        || (attribute.path().is_ident("cfg") && condition.is_ok_and(|it| it == "test"))
}

pub fn segments(path: &syn::Path) -> Segments {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

/// The paths of several segments among a macro's tokens, at any depth.
pub fn paths_in(tokens: TokenStream) -> Vec<(Segments, Span)> {
    let (mut paths, mut colons) = (Vec::<(Segments, Span)>::new(), 0);
    let mut is_after_a_name = false;
    for token in tokens {
        match &token {
            TokenTree::Punct(punct) if punct.as_char() == ':' => {
                colons += 1;
                continue;
            }
            TokenTree::Ident(name) if is_after_a_name && colons == 2 => {
                paths.last_mut().unwrap().0.push(name.to_string());
            }
            TokenTree::Ident(name) => paths.push((vec![name.to_string()], name.span())),
            TokenTree::Group(group) => paths.extend(paths_in(group.stream())),
            TokenTree::Punct(_) | TokenTree::Literal(_) => {}
        }
        (is_after_a_name, colons) = (matches!(token, TokenTree::Ident(_)), 0);
    }
    paths.retain(|(path, _)| path.len() > 1);
    paths
}
