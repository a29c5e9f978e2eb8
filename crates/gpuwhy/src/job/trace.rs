//! Having the driver load the library of `--trace` into a job.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::error::Error;

const TRACE_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/trace.so"));

pub fn check_possible() -> Result<(), Error> {
    Ok(())
}

/// The error says why the job will not be traced.
pub fn inject(folder: &Path, job: &mut Command, window: Duration) -> Result<(), String> {
    if std::env::var_os("CUDA_INJECTION64_PATH").is_some_and(|path| !path.is_empty()) {
        return Err("`CUDA_INJECTION64_PATH` is already set, by another tool".into());
    }
    let library = folder.join("libgpuwhy_trace.so");
    if rustix::fs::statvfs(folder).is_ok_and(|found| found.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC)) {
        return Err("no library can be loaded from the temporary folder; point `TMPDIR` at another".into());
    }
    fs_err::write(&library, TRACE_LIBRARY).map_err(|error| error.to_string())?;
    job.env("CUDA_INJECTION64_PATH", library).env("GPUWHY_TRACE_FOLDER", folder);
    job.env("GPUWHY_TRACE_SECONDS", window.as_secs_f64().to_string());
    Ok(())
}
