//! The conda package that has installed a program.

use gpuwhy_core::facts::CondaPackage;
use gpuwhy_core::text::{file_name, parent};

use crate::collect::disk;

/// Only a package whose name starts as the program's does is read, since an environment has hundreds.
pub fn owner(program: &str) -> Option<CondaPackage> {
    let folders = std::iter::successors(Some(parent(program)), |folder| Some(parent(folder)));
    let prefix = folders.take(3).find(|folder| disk::is_folder(&format!("{folder}/conda-meta")))?;
    let word = file_name(program).split(['-', '_', '.']).next()?;
    let listed = format!("\"{}\"", program.strip_prefix(prefix)?.trim_start_matches('/'));
    let has_it = |record: &String| disk::read(record).is_some_and(|text| text.contains(&listed));
    let records = disk::children(&format!("{prefix}/conda-meta"));
    let record = records.into_iter().filter(|record| file_name(record).starts_with(word)).find(has_it)?;
    let mut parts = file_name(&record).trim_end_matches(".json").rsplitn(3, '-');
    let build = parts.next()?.into();
    Some(CondaPackage { prefix: prefix.into(), build, version: parts.next()?.into(), name: parts.next()?.into() })
}
