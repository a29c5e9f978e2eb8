//! What goes wrong as an installer fetches or unpacks the wheels for a GPU, which are among the largest there are.

use super::row::Advice::*;
use super::row::{Symptom, row};
use crate::logs::Log;
use crate::packages::installers::{FETCHES_GPU_WHEEL, INSTALL_DONE};
use crate::report::CauseId::*;

fn is_fetching(log: &Log) -> bool {
    log.last_seen(FETCHES_GPU_WHEEL) > log.last_seen(INSTALL_DONE)
}

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[CauseUnseen], "a disk or a quota is full, in an install with wheels for the GPU, which can take several GB",
        &["Could not install packages due to an {OSError|EnvironmentError}: [Errno {28|122}]"])
        .vague().when(is_fetching)
        .fix(&[Say("pip downloads into the temporary folder, which is often small. Set `TMPDIR` to an existing folder on a disk \
                    with room, and run the command again with `--no-cache-dir`")])
        .or(&[Say("If the environment's own disk is the full one, make the environment on another")]),
    row(&[CauseUnseen], "uv's cache is full, in an install with wheels for the GPU, which can take several GB",
        &["Failed to {extract archive|write to the distribution cache}…{No space left on device|Disk quota exceeded}"])
        .vague().when(is_fetching)
        .fix(&[Say("Set `UV_CACHE_DIR` to a folder on a disk with room, best the environment's own, and run the command again")]),
    row(&[CauseUnseen], "pip is killed or is refused memory, as happens where an old pip keeps a large wheel in memory for its cache",
        &["Downloading {torch|nvidia|tensorflow|jax|cupy|onnxruntime}….whl ({v} {MB|GB})…Killed$", "cachecontrol/…MemoryError",
          "Connection broken: OSError(12,"])
        .vague().when(is_fetching)
        .fix(&[Say("Run the command again with `--no-cache-dir`")])
        .or(&[Say("Give the container or the job more memory. If `df /tmp` shows `tmpfs`, set `TMPDIR` to a folder on a disk")]),
    row(&[CauseUnseen], "a download has broken off, as those of the GPU's large wheels often do",
        &["pip._vendor.urllib3.exceptions.ReadTimeoutError", "Download failed after {v} attempts because not enough bytes"])
        .vague().when(is_fetching)
        .fix(&[Install("Upgrade pip, which from 25.1 on can resume a download", "--upgrade pip"),
               Say("Run the command again with `--timeout 300`, and if pip is now 25.1 or later, with `--resume-retries 20` too")]),
    row(&[CauseUnseen], "a download of uv's has broken off, as those of the GPU's large wheels often do",
        &["Try increasing UV_HTTP_TIMEOUT", "Failed to download…error reading a body from connection"])
        .vague().when(is_fetching)
        .fix(&[Set("Give uv more time", "UV_HTTP_TIMEOUT", "600"), Set("And more attempts", "UV_HTTP_RETRIES", "10"),
               Say("Run the command again")]),
    row(&[CauseUnseen], "a wheel has not the hash that is stated for it, as after a download that broke off",
        &["PACKAGES DO NOT MATCH THE HASHES FROM THE REQUIREMENTS FILE"])
        .vague().when(is_fetching)
        .fix(&[Install("Upgrade pip, which from 25.1 on notices such a download", "--upgrade pip"),
               Say("Run the command again with `--no-cache-dir`")])
        .or(&[Say("If it gets the same wrong hash again, the file is another one than was meant. Do not take the hash out: \
                   see which index it is from")]),
    row(&[CauseUnseen], "a file of the framework gets a longer path than Windows allows",
        &["/{tensorflow|torch|onnx|jaxlib}/…does not have Windows Long Path support"])
        .vague()
        .fix(&[Say("Make an environment with a short path, as with `python -m venv C:\\ml`, activate it, and install there")])
        .or(&[Say("Have an administrator turn on \"Enable Win32 long paths\", and install it again with `--force-reinstall`")]),
];
