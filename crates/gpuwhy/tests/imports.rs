//! Imports go one way: between a crate's layers always, and between its files but for small circles.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use itertools::Itertools;
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use proc_macro2::{TokenStream, TokenTree};
use syn::UseTree;
use syn::visit::{self, Visit};

const LARGEST_CIRCLE: usize = 3;
/// Each crate's top-level modules. One imports only from those after it, and none from `lib.rs`.
const LAYERS: &str = "commands cli job present apply collect";
const CORE_LAYERS: &str = "analysis registry causes packages vendors advice model logs python_source report snapshot facts privacy \
                           package_id text version pattern";

/// A path such as `crate::job::run`, in its segments.
type Segments = Vec<String>;
/// For each file's module, the modules of the files that it imports from.
type Imports = BTreeMap<Segments, BTreeSet<Segments>>;

/// What one file names.
#[derive(Default)]
struct Names {
    /// The module that is being read, which can be one inside the file.
    module: Segments,
    /// Each path as it is written, after the module that it is written in.
    paths: Vec<(Segments, Segments)>,
    /// What `use` has brought in under each name.
    aliases: BTreeMap<String, Segments>,
    test_modules: Vec<Segments>,
}

impl Names {
    fn add_use(&mut self, mut path: Segments, tree: &UseTree) {
        let (last, alias) = match tree {
            UseTree::Path(next) => return self.add_use([path, vec![next.ident.to_string()]].concat(), &next.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree)),
            UseTree::Glob(_) => return self.paths.push((self.module.clone(), path)),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        if last != "self" {
            path.push(last.to_string());
        }
        self.aliases.insert(alias.unwrap_or(path[path.len() - 1].clone()), path.clone());
        self.paths.push((self.module.clone(), path));
    }

    /// Adds a path in code, whose last segment is an item and never a module.
    fn add_item(&mut self, mut path: Segments) {
        if path.pop().is_some() && !path.is_empty() {
            self.paths.push((self.module.clone(), path));
        }
    }

    /// The whole path. One into another crate becomes that of a child which does not exist, and so names no file.
    fn absolute(&self, module: &Segments, path: &[String]) -> Segments {
        let start = self.aliases.get(&path[0]).map_or(&path[..1], Vec::as_slice);
        let mut whole = module.clone();
        for segment in start.iter().chain(&path[1..]) {
            match segment.as_str() {
                "crate" => whole.truncate(1),
                "super" => drop(whole.pop()),
                "self" => {}
                _ => whole.push(segment.clone()),
            }
        }
        whole
    }
}

impl Visit<'_> for Names {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let is_cfg_test = |list: &syn::MetaList| list.path.is_ident("cfg") && list.tokens.to_string() == "test";
        self.module.push(item.ident.to_string());
        if item.attrs.iter().any(|attribute| attribute.meta.require_list().is_ok_and(is_cfg_test)) {
            self.test_modules.push(self.module.clone());
        } else {
            visit::visit_item_mod(self, item);
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add_item(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// Finds the paths in the arguments of a macro or an attribute.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens.clone() {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(name) if colons == 2 => path.push(name.to_string()),
                TokenTree::Ident(name) => self.add_item(std::mem::replace(&mut path, vec![name.to_string()])),
                TokenTree::Group(group) => self.visit_token_stream(&group.stream()),
                _ => self.add_item(std::mem::take(&mut path)),
            }
            colons = 0;
        }
        self.add_item(path);
    }

    /// `pub(in crate::job)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn read_folder(folder: &Path, module: &Segments, files: &mut BTreeMap<Segments, Names>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        let child = [module.clone(), vec![name.clone()]].concat();
        if path.is_dir() {
            read_folder(&path, &child, files);
        } else if path.extension().is_some_and(|ending| ending == "rs") && child != ["crate", "main"] {
            let module = if name == "mod" || child == ["crate", "lib"] { module.clone() } else { child };
            let mut names = Names { module: module.clone(), ..Names::default() };
            names.visit_file(&syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
            files.insert(module, names);
        }
    }
}

