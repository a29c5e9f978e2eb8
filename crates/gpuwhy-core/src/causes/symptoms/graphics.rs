//! The other ways to a GPU that programs take beside CUDA: Vulkan, DirectX, EGL, and the video engines.

use super::row::Advice::*;
use super::row::{Symptom, row};
use crate::packages::{programs, torch};
use crate::report::CauseId::*;

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[GpuHardwareFault, OutOfMemory, GpuCallFailed], "the GPU has stopped answering the program, as after a reset for work that took too long",
        &["887A000{5|6} The GPU", "The GPU device instance has been suspended", "vk::DeviceLostError", "ErrorDeviceLost", "VK_ERROR_DEVICE_LOST"])
        .vague()
        .settled_by(Say("Look for a timeout, a hang or a reset of the GPU at that time: in `sudo dmesg` on Linux, and in the Event Viewer's \
                         System log on Windows. A page fault there, or no entry, points to the program or its driver"))
        .fix(&[Say("Give the GPU less to do at once, with a smaller batch, tile or input (`-ub 128` for llama.cpp), or use one that drives no screen")])
        .or(&[Say("Install the newest driver and the program's newest release, and undo any overclocking"),
              Say("Allow the work more time, with `TdrDelay` in Windows' registry, or `amdgpu.lockup_timeout` for AMD's GPUs on Linux")]),
    row(&[DriverNotLoaded, ContainerNoGpu], "Vulkan finds no GPU",
        &["ggml_vulkan: No devices found", "ggml_vulkan:…= llvmpipe (", "^0. llvmpipe (", "[0 llvmpipe (", "Using Vulkan device: llvmpipe", "vk{EnumeratePhysicalDevices|CreateInstance} failed",
          "{enumeratePhysicalDevices|createInstance|createInstanceUnique}: ErrorInitializationFailed", "ErrorIncompatibleDriver"])
        .goes_on().vague().when(|log| log.any(&[programs::SAYS_CUDA, torch::HAS_GPU]).is_none())
        .fix(&[Say("Install the GPU's driver for Vulkan: `mesa-vulkan-drivers` for AMD and Intel, and NVIDIA's whole driver. Be in the \
                    group `render`. Give a container `--device /dev/dri`, or for NVIDIA `--gpus all -e NVIDIA_DRIVER_CAPABILITIES=all`")]),
    row(&[DriverTooOld], "the driver is older than the video encoder that FFmpeg was built for",
        &["Driver does not support the required nvenc API version"])
        .for_cuda(),
    row(&[DriverStuck, DriverLibraryMismatch, DevicePermission], "CUDA does not start for FFmpeg",
        &["cuInit(0) failed -> CUDA_ERROR_NOT_INITIALIZED"])
        .for_cuda().accounts_for(&[ForkAfterInit]),
    row(&[ContainerNoGpu, LibraryMissing], "the program does not find the driver's libraries for video",
        &["Cannot load {libnvidia-encode|libnvcuvid}.so.1", "{libnvidia-encode|libnvcuvid}.so.1: cannot open shared object"])
        .for_cuda().fix(&[Say("Start a container with `--gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility,video`. Elsewhere, \
                               install `libnvidia-encode` and `libnvidia-decode` in your driver's version")]),
    row(&[CpuOnlyBuild], "this FFmpeg is built without NVIDIA's encoders and decoders",
        &["Unknown {encoder|decoder} {h264|hevc|av1}_{nvenc|cuvid}"])
        .for_cuda().fix(&[Say("Use one that has them, such as conda-forge's, and see that it is the first on `PATH`")]),
    row(&[LibraryMissing, ContainerNoGpu, DevicePermission], "EGL, through which the program renders without a screen, finds no GPU",
        &["Cannot initialize a {EGL device|headless EGL} display", "eglInitialize() failed"])
        .vague()
        .settled_by(Say("See whether `ldconfig -p` lists `libEGL_nvidia` or `libEGL_mesa`, and `/usr/share/glvnd/egl_vendor.d` has a file for it"))
        .fix(&[Say("Install `libegl1`. For NVIDIA's GPUs, start a container with `-e NVIDIA_DRIVER_CAPABILITIES=all`, and elsewhere \
                    install `libnvidia-gl` in your driver's version")])
        .or(&[Say("Have MuJoCo render on the CPU, with `libosmesa6` and `MUJOCO_GL=osmesa`. The model stays on the GPU")]),
    row(&[LibraryMissing, LibraryVersionMismatch], "VA-API does not start, as where it has no driver for this GPU's video engine",
        &["Failed to initialise VAAPI connection"])
        .vague().warning()
        .settled_by(Run("See which driver it tries, in the same container", "vainfo --display drm --device /dev/dri/renderD128"))
        .fix(&[Say("Install `intel-media-va-driver-non-free` for Intel's GPUs, or `mesa-va-drivers` for AMD's, and unset any \
                    `LIBVA_DRIVER_NAME`. For NVIDIA's, choose NVENC and NVDEC (`-hwaccel cuda`) in place of VA-API")]),
    row(&[ContainerNoGpu, DevicePermission], "VA-API cannot open the GPU's device file",
        &["No VA display found for device"])
        .vague().warning()
        .settled_by(Run("See whether it is there, and whose it is, in the same container", "ls -l /dev/dri"))
        .fix(&[Say("Start the container with `--device /dev/dri`, and `--group-add` with the number of the host's group `render`")]),
];
