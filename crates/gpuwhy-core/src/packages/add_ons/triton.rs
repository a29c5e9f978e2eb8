//! Triton compiles a small C module at its first use, and links that to the driver.
//! Source: `runtime/build.py` and `backends/nvidia/driver.py` in its wheel.

use super::row::Reading;
use crate::facts::{Behaviour, Build, Fact, FoundBy, Install, Lack, Need, Os};
use crate::model::Site;
use crate::package_id::PackageId;
use crate::packages::shared::llvm;
use crate::packages::shared::source::assigned;
use crate::text::parent;
use crate::vendors::nvidia::libraries::LIBCUDA;

pub const ID: PackageId = PackageId("triton");

const DRIVER_FOLDER: &str = "TRITON_LIBCUDA_PATH";

pub const VARIABLES: &[(&str, &str)] =
    &[("CC", "the C compiler that Triton runs"), (DRIVER_FOLDER, "the folder in which Triton finds the driver")];

fn compiler(site: &Site) -> Option<Lack> {
    let named = site.variables.get("CC");
    let is_there = match named {
        Some(program) => site.files.has_program(program),
        None => site.files.has_program("gcc") || site.files.has_program("clang"),
    };
    (!is_there).then(|| Lack::CCompiler { named: named.cloned() })
}

/// The headers are beside the standard library: `include/python3.12` for `lib/python3.12`.
fn headers(site: &Site) -> Option<Lack> {
    let library = site.python.path.iter().find(|entry| site.files.exists(&format!("{entry}/os.py")))?;
    let (base, name) = library.rsplit_once('/')?;
    let path = format!("{}/include/{name}/Python.h", parent(base));
    let has_tag = || site.files.exists(&format!("{}m/Python.h", parent(&path)));
    (!site.files.exists(&path) && !has_tag()).then_some(Lack::PythonHeaders { path })
}

pub fn read(site: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    let torch = site.folder("torch").and_then(|folder| site.read(folder, "version.py")).unwrap_or_default();
    // The builds for Windows bring their own compiler.
    if site.os == Os::Windows || ["hip", "xpu"].iter().any(|vendor| assigned(&torch, vendor).is_some()) {
        return false;
    }
    reading.set_build(Build::Cuda { cuda: None, cudnn: Fact::Absent });
    reading.groups.clear();
    reading.opens.push((LIBCUDA.into(), Need::Nothing));
    let install = &mut reading.install;
    if llvm::is_exported_by(site, &site.extension(&format!("{}/_C/libtriton", install.location))) {
        install.behaviours.insert(Behaviour::TakesSharedLlvm);
    }
    install.lacks(compiler(site).into_iter().chain(headers(site)));
    true
}

/// It asks `ldconfig -p` for the driver's folder, and then looks on `LD_LIBRARY_PATH`.
pub fn find_driver(site: &Site, install: &mut Install) {
    let Some(driver) = install.loading.library("cuda").filter(|_| !site.variables.contains_key(DRIVER_FOLDER)) else {
        return;
    };
    let folder = parent(&driver.file.path).to_owned();
    let source = site.read(&install.location, "backends/nvidia/driver.py").unwrap_or_default();
    let links_short_name = source.contains("libraries = ['cuda']") || !install.since(3, 0);
    let lack = if driver.found_by == FoundBy::System {
        Some(Lack::DriverInCache { folder })
    } else if links_short_name && site.existing(&folder, &["libcuda.so"]).is_none() {
        Some(Lack::DriverLink { folder })
    } else {
        None
    };
    install.lacks(lack);
}