fn imports(source: &Path) -> Imports {
    let mut files = BTreeMap::new();
    read_folder(source, &vec!["crate".into()], &mut files);
    let tests: Vec<Segments> = files.values().flat_map(|names| names.test_modules.clone()).collect();
    files.retain(|module, _| !tests.iter().any(|test| module.starts_with(test)));
    let file_of = |path: Segments| files.keys().rfind(|module| path.starts_with(module)).unwrap().clone();
    let imported = |names: &Names| names.paths.iter().map(|(at, path)| file_of(names.absolute(at, path))).collect();
    files.iter().map(|(module, names)| (module.clone(), imported(names))).collect()
}

fn edges(imports: &Imports) -> impl Iterator<Item = (&Segments, &Segments)> {
    imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)))
}

fn large_circles(imports: &Imports) -> Vec<String> {
    let circles = tarjan_scc(&DiGraphMap::<_, ()>::from_edges(edges(imports)));
    let large = circles.into_iter().filter(|circle| circle.len() > LARGEST_CIRCLE);
    large.map(|circle| format!("a circle: {}", circle.iter().map(|file| file.join("::")).sorted().join(", "))).collect()
}

fn layer_faults(imports: &Imports, layers: &str) -> Vec<String> {
    // `lib.rs` has no position, which sorts before every other.
    let position =
        |module: &Segments| layers.split(' ').position(|layer| module.get(1).is_some_and(|top| top == layer));
    let is_listed = |module: &Segments| module.len() == 1 || position(module).is_some();
    let unlisted = imports.keys().filter(|module| !is_listed(module)).map(|module| &module[1]).dedup();
    let upward = edges(imports).filter(|(from, to)| is_listed(to) && position(to) < position(from));
    let upward = upward.map(|(from, to)| format!("{} imports upward from {}", from.join("::"), to.join("::")));
    unlisted.map(|name| format!("{name} is not among the layers")).chain(upward).collect()
}

fn faults(source: &Path, layers: &str) -> Vec<String> {
    let imports = imports(source);
    [large_circles(&imports), layer_faults(&imports, layers)].concat()
}

fn assert_one_way(name: &str, layers: &str) {
    let faults = faults(&Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(name).join("src"), layers);
    assert!(faults.is_empty(), "in {name}:\n{}", faults.join("\n"));
}

#[test]
fn the_programs_imports_go_one_way() {
    assert_one_way("gpuwhy", LAYERS);
}

#[test]
fn the_cores_imports_go_one_way() {
    assert_one_way("gpuwhy-core", CORE_LAYERS);
}

#[test]
fn a_planted_circle_and_an_upward_import_are_found() {
    let source = tempfile::tempdir().unwrap();
    fs::create_dir(source.path().join("top")).unwrap();
    for (file, text) in [
        ("lib.rs", "mod low; mod stray; mod top; #[cfg(test)] mod testing;"),
        ("top/mod.rs", "mod a; mod b; mod c; pub use a::{self as first, A};"),
        ("top/a.rs", "use crate::low::*; fn a() { super::b::b() }"),
        ("top/b.rs", "fn b() { assert!(matches!(1, n if crate::top::c::c(n))) }"),
        ("top/c.rs", "use super::A;"),
        (
            "low.rs",
            "use crate::stray; mod inner { use super::super::Error; } #[cfg(test)] mod tests { use crate::top; }",
        ),
        ("stray.rs", ""),
        ("testing.rs", "use crate::top;"),
    ] {
        fs::write(source.path().join(file), text).unwrap();
    }
    let circle = "a circle: crate::top, crate::top::a, crate::top::b, crate::top::c";
    let (unlisted, from_root) = ("stray is not among the layers", "crate::low imports upward from crate");
    assert_eq!(faults(source.path(), "top low"), [circle, unlisted, from_root]);
    assert!(faults(source.path(), "low top stray").contains(&"crate::top::a imports upward from crate::low".into()));
}
