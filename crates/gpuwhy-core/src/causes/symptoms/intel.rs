//! What oneAPI and OpenVINO say.

use super::row::Advice::*;
use super::row::{Advice, Symptom, row};
use crate::report::CauseId::*;

const SETVARS: Advice = Say(
    "If oneAPI is installed, run `source /opt/intel/oneapi/setvars.sh` (`setvars.bat` on Windows) in the shell that starts the program",
);
const OWN_RELEASE: Advice = Say(
    "Otherwise install the oneAPI Base Toolkit in the release that the build is for: `libsycl.so.5` and `libmkl_sycl.so.2` are of 2022, `libsycl.so.6` of 2023, `.7` of 2024, and \
     `.8` of 2025. Or take the package's build for the release that you have",
);
const PLAIN_TORCH: Advice = Say(
    "In a new environment, run `gpuwhy fix --install torch`: that build needs neither oneAPI nor Intel's extension",
);

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[LibraryNotOnPath, LibraryMissing, LibraryVersionMismatch], "the program does not find the libraries of Intel's oneAPI",
        &["lib{sycl|mkl_|svml|imf|intlc|irng|ur_loader|pti_view|ccl|dnnl|iomp5}~: cannot open shared object",
          "{sycl|mkl_sycl|svml_dispmd|libmmd}~.dll was not found"])
        .fix(&[SETVARS, OWN_RELEASE]).or(&[PLAIN_TORCH]),
    row(&[LibraryMissing], "Intel's build of PyTorch does not find libuv, or oneAPI's DLLs",
        &["[WinError 126]…torch/lib/backend_with_compiler.dll", "intel_extension_for_pytorch/__init__.py…[WinError 126]"])
        .by("torch").fix(&[Run("Install libuv", "conda install -y -c conda-forge libuv"),
                          Install("Install oneAPI's DLLs, in the release that Intel's guide gives for your build", "dpcpp-cpp-rt==2024.2.1 mkl-dpcpp==2024.2.1")]).or(&[PLAIN_TORCH]),
    row(&[LibraryVersionMismatch], "the program is built for another release of oneAPI than the one that is loaded",
        &["undefined symbol: {_ZN4sycl|_ZNK4sycl|_ZN6oneapi}", "version LIBUR_LOADER_{v} not found", "undefined symbol: ur~~version LIBUR_LOADER_{v}"])
        .fix(&[Say("For PyTorch 2.6 or later, start it from a shell in which oneAPI's `setvars` has not been run. For an older build, \
                    install the release of oneAPI that its guide names, and run only that one's `setvars`")])
        .or(&[PLAIN_TORCH]),
    row(&[DriverNotLoaded], "Level Zero, through which programs reach Intel's GPUs, is not installed",
        &["libze_loader.so{|.1}: cannot open shared object"])
        .fix(&[Run("Install it with Intel's compute driver", "sudo apt install libze1 libze-intel-gpu1 intel-opencl-icd")]),
    row(&[BuildToolsMissing], "Triton for Intel's GPUs does not find Level Zero's headers",
        &["level_zero/ze_api.h{ file not found|: No such file}"])
        .fix(&[Run("On Linux, install them", "sudo apt install libze-dev")])
        .or(&[Say("On Windows, unpack the Level Zero SDK, and set `ZE_PATH` to its folder")]),
    row(&[LibraryShadowed, DriverTooOld], "Intel's driver does not start, as when conda's older C++ library is loaded before the system's",
        &["PI_ERROR_UNINITIALIZED", "UR_RESULT_ERROR_UNINITIALIZED"])
        .vague().fix(&[Run("In a conda environment, install a newer one", "conda install -y -c conda-forge libstdcxx-ng>=13")]),
    row(&[CompanionMismatch], "Intel's extension is for another PyTorch",
        &["Extension for PyTorch* needs to work with PyTorch", "libintel-ext-pt-{gpu|cpu}.so: undefined symbol: _Z{N|NK}{5torch|3c10|2at}"])
        .fix(&[Say("Install `torch` and `intel-extension-for-pytorch` with the same first two numbers, in one command, from the index \
                    that Intel's guide gives for that release")])
        .or(&[PLAIN_TORCH]),
    row(&[OpNoGpuKernel], "PyTorch has no code for this operation on Intel's GPU",
        &["is not currently implemented for the XPU device", "Could not run aten::…with arguments from the XPU backend"])
        .by("torch")
        .fix(&[Set("Have it run on the CPU; set this before Python starts", "PYTORCH_ENABLE_XPU_FALLBACK", "1")])
        .or(&[Say("Install the newest build for Intel's GPUs, or run that model on the CPU")]),
    row(&[OutOfMemory], "this Intel GPU takes no single block of 4 GB or more",
        &["can NOT allocate memory block with size larger than 4GB", "XPU out of memory. Tried to allocate {4|5|6|7|8|9}.~GiB…memory 0 bytes is allocated"])
        .accounts_for(&[OutOfMemory])
        .fix(&[Say("Split the tensor, or use a smaller input or attention slicing")])
        .or(&[Set("Lift the limit", "UR_L0_ENABLE_RELAXED_ALLOCATION_LIMITS", "1")]),
    row(&[LibraryVersionMismatch, LibraryShadowed], "Intel's compute driver has aborted, as when its parts are of different releases, or older than the kernel",
        &["Abort was called at {v} line in file"])
        .vague()
        .settled_by(Run("See whether the driver aborts without your program too", "clinfo"))
        .fix(&[Say("Install all the packages of the newest release of Intel's `compute-runtime`, with the `libigdgmm` and the compiler \
                    that it lists, and remove other copies, as in `/usr/local/lib`. In a container, do that in the image")]),
    row(&[GpuHardwareFault], "the kernel has reset an Intel GPU that hung, or has given the GPU up",
        &["[drm] GPU HANG: ecode", "context reset due to GPU hang", "Xe has declared device~as wedged"])
        .vague()
        .fix(&[Say("Install the newest kernel and `linux-firmware`, and give the GPU less to do at once: a smaller model, or fewer streams")]),
    row(&[LibraryNotOnPath, LibraryVersionMismatch], "ONNX Runtime's provider for OpenVINO does not find a DLL, mostly one of OpenVINO's",
        &["error 126…onnxruntime_providers_openvino.dll", "onnxruntime_providers_openvino.dll which depends on"])
        .by("onnxruntime").goes_on().accounts_for(&[LibraryMissing])
        .fix(&[Say("Before the first session, run `from onnxruntime.tools.add_openvino_win_libs import add_openvino_libs_to_path`, and \
                    call that function")])
        .or(&[Say("Install the release of `openvino` that the page of your `onnxruntime-openvino` names")]),
    row(&[GpuVendorMismatch], "OpenVINO's device `GPU` is only for Intel's graphics",
        &["would match provided configuration…invalid vendor type"])
        .accounts_for(&[OpenclNotRegistered]).fix(&[Say("Choose the device `CPU`, or run the model with ONNX Runtime's build for your card")]),
    row(&[OpenclNotRegistered, DevicePermission], "OpenVINO finds no Intel GPU",
        &["[GPU] Context was not initialized for 0 device", "no supported {|OCL }devices found or~error happened during devices query",
          "No GPU device found in OpenVINO", "OpenVINO Backend: device GPU is not available", "Device with GPU name is not registered", "{CLDNN ERROR].|failed to create engine:} clGetPlatformIDs"])
        .goes_on().accounts_for(&[OpenclNotRegistered])
        .fix(&[Run("Install Intel's OpenCL driver, in the image too if this is a container; on Windows, its newest graphics driver",
                   "sudo apt install intel-opencl-icd"),
               Say("Be in the group `render`, and give a container `--device /dev/dri`, or on Windows `--device /dev/dxg -v /usr/lib/wsl:/usr/lib/wsl`")])
        .or(&[Say("For graphics that are newer than the distribution, take that driver from Intel's `compute-runtime` releases, with a \
                   recent kernel. Those of Core's 6th to 10th generation take its `intel-opencl-icd-legacy1`, and older ones the \
                   device `CPU`. With several GPUs, name one: `GPU.0`")]),
];
