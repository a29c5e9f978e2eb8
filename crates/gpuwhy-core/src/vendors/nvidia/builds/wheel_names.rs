//! The distributions that hold NVIDIA's libraries.

use crate::facts::Distribution;
use crate::model::Case;
use crate::vendors::nvidia::libraries::{SEPARATE_WHEELS, is_wheel_of};

/// NVIDIA's name for a wheel. From CUDA 13 on, most lose their suffix.
pub fn name(wheel: &str, cuda_major: u32) -> String {
    let suffixed = cuda_major < 13 || SEPARATE_WHEELS.contains(&wheel);
    if suffixed { format!("nvidia-{wheel}-cu{cuda_major}") } else { format!("nvidia-{wheel}") }
}

/// The installed wheel that ships a library, for the framework's CUDA.
pub fn installed<'a>(case: &Case<'a>, library: &str) -> Option<&'a Distribution> {
    let major = case.install?.cuda()?.major();
    let for_this_cuda = |name: &str| {
        name.rsplit_once("-cu1").map_or(major >= 13, |(_, digit)| format!("1{digit}") == major.to_string())
    };
    case.facts.distributions.iter().find(|package| is_wheel_of(&package.name, library) && for_this_cuda(&package.name))
}
