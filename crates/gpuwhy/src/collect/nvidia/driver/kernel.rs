//! Runs a tiny kernel of our own through the driver alone, which tells the driver's faults from a framework's.

use std::ffi::{OsStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use gpuwhy_core::analysis::trial::Attempt;
use libloading::Library;

use super::cuda::{self, Error, call};

const PTX: &str = concat!(include_str!("kernel.ptx"), "\0");
const THREADS: usize = 64;

pub fn attempt(device: c_int, right: Option<bool>, detail: String) -> Attempt {
    Attempt { device: format!("GPU:{device}"), what: "kernel".into(), right, detail }
}

pub fn run(libcuda: &OsStr, device: c_int) -> Attempt {
    let values = match cuda::open(libcuda).and_then(|library| launch(library, device)) {
        Ok(values) => values,
        Err(error) => return attempt(device, None, error.to_string()),
    };
    for (value, thread) in values.into_iter().zip(0..) {
        let expected = 3 * thread + 7;
        if value != expected {
            return attempt(device, Some(false), format!("thread {thread} wrote {value} in place of {expected}"));
        }
    }
    attempt(device, Some(true), String::new())
}

fn launch(library: &Library, index: c_int) -> Result<[u32; THREADS], Error> {
    macro_rules! must {
        ($name:literal, $($argument:expr => $type:ty),*) => {
            match call!(library, $name, $($argument => $type),*) {
                Some(0) => {}
                Some(code) => {
                    let name = cuda::error_name(library, code).unwrap_or_default();
                    return Err(Error::Failed { function: $name, code, name });
                }
                None => return Err(Error::NoFunction($name)),
            }
        };
    }
    type Handle = *mut c_void;
    let (mut device, mut context, mut module, mut function) = (0, null_mut(), null_mut(), null_mut());
    let (mut memory, mut values) = (0u64, [0u32; THREADS]);
    must!("cuInit", 0 => u32);
    must!("cuDeviceGet", &mut device => *mut c_int, index => c_int);
    must!("cuDevicePrimaryCtxRetain", &mut context => *mut Handle, device => c_int);
    must!("cuCtxSetCurrent", context => Handle);
    must!("cuModuleLoadData", &mut module => *mut Handle, PTX.as_ptr() => *const u8);
    must!("cuModuleGetFunction", &mut function => *mut Handle, module => Handle, c"fill".as_ptr() => *const c_char);
    must!("cuMemAlloc_v2", &mut memory => *mut u64, size_of_val(&values) => usize);
    // What an earlier run left there must not pass for a result.
    must!("cuMemsetD32_v2", memory => u64, 0 => u32, THREADS => usize);
    let mut arguments = [(&raw mut memory).cast::<c_void>()];
    must!(
        "cuLaunchKernel", function => Handle, 1 => u32, 1 => u32, 1 => u32, THREADS as u32 => u32, 1 => u32, 1 => u32,
        0 => u32, null_mut() => Handle, arguments.as_mut_ptr() => *mut Handle, null_mut() => *mut Handle
    );
    must!("cuCtxSynchronize",);
    must!("cuMemcpyDtoH_v2", values.as_mut_ptr() => *mut u32, memory => u64, size_of::<[u32; THREADS]>() => usize);
    Ok(values)
}
