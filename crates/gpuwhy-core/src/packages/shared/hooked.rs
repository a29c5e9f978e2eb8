//! What the hooks of `gpuwhy fix` do before a framework's own code runs.

use crate::facts::{Build, Hook, HookKind, HookState, Install, LoadStep, Need, Open, Os, stem, suffix};
use crate::model::Site;
use crate::package_id::PackageId;
use crate::text::file_name;
use crate::vendors::nvidia::builds::catalogue;
use crate::vendors::nvidia::libraries::wheel;

/// The hook of this kind that acts when a framework is imported.
pub fn acting<'a>(site: &Site<'a>, kind: HookKind, name: PackageId) -> Option<&'a Hook> {
    site.python.hooks.iter().find(|hook| (hook.kind, hook.framework, hook.state) == (kind, Some(name), HookState::Acts))
}

/// Those of these libraries that a build knows by another number, as `libcudnn.so.8` where it asks for `libcudnn.so.9`.
pub fn for_other_cuda<'a>(os: Os, install: &Install, libraries: &'a [String]) -> Vec<&'a String> {
    let Build::Cuda { cuda: Some(cuda), cudnn } = &install.build else { return Vec::new() };
    let row = install.release().and_then(|release| catalogue::find(os, install.name, &release, cuda.major()));
    let sonames = row.map_or(&[][..], |row| &row.sonames);
    let wanted = |name: &str| {
        if let ("cudnn", Some(version)) = (wheel(name)?, cudnn.value()) {
            return Some(version.major());
        }
        if let Some(soname) = sonames.iter().find(|soname| stem(soname) == stem(name)) {
            return Some(suffix(soname)?.major());
        }
        let numbered_as_cuda = ["cudart", "cublas", "cublasLt", "nvrtc"].contains(&stem(name)) && cuda.major() >= 11;
        numbered_as_cuda.then_some(cuda.major())
    };
    let differs = |path: &&String| {
        let name = file_name(path);
        wanted(name).zip(suffix(name)).is_some_and(|(wanted, own)| wanted != own.major())
    };
    libraries.iter().filter(differs).collect()
}

/// The steps that come before the framework's load plan.
pub fn plan(site: &Site, install: &Install) -> Vec<LoadStep> {
    let present = |kind| acting(site, kind, install.name).map_or(Vec::new(), Hook::present);
    let folders = present(HookKind::DllFolders);
    let mut steps: Vec<LoadStep> = folders.iter().cloned().map(LoadStep::AddFolder).collect();
    if !folders.is_empty() {
        steps.push(LoadStep::PrependPath(folders));
    }
    steps.extend(present(HookKind::Libraries).into_iter().map(|path| Open::new(path, Need::Nothing).into()));
    // A one-line hook raises where a library does not load, even one that the framework has no use for.
    let one_line = site.python.preloads.get(install.name.module()).map_or(&[][..], Vec::as_slice);
    let unused = for_other_cuda(site.os, install, one_line);
    for path in one_line {
        let open = Open::new(path, Need::Import);
        steps.push(if unused.contains(&path) { LoadStep::Unused(open) } else { open.into() });
    }
    steps
}
