//! The words in a package's Python code that show whether it loads libraries by itself.

use std::cell::OnceCell;

use gpuwhy_core::packages::add_ons::files::Contents;
use gpuwhy_core::text::file_name;
use itertools::Itertools;

use crate::collect::inventory::files_under;
use crate::collect::{disk, record};

/// Code that loads libraries is near the top of a package.
const MOST_FILES: usize = 120;
const LOADERS: [&str; 8] =
    ["CDLL", "WinDLL", "cdll", "LoadLibrary", "load_library", "load_nvidia_dynamic_lib", "add_dll_directory", "dlopen"];

/// Each file is read when a search first comes to it.
pub struct Source(Vec<(String, OnceCell<String>)>);

impl Source {
    pub fn of(contents: &Contents) -> Self {
        let recorded = contents.distribution.iter().flat_map(record::entries);
        let mut files = recorded.map(|entry| format!("{}/{}", contents.site, entry.path)).collect_vec();
        if !files.iter().any(|path| contents.libraries.contains(path)) {
            let folders =
                contents.modules.iter().map(|module| format!("{}/{}", contents.site, module.replace('.', "/")));
            files = folders.flat_map(|folder| files_under(&folder)).collect();
        }
        files.retain(|path| path.ends_with(".py"));
        let is_likely =
            |path: &str| ["__init__", "load", "lib", "ext"].iter().any(|word| file_name(path).contains(word));
        files.sort_by_cached_key(|path| (path.matches('/').count() + usize::from(!is_likely(path)), !is_likely(path)));
        Self(files.into_iter().take(MOST_FILES).map(|path| (path, OnceCell::new())).collect())
    }

    pub fn mentions(&self, words: &[&str]) -> bool {
        let mut texts = self.0.iter().map(|(path, text)| text.get_or_init(|| disk::read(path).unwrap_or_default()));
        texts.any(|text| words.iter().any(|word| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some()))
    }

    pub fn loads_libraries(&self) -> bool {
        self.mentions(&LOADERS)
    }
}
