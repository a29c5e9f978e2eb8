//! What ROCm and DirectML say.

use super::row::Advice::*;
use super::row::{Advice, Symptom, row};
use crate::logs::setting;
use crate::report::CauseId::*;
use crate::vendors::amd::{self, targets};

const ALL_OF_ROCM: Advice =
    Say("Install all of ROCm (AMD's package `rocm`, or `rocm-hip-sdk`), and put `/opt/rocm/bin` on `PATH`");

#[rustfmt::skip]
const FIND_LIBRARY: &[Advice] = &[
    Say("Look in `/opt/rocm/lib`. If that very file is there, have it found: `export LD_LIBRARY_PATH=/opt/rocm/lib:$LD_LIBRARY_PATH`"),
    Say("If it is there with another number, install the package's build for the release in \
         `/opt/rocm/.info/version`, which AMD has at https://repo.radeon.com/rocm/manylinux/, or its build for Vulkan"),
    Say("If it is not there, install all of ROCm (AMD's package `rocm`), in the release that the build is for: \
         `libamdhip64.so.6`, `librocblas.so.4` and `libhipblas.so.2` are of ROCm 6, and the next numbers of 7"),
];

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[ArchUnsupported], "this ROCm has no code for the GPU, an RX 400 or 500 or an older one",
        &["Cannot read…TensileLibrary…arch : gfx80{1|2|3}"])
        .accounts_for(&[ArchUnsupported])
        .fix(&[Say("Take the program's build or image for Vulkan, as with `-DGGML_VULKAN=ON` for llama.cpp, or use the CPU. No value of \
                    `HSA_OVERRIDE_GFX_VERSION` helps")]),
    row(&[LibraryMissing, LibraryVersionMismatch, LibraryNotOnPath], "TensorFlow does not find one of ROCm's libraries",
        &["{Couldn't open CUDA|Could not load dynamic} library lib{MIOpen|hip|roc|amdhip|rccl}"])
        .by("tensorflow").goes_on().accounts_for(&[LibraryMissing]).fix(FIND_LIBRARY),
    row(&[LibraryMissing, LibraryVersionMismatch, LibraryNotOnPath], "the program is built for a ROCm whose libraries are not found",
        &["lib{roc|hip|amdhip|amd_comgr|amd_smi|MIOpen|hsa-runtime|rccl|migraphx|hc_am}~: cannot open shared object"])
        .fix(FIND_LIBRARY)
        .or(&[Run("If the package is PyTorch, get its stable wheels, which bring their ROCm", "gpuwhy fix --install torch")]),
    row(&[LibraryMissing], "the program needs AMD's HIP SDK, in the release that the file's name has",
        &["{hiprtc|amdhip64|hipblas|rocblas|amd_comgr}~.dll was not found", "Could not find module…{hiprtc|amdhip64|hipblas|rocblas}~.dll",
          "zluda{/|…/cublas}~.dll{| (}or one of its dependencies"])
        .accounts_for(&[DriverNotLoaded, LibraryMissing])
        .fix(&[Say("Install that HIP SDK (`0507` is 5.7, `_6` is 6.x) and AMD's newest driver, put `%HIP_PATH%bin` on `PATH`, and open a \
                    new terminal")]),
    row(&[LibraryVersionMismatch, LibraryShadowed], "the program is built for another release of ROCm than the one that is loaded",
        &["undefined symbol: {hip|miopen|rocblas_|hsa_|rocm_|rsmi_|amdsmi_|amd_comgr_}", "version {hip_|ROCR_|MIOPEN_HIP_}{v} not found"])
        .fix(&[Say("Install the package's build for the release in `/opt/rocm/.info/version`, and a PyTorch for the same one if the \
                    program has both")])
        .or(&[Unset("Keep another ROCm from being found first", "LD_LIBRARY_PATH")]),
    row(&[DriverTooOld], "AMD's driver is older than the HIP that the program was built with",
        &["entry point hip~could not be located"])
        .fix(&[Say("Install AMD's newest Adrenalin driver")]),
    row(&[LibraryVersionMismatch], "the program's rocBLAS reads the files of another release of ROCm",
        &["rocBLAS error: Could not load /opt/rocm…TensileLibrary"])
        .accounts_for(&[ArchUnsupported])
        .fix(&[Say("Install the package's build for the system's ROCm, and unset `ROCBLAS_TENSILE_LIBPATH` and `LD_LIBRARY_PATH`")]),
    row(&[DevicePermission, ContainerNoGpu], "rocBLAS finds no GPU that this user may open",
        &["Could not initialize Tensile host: No devices found"])
        .accounts_for(&[ArchUnsupported]),
    row(&[DtypeUnsupported], "a kernel uses an instruction for bfloat16 that this GPU does not have",
        &["Cannot select: intrinsic %llvm.amdgcn.~bf16"])
        .fix(&[Say("Compute in float16, or install the program's newest release")]),
    row(&[OverrideWrong], "`HSA_OVERRIDE_GFX_VERSION` takes three numbers, and no name of a target",
        &["HSA_OVERRIDE_GFX_VERSION{=|:}gfx"])
        .goes_on().fix(&[Say("Write the supported target that is nearest to the GPU's: `10.3.0` for gfx103x, `11.0.2` for gfx1103, \
                              `11.0.0` for gfx1101")]),
    row(&[OverrideWrong, ArchUnsupported], "HIP cannot load the program's code for this GPU",
        &["addFatBinary…Assertion err == hipSuccess failed", "HIP error: shared object initialization failed"])
        .fix(&[Say("Unset `HSA_OVERRIDE_GFX_VERSION`, or give it the GPU's own generation: `9.0.0` for Vega, `10.3.0` for RX 6000, \
                    `11.0.0` for RX 7000")])
        .or(&[Say("Install a build that has the target which `gpuwhy devices` shows")]),
    row(&[ArchUnsupported], "TensorFlow has no code for a GPU as old as this one",
        &["The minimum required AMDGPU ISA is"])
        .by("tensorflow").goes_on().fix(&[Say("No build for ROCm supports it. Use a newer card, or the CPU")]),
    row(&[IntegratedGpuFirst], "the program has taken the processor's graphics in place of the card",
        &["Device: cuda:0 AMD Radeon{|(TM)} {Graphics|610M|680M|760M|780M}"])
        .by("torch").goes_on().accounts_for(&[ArchUnsupported])
        .when(|log| log.has(amd::CARD) && log.all(amd::OWN_TARGET).iter().any(|own| targets::is_integrated(&format!("gfx{}", own.value(0))))),
    row(&[IntegratedGpuFirst, ArchUnsupported, OutOfMemory], "the program fails while it also sees the processor's graphics",
        &["Device {0|1|2}: AMD Radeon{|(TM)} {Graphics|610M|680M|760M|780M|880M|890M}"])
        .when(|log| log.has(setting::CRASH) && log.has(amd::SECOND_DEVICE))
        .accounts_for(&[MemoryHeldByOthers, ArchUnsupported])
        .fix(&[Set("Show it only the card, by its number in that list", "HIP_VISIBLE_DEVICES", "0")]),
    row(&[IntegratedGpuFirst, ArchUnsupported], "the program has taken the processor's graphics, for which it has no code",
        &["TensileLibrary…arch : gfx{1036|1035|1037|90c}"])
        .when(|log| log.has(amd::SECOND_DEVICE) || log.all(amd::GPU).iter().any(|line| line.says(&["RX"])))
        .accounts_for(&[ArchUnsupported])
        .fix(&[Set("Show it only the card, which `gpuwhy devices` or `hipInfo` mostly lists as 1 then", "HIP_VISIBLE_DEVICES", "1")])
        .or(&[Say("Without a card, use the program's build for Vulkan, or on Linux `HSA_OVERRIDE_GFX_VERSION=10.3.0`")]),
    row(&[DevicesHidden], "two variables choose among the GPUs, and the second counts only those that the first has left",
        &["ROCR_VISIBLE_DEVICES={1|2|3|4|5|6|7}…HIP_VISIBLE_DEVICES={1|2|3|4|5|6|7}", "HIP_VISIBLE_DEVICES={1|2|3|4|5|6|7}…ROCR_VISIBLE_DEVICES={1|2|3|4|5|6|7}"])
        .when(|log| log.has(amd::HIP_FAILS)).accounts_for(&[DevicePermission]).fix(&[Unset("Keep only one of them", "HIP_VISIBLE_DEVICES")]),
    row(&[OpNoGpuKernel], "DirectML does not work under `torch.inference_mode`",
        &["Cannot set version_counter for inference tensor"])
        .by("torch").when(|log| log.all(amd::GPU).iter().any(|line| line.says(&["directml"])))
        .fix(&[Say("Write `torch.no_grad()` in its place, also in a library's decorator")]),
    row(&[DtypeUnsupported], "DirectML lacks a number type that the model uses",
        &["Invalid or unsupported data type {Complex|BFloat16|Double|Float8}"])
        .by("torch").fix(&[Say("For bfloat16 or fp8, choose float16 or float32. Run a model that needs complex numbers or float64 on the CPU")]),
    row(&[OutOfMemory], "DirectML has run out of memory, of which it gives little back",
        &["There is not enough GPU video memory available"])
        .fix(&[Say("Use a smaller image or batch, and the program's option for low memory, as `--medvram` or `--lowvram`. A build for \
                    ROCm or ZLUDA needs much less")]),
    row(&[PackageBroken], "Ollama's libraries for ROCm are not there",
        &["supported types:[])", "no suitable rocm found", "amdgpu detected, but no compatible rocm library found"])
        .by("ollama").goes_on().accounts_for(&[ArchUnsupported])
        .fix(&[Say("Install the newest Ollama with its installer or its script. Beside a plain archive, unpack the one whose name has \
                    `rocm` too. In Docker, use the tag `rocm`")]),
    row(&[CompilerMissing], "JAX does not find ROCm's linker",
        &["unable to find ld.lld in PATH"])
        .fix(&[Say("With ROCm's `rocm-llvm` installed, run `export LLVM_PATH=/opt/rocm/llvm PATH=/opt/rocm/llvm/bin:$PATH`")]),
    row(&[CompilerMissing], "the compiler does not find ROCm's device libraries",
        &["cannot find ROCm device library", "bitcode module not found at"])
        .fix(&[Say("With `rocm-device-libs` installed, run `export ROCM_PATH=/opt/rocm HIP_DEVICE_LIB_PATH=/opt/rocm/amdgcn/bitcode`")]),
    row(&[BuildToolsMissing, LibraryMissing], "the program compiles its GPU code, and does not find ROCm's headers or its compiler",
        &["fatal error: {rocrand|hiprand|rocblas|hipblas|hipsparse|rocprim|hipcub|hip}/~{file not found|No such file}",
          "can't find hipInfo/rocminfo commands", "hipcc: {|command }not found", "No such file or directory: {|/opt/rocm/bin/}hipcc$"])
        .goes_on().fix(&[ALL_OF_ROCM]),
    row(&[DriverNotLoaded], "amdgpu does not load into this kernel",
        &["amdgpu: Unknown symbol", "could not insert amdgpu"])
        .goes_on().accounts_for(&[DevicePermission])
        .fix(&[Say("Run `sudo apt install linux-headers-$(uname -r) linux-modules-extra-$(uname -r)`, reinstall `amdgpu-dkms`, and restart")]),
    row(&[PlatformUnsupported], "ROCm needs PCIe atomics for this card, and its slot or its virtual machine has none",
        &["PCI rejects atomics", "atomics not enabled, hostcall not supported"])
        .goes_on().fix(&[Say("Put the card into a slot that is wired to the processor, mostly the first. Otherwise use a program with Vulkan")]),
    row(&[LibraryVersionMismatch, PlatformUnsupported], "HIP refuses to start a kernel, as when the build is for an older ROCm or the slot has no PCIe atomics",
        &["HIP error: the operation cannot be performed in the present state"])
        .fix(&[Say("Install the package's build for your system's ROCm or a newer one. For PyTorch, that is the `rocm…` at the end \
                    of its index, which `gpuwhy fix torch` chooses")])
        .or(&[Say("Put the card into a slot that is wired to the processor, mostly the first")]),
    row(&[GpuHardwareFault, OverrideWrong], "amdgpu has reset a GPU that hung",
        &["ring {gfx|comp|sdma}~timeout", "MES failed to {respond to|response} msg", "MES might be in unrecoverable state"])
        .vague()
        .fix(&[Say("Install the newest kernel and `linux-firmware`, undo any overclocking, and use a build for the GPU's own target \
                    without `HSA_OVERRIDE_GFX_VERSION`")]),
    row(&[IntegratedGpuFirst, ArchUnsupported, DriverTooOld], "HIP has crashed, as when it has taken the processor's graphics",
        &["Faulting module name: amdhip64"])
        .fix(&[Say("Turn the processor's graphics off, or set `HIP_VISIBLE_DEVICES` to the card's number in `hipInfo`")]),
    row(&[ContainerNoGpu, DriverNotLoaded], "ROCm's tools find no GPU",
        &["WARNING: No AMD GPUs specified", "Driver not initialized (amdgpu not found in modules)"])
        .goes_on().vague(),
    row(&[GpuNotRequested, GpuVendorMismatch], "this fork of the web UI for AMD's GPUs has to be told which backend to use",
        &["stable-diffusion-webui-{amdgpu|directml}……Torch is not able to use GPU", "module torch has no attribute dml$",
          "stable-diffusion-webui-{amdgpu|directml}……Found no NVIDIA driver"])
        .by("torch").when(|log| !log.has(setting::LINUX))
        .fix(&[Say("Add `--use-directml` to `COMMANDLINE_ARGS` in `webui-user.bat` (or `--use-zluda`, with the HIP SDK), rename the \
                    folder `venv`, and start it again")]),
];
