//! LLVM, of which TensorFlow and Triton each have their own copy.

use crate::model::Site;

/// `llvm::cl::Option::addArgument`, through which each part of LLVM registers its options as it is loaded.
const REGISTER_OPTION: &str = "_ZN4llvm2cl6Option11addArgumentEv";

/// Whether a library's copy of LLVM can take the place of another's, or be replaced by it.
pub fn is_exported_by(site: &Site, library: &str) -> bool {
    site.files.exports(library, REGISTER_OPTION)
}
