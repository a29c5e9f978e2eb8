//! The two files of a hook: a module, cut from `template.py`, and the `.pth` file that imports it.
//!
//! Their text is ASCII without `%` or `!`, so that Python reads it in any locale and any shell can write it.

use crate::facts::{HookKind, hook_module};
use crate::report::HookRecipe;
use crate::text::{decode, file_name, is_inside, parent, relative};

const TEMPLATE: &str = include_str!("template.py");

/// A Python string.
fn literal(text: &str) -> String {
    let escape = |byte: &u8| match byte {
        b' '..=b'~' if !b"\"'\\%!".contains(byte) => char::from(*byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    let escaped: String = decode(text).iter().map(escape).collect();
    if text.is_ascii() { format!("\"{escaped}\"") } else { format!("getattr(os, \"fsdecode\", str)(b\"{escaped}\")") }
}

/// The template's lines from `# --- NAME` to the next such line. Those before the first have the empty name.
fn section(name: &str) -> String {
    let mut current = "";
    let mut text = String::new();
    for line in TEMPLATE.lines() {
        match line.strip_prefix("# --- ") {
            Some(next) => current = next,
            None if current == name => text += &format!("{line}\n"),
            None => {}
        }
    }
    text.trim().to_owned()
}

pub fn module(recipe: &HookRecipe, pth: &str, prefix: &str) -> String {
    const PATHS: &str = "A relative path starts from this folder.";
    let (class, purpose, values) = match recipe.kind {
        HookKind::Libraries => ("LoadLibraries", "loads the libraries in VALUES", PATHS),
        HookKind::DllFolders => ("AddDllFolders", "has the folders in VALUES searched for DLLs", PATHS),
        HookKind::Xla => ("SetXlaFlag", "names the CUDA toolkit in XLA_FLAGS, unless you have named one", PATHS),
        HookKind::KerasBackend => (
            "SetKerasBackend",
            "sets KERAS_BACKEND, unless you have chosen a backend",
            "The backend to use, and the missing one whose place it takes.",
        ),
    };
    let name = recipe.release.framework.module();
    let pin = |(package, version): (&String, &String)| {
        format!("    {}: {},\n", literal(&package.replace('-', "_")), literal(version))
    };
    let value = |value: &String| {
        let inside = is_inside(value, prefix);
        format!("    {},\n", literal(&if inside { relative(value, parent(pth)) } else { value.clone() }))
    };
    format!(
        "# Written by `gpuwhy fix`. At `import {name}` it {purpose}.\n\
         # It does nothing for another release than the one in RELEASE; `gpuwhy fix` then renews or removes it.\n\
         # To remove it yourself, delete this file and {} beside it.\n\
         {}\n\nMODULE = \"{name}\"\n\
         # The installed version of each package. An empty one must not be installed.\n\
         RELEASE = {{\n{}}}\n# {values}\nVALUES = [\n{}]\n\n\n{}\n\n\n{}\n\n\nsys.meta_path.insert(0, {class}())\n",
        file_name(pth),
        section(""),
        recipe.release.packages.iter().map(pin).collect::<String>(),
        recipe.values.iter().map(value).collect::<String>(),
        section("common"),
        section(class),
    )
}

pub fn pth(path: &str) -> String {
    let module = hook_module(path);
    let module = file_name(&module).trim_end_matches(".py");
    format!(
        "# Written by `gpuwhy fix`. {module}.py says what it does. To remove it, delete both files.\n\
         # These lines import that module, and leave no bytecode that could outlive it.\n\
         import sys; sys._gpuwhy = sys.dont_write_bytecode; sys.dont_write_bytecode = True\n\
         import sys; exec(\"try: import {module}\\nexcept Exception: pass\")\n\
         import sys; sys.dont_write_bytecode = sys._gpuwhy; del sys._gpuwhy\n"
    )
}
