//! bitsandbytes has a library for each of several CUDAs, and loads the one for PyTorch's.
//! Source: `get_cuda_bnb_library_path` in its `cextension.py`.

use super::row::{Group, Reading};
use crate::facts::{Build, Fact, Install, Lack, Need};
use crate::model::Site;
use crate::text::file_name;
use crate::vendors::nvidia::libraries::name_on;

pub const OVERRIDE: &str = "BNB_CUDA_VERSION";

/// `number` is as in the file's name: 124 for CUDA 12.4.
fn file(site: &Site, folder: &str, number: &str) -> String {
    format!("{folder}/lib{}", name_on(site.os, &format!("libbitsandbytes_cuda{number}.so")).trim_start_matches("lib"))
}

fn numbers(site: &Site, folder: &str) -> Vec<u32> {
    let number = |name: String| name.strip_prefix("libbitsandbytes_cuda")?.split_once('.')?.0.parse().ok();
    site.files.list(folder).into_iter().filter_map(number).collect()
}

/// That of PyTorch's CUDA, or else the nearest lower one, or else the nearest higher one, within the major version.
fn nearest(present: &[u32], wanted: u32) -> Option<u32> {
    let same_major = present.iter().copied().filter(|number| number / 10 == wanted / 10);
    same_major.clone().filter(|number| *number <= wanted).max().or(same_major.min())
}

pub fn choose_file(site: &Site, torch: Option<&Install>, reading: &mut Reading) -> bool {
    let folder = reading.install.location.clone();
    reading.groups.clear();
    // With any other PyTorch it loads its library for the CPU.
    let Some(cuda) = torch.and_then(Install::cuda) else { return true };
    let (present, wanted) = (numbers(site, &folder), cuda.major().saturating_mul(10).saturating_add(cuda.pair().1));
    if present.is_empty() {
        reading.set_build(Build::Cpu);
        return true;
    }
    let source = site.read(&folder, "cextension.py").unwrap_or_default();
    let takes_nearest = source.contains("_find_cuda_libs");
    let own_choice = nearest(&present, wanted).filter(|number| takes_nearest || *number == wanted);
    // Old releases fail as they are imported, and later ones at their first native call.
    let need = if reading.install.since(0, 43) { Need::Work } else { Need::Import };
    // Until they took the nearest file, releases passed over an empty value.
    let named = site.variables.get(OVERRIDE).filter(|value| takes_nearest || !value.is_empty());
    let lack = match (named, own_choice) {
        (Some(value), _) => {
            let path = file(site, &folder, value);
            let fits = value.parse::<u32>().is_ok_and(|number| number / 10 == wanted / 10);
            let exists = site.files.exists(&path);
            let lack = Lack::Override { variable: OVERRIDE.into(), file: file_name(&path).into(), exists };
            reading.groups.extend(exists.then(|| Group::by_rule(vec![path], need)));
            (!exists || !fits).then_some(lack)
        }
        (None, Some(number)) => {
            reading.groups.push(Group::by_rule(vec![file(site, &folder, &number.to_string())], need));
            None
        }
        (None, None) => {
            let present = present.iter().map(|number| format!("{}.{}", number / 10, number % 10)).collect();
            Some(Lack::FileForCuda { wanted: cuda.short(), present })
        }
    };
    if reading.groups.is_empty() {
        reading.set_build(Build::Cuda { cuda: None, cudnn: Fact::Absent });
    }
    reading.install.lacks(lack);
    true
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn the_nearest_file_is_of_the_same_major_version() {
        let present = [118, 124, 126, 130];
        assert_eq!(
            [126, 129, 121, 117, 140].map(|cuda| nearest(&present, cuda)),
            [Some(126), Some(126), Some(124), Some(118), None]
        );
    }
}
