//! Drivers, containers and schedulers.

use super::row::Advice::*;
use super::row::{Symptom, row};
use crate::logs::setting;
use crate::report::CauseId::*;
use crate::vendors::nvidia::messages::{JETSON, SMI_WORKS};

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[DriverNotLoaded], "this GPU works only with NVIDIA's open kernel modules",
        &["requires use of the NVIDIA open kernel modules"])
        .goes_on().for_cuda().accounts_for(&[GpuHardwareFault])
        .fix(&[Run("Install them; on Debian and from NVIDIA's repository the package is `nvidia-open`", "sudo apt install nvidia-driver-580-open"),
               Run("Restart", "sudo reboot")]),
    row(&[DriverNotLoaded], "NVIDIA's open kernel modules do not support a GPU before Turing",
        &["nvidia.ko because it does not include the required GPU"])
        .goes_on().for_cuda()
        .fix(&[Run("Install the last proprietary branch for it, whose name has no `-open`", "sudo apt install nvidia-driver-580"),
               Run("Restart", "sudo reboot")]),
    row(&[DriverNotLoaded], "the installed driver has dropped this GPU",
        &["Legacy drivers.…will ignore this GPU"])
        .goes_on().for_cuda()
        .fix(&[Say("Remove it, install the legacy branch that the message names, and restart")]),
    row(&[DriverNotLoaded], "the firmware has given the GPU no address space",
        &["PCI I/O region assigned to your NVIDIA device is invalid"])
        .goes_on().for_cuda()
        .fix(&[Say("In the firmware's settings, turn on \"Above 4G Decoding\" and turn off CSM")])
        .or(&[Say("Add `pci=realloc` to the kernel's command line, and restart")]),
    row(&[DriverNotLoaded], "another driver, mostly nouveau, has taken the GPU",
        &["probe routine was not called…nouveau"])
        .goes_on().for_cuda()
        .fix(&[Say("Write `blacklist nouveau` into `/etc/modprobe.d/blacklist-nouveau.conf`. If `lspci -k` names `vfio-pci`, take the \
                    card out of that one's `ids=` instead"),
               Run("Rebuild the initial RAM disk", "sudo update-initramfs -u"), Run("Restart", "sudo reboot")]),
    row(&[DriverNotLoaded, NoGpu], "Windows has no `nvidia-smi`, which comes with NVIDIA's driver",
        &["nvidia-smi{|.exe} is not recognized as"])
        .goes_on().when(|log| !log.has(SMI_WORKS)).accounts_for(&[DriverNotLoaded])
        .fix(&[Say("If Device Manager shows an NVIDIA card, install its driver from https://www.nvidia.com/drivers, and open a new terminal")]),
    row(&[DevicePermission], "Windows does not let WSL use the GPU",
        &["GPU access blocked by the operating system"])
        .goes_on().when(|log| log.has(setting::WSL))
        .fix(&[Run("In Windows, which has to be 10 21H2 or later, update WSL", "wsl --update"), Run("Restart it", "wsl --shutdown"),
               Say("Open all of WSL's terminals as administrator, or none")]),
    row(&[LibraryNotOnPath, ContainerNoGpu, DriverNotLoaded], "the program does not find the driver's library, which WSL has in a folder of its own",
        &["libcuda.so lib not found"])
        .goes_on().when(|log| log.has(setting::WSL))
        .fix(&[Say("Have it look there: `export LD_LIBRARY_PATH=/usr/lib/wsl/lib:$LD_LIBRARY_PATH`")]),
    row(&[DriverStuck], "CUDA cannot reserve its address space as it starts, before the program has taken any memory",
        &["cudaGetDeviceCount()…Error 2: out of memory"])
        .goes_on().for_cuda().accounts_for(&[MemoryHeldByOthers, OutOfMemory])
        .fix(&[Say("In WSL, run `wsl --update` and `wsl --shutdown` in Windows. On Linux, lift the limit that `ulimit -v` shows")])
        .or(&[Set("With several GPUs, show it one", "CUDA_VISIBLE_DEVICES", "0")]),
    row(&[GpuHardwareFault], "the system has reset the GPU, as it does when one piece of work keeps it from the screen for seconds",
        &["the launch timed out and was terminated", "CUDA_ERROR_LAUNCH_TIMEOUT", "cudaErrorLaunchTimeout",
          "kIOGPUCommandBufferCallbackErrorImpactingInteractivity"])
        .codes(&[702]).vague()
        .fix(&[Say("Use a smaller batch or input, or a GPU that drives no screen")])
        .or(&[Say("Install the newest driver, and undo any overclocking. On Windows, raise `TdrDelay` in the registry")]),
    row(&[PlatformUnsupported], "the program asks NVML for a figure that this GPU does not give, as the memory of a DGX Spark or a Jetson",
        &["NVMLError_NotSupported"])
        .vague().when_crashed()
        .fix(&[Say("Upgrade the package that makes the call. In your own code, catch that error; `torch.cuda.mem_get_info()` gives the memory")]),
    row(&[DriverNotLoaded, ContainerNoGpu], "PyTorch asks NVML about the GPU, and NVIDIA's driver is not loaded",
        &["cuda driver can't be loaded, is cuda enabled"])
        .by("torch").for_cuda(),
    row(&[PlatformUnsupported], "the container's image is for x86-64, and this machine is an Arm",
        &["platform (linux/amd64) does not match the detected host platform (linux/arm64…exec format error"])
        .fix(&[Say("Take the image's variant for `arm64`, and on a Jetson that for its JetPack, or build it on this machine")]),
    row(&[GpuXid, BadIndexInKernel, GpuHardwareFault], "the driver has reported an error on the GPU",
        &["NVRM: Xid (PCI:"])
        .family()
        .fix(&[Say("If it comes with one program on any GPU, the fault is in that program's kernels, which `compute-sanitizer` finds. If it \
                    stays with one GPU, also after a restart, avoid that card, and send its maker what `nvidia-bug-report.sh` writes")]),
    row(&[GpuNotAllocated], "no node of the cluster has a free GPU to give to this pod",
        &["Insufficient nvidia.com/gpu"])
        .goes_on()
        .fix(&[Run("See under Allocatable whether the nodes offer `nvidia.com/gpu`, and under Allocated whether it is taken", "kubectl describe nodes"),
               Say("If none offers it, install NVIDIA's device plugin or GPU Operator, and make NVIDIA's runtime the node's \
                    default (`sudo nvidia-ctk runtime configure --runtime=containerd --set-as-default`, then restart containerd). If all are taken, end a pod that holds one")]),
    row(&[GpuNotAllocated], "the pod does not tolerate the taint of the nodes that have GPUs",
        &["untolerated taint~nvidia.com/gpu"])
        .goes_on().fix(&[Say("Give it the toleration `{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}`")]),
    row(&[GpuNotAllocated], "this partition has no GPU of the kind that the job asks for",
        &["Invalid generic resource (gres) specification"])
        .fix(&[Run("See which partitions have which GPUs", "sinfo -o %P,%G"), Say("Ask for one of them, with `-p PARTITION --gres=gpu:1`")]),
    row(&[GpuNotAllocated], "the notebook's account has used up its time on GPUs",
        &["connect to a GPU due to usage limits"])
        .goes_on().accounts_for(&[GpuNotAllocated]).fix(&[Say("Wait, which can take a day or more, or buy compute units")]),
    row(&[GpuNotAllocated], "a ZeroGPU Space has a GPU only inside a function that asks for one",
        &["CUDA must not be initialized in the main process on Spaces"])
        .fix(&[Say("Put `import spaces` above every other import, and do the GPU's work in a function with `@spaces.GPU`")]),
    row(&[ContainerNoGpu], "on this system, as on a Jetson, a container gets its GPU from NVIDIA's runtime",
        &["invoking the NVIDIA Container Runtime Hook directly"])
        .for_cuda().accounts_for(&[ContainerToolkitMissing]).fix(&[Say("Start it with `--runtime=nvidia` in place of `--gpus all`")]),
    row(&[ContainerNoGpu], "an option, most likely `--gpus`, stands after the image's name, where Docker takes it for the container's command",
        &["exec: --gpus{|=all}: executable file not found", "nvidia_entrypoint.sh: line {v}: exec: --: invalid option"])
        .for_cuda().accounts_for(&[ContainerNoGpu]).fix(&[Say("Put the options first: `docker run --gpus all IMAGE`")]),
    row(&[GpuNotAllocated, DriverNotLoaded, NoGpu], "Singularity finds no NVIDIA driver on its host, as on a login node or in a virtual machine",
        &["Could not find any NVIDIA {libraries|binaries} on this host"])
        .goes_on().for_cuda(),
    row(&[ContainerToolkitMissing], "Singularity or Apptainer is set to use NVIDIA's container tool, and does not find it",
        &["container creation failed:…nvidia-container-cli: {no such file|executable file not found}"])
        .for_cuda().accounts_for(&[ContainerToolkitMissing])
        .fix(&[Say("Start it with `--nv` and without `--nvccli`. If its configuration has `use nvidia-container-cli = yes`, have \
                    that set to `no`, or have `nvidia-container-toolkit` installed")]),
    row(&[ContainerNoGpu], "the program looks for its GPU while an image is built, and a build has none",
        &["Torch is not able to use GPU", "Found no NVIDIA driver", "No CUDA GPUs are available"])
        .when(|log| log.has(setting::IMAGE_BUILD)).accounts_for(&[DriverNotLoaded, ContainerNoGpu, DevicesHidden]),
    row(&[DriverNotLoaded, DriverStuck], "the container runtime cannot reach NVIDIA's driver on its host",
        &["nvidia-container-cli: initialization error: {driver error|driver rpc error|cuda error}"])
        .for_cuda().vague(),
    row(&[DevicePermission, ContainerNoGpu], "CUDA does not start on this Jetson, as for a user who may not open the GPU's device files",
        &["cudaGetDeviceCount()…Error 801: operation not supported"])
        .goes_on().when(|log| log.has(JETSON)).accounts_for(&[DriverStuck])
        .fix(&[Say("Add the user to the groups that own them, and log in again: `sudo usermod -aG video,render $USER`. In a \
                    container, add `--group-add` with each group's number on the host")]),
    row(&[ContainerToolkitMissing], "the file that describes the GPUs for containers is of an earlier driver",
        &["{cannot stat|failed to stat CDI host device|failed to fulfil mount request: open}…{libEGL_nvidia|libcuda|libnvidia-~}.so.{v}"])
        .for_cuda().fix(&[Run("Write it again", "sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml")]),
    row(&[DriverNotLoaded], "the file that describes the GPUs for containers names a device file that the host does not have",
        &["failed to stat CDI host device /dev/nvidia"])
        .for_cuda()
        .fix(&[Run("On the host, have the driver make its device files", "sudo nvidia-modprobe -c=0 -u -m"),
               Run("Write that file again", "sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml")]),
    row(&[ContainerToolkitMissing], "Podman is asked for NVIDIA's runtime, and takes GPUs through CDI",
        &["default OCI runtime nvidia not found"])
        .for_cuda().accounts_for(&[ContainerToolkitMissing])
        .fix(&[Run("With `nvidia-container-toolkit` installed, describe the GPUs", "sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml"),
               Say("Start the container with `--device nvidia.com/gpu=all` in place of `--runtime nvidia`")]),
    row(&[DriverNotLoaded], "the container is to get a device file for a GPU that its host does not have",
        &["Error: stat /dev/{dri|kfd}~: no such file", "adding custom device /dev/dri~: no such file"])
        .accounts_for(&[DriverNotLoaded])
        .fix(&[Say("On the host, load the GPU's kernel module: `sudo modprobe amdgpu` for AMD's, `i915` or `xe` for Intel's, and \
                    `nvidia_drm` for NVIDIA's. A virtual machine, such as Docker Desktop's or Podman's, has these files only if the GPU is passed through to it")])
        .or(&[Say("In WSL, give it `--device /dev/dxg` in their place. To do without the GPU, leave that `--device` out")]),
    row(&[OsTooOld], "the host's graphics libraries, which `--nv` puts into the container, need a newer Linux than the image's",
        &["version GLIBC_{v} not found (required by /.singularity.d/libs/"])
        .fix(&[Say("Build the image on a base that is as new as the host's system")])
        .or(&[Say("Have the administrator take the `libGL` lines out of `nvliblist.conf`; CUDA needs none of them")]),
    row(&[ArchUnsupported], "this ROCm for WSL does not support the card",
        &["ROCR: unsupported GPU"])
        .goes_on().accounts_for(&[DevicePermission, DriverStuck])
        .fix(&[Say("Install the newest ROCm for WSL and its Adrenalin driver, if AMD's table for WSL lists the card")])
        .or(&[Say("Use native Linux, where ROCm supports more cards")]),
    row(&[DevicePermission], "MIOpen cannot write its cache",
        &["MIOpen…attempt to write a readonly database"])
        .fix(&[Say("Set `MIOPEN_USER_DB_PATH` and `MIOPEN_CUSTOM_CACHE_DIR` to a folder of your own on a local disk")]),
    row(&[DevicePermission], "NVIDIA's container toolkit may not change the container's rules for devices, as inside LXC or without root",
        &["failed to add device rules…operation not permitted"])
        .for_cuda()
        .fix(&[Run("Inside an unprivileged LXC, or for a rootless Docker, have it leave them alone. Containers that root starts on an \
                    ordinary host would lose the GPU by this", "sudo nvidia-ctk config --set nvidia-container-cli.no-cgroups=true --in-place")]),
    row(&[ContainerToolkitMissing], "this container engine takes the GPU's name for a file, as when it is too old for CDI or has that turned off",
        &["stat nvidia.com/gpu=~: no such file", "adding custom device nvidia.com/gpu="])
        .for_cuda()
        .fix(&[Say("Install Podman 4.1 or later. With Docker, write `--gpus all` in place of that `--device`")]),
    row(&[SettingIgnored], "the installer knows of no such CUDA, as where pixi's manifest names none",
        &["__cuda~, for which no candidates were found"])
        .for_cuda()
        .fix(&[Run("In a project of pixi's, name the CUDA that `nvidia-smi` shows where the program is to run", "pixi workspace system-requirements add cuda 12")]),
    row(&[NoGpu, DriverNotLoaded, DriverTooOld], "the installer sees no NVIDIA driver for the CUDA that a package is built for",
        &["nothing provides __cuda", "Virtual package __cuda does not match", "__cuda~~which is missing on the system"])
        .for_cuda()
        .fix(&[Set("To install for another machine, as on a login node or in CI, name the CUDA that its `nvidia-smi` shows", "CONDA_OVERRIDE_CUDA", "12.8")])
        .or(&[Say("To run on this machine without a GPU, ask for the package's build for the CPU")]),
    row(&[ContainerToolkitMissing], "NVIDIA's container toolkit fails as it puts the driver into the container",
        &["nvidia-container-cli: {ldcache|mount|detection|container} error"])
        .for_cuda().vague()
        .fix(&[Run("Upgrade `nvidia-container-toolkit` on the host, and describe the GPUs for CDI",
                   "sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml"),
               Say("Start the container with `--device nvidia.com/gpu=all` in place of `--gpus`. If a driver's file \"exists\", \
                    take the driver's libraries out of the image")]),
    row(&[ContainerToolkitMissing, DriverLibraryMismatch], "CUDA misses a part of the driver, mostly in a container, as when Docker Desktop or NVIDIA's container toolkit is older than the driver",
        &["Error 500: named symbol not found", "{init failure|cuInit err}: 500$", "Named symbol not found (error 500)", "CUDA initialization failure with error: 500$"])
        .for_cuda().accounts_for(&[DriverStuck])
        .fix(&[Say("Upgrade Docker Desktop to 4.31 or later, or `nvidia-container-toolkit` to 1.14.4 or later")])
        .or(&[Say("Outside a container, install NVIDIA's driver again; for WSL, in Windows")]),
    row(&[ContainerLostGpu], "the container may no longer open the GPU, as after the host's systemd has reloaded",
        &["failed to get primary device context 800", "cuda driver library failed to get device context 800"])
        .goes_on().for_cuda(),
    row(&[ContainerToolkitMissing], "this Docker or Compose is too old to hand out GPUs",
        &["unknown flag: --gpus", "reservations~Additional properties are not allowed (devices", "Unsupported config option for~: runtime"])
        .fix(&[Say("Upgrade Docker to 19.03 or later, use `docker compose` in place of an old `docker-compose`, and install \
                    `nvidia-container-toolkit` on the host")]),
    row(&[ContainerToolkitMissing], "this Compose is too old for a service's key `gpus`",
        &["Additional property gpus is not allowed"])
        .fix(&[Say("Upgrade Docker Compose to 2.30 or later, or ask for the GPU under `deploy.resources.reservations.devices`")]),
    row(&[PlatformUnsupported], "a library that is built for glibc is loaded on a system with musl, such as Alpine",
        &["Error loading shared library ld-linux-{x86-64|aarch64}.so"])
        .fix(&[Say("Take an image that is based on Debian or Ubuntu. NVIDIA's libraries need glibc too")]),
    row(&[DriverTooOld], "the image needs a newer driver than the host has",
        &["nvidia-container-cli: requirement error: unsatisfied condition: {brand|driver}"])
        .for_cuda(),
    row(&[DriverTooOld], "the image needs a newer CUDA than the host's driver has",
        &["failed to create NVIDIA Container Runtime…unsatisfied condition: cuda"])
        .for_cuda().accounts_for(&[ContainerToolkitMissing, DriverTooOld])
        .fix(&[Say("Take the image's tag for the CUDA that the message gives in brackets; on a Jetson, the one for its JetPack")])
        .or(&[Say("Upgrade the host's driver. On a Jetson that takes a newer JetPack, and a newer toolkit alone does not help")]),
    row(&[DeviceIndexInvalid], "the container is to get a GPU that the host does not have",
        &["nvidia-container-cli: device error:…unknown device"])
        .fix(&[Say("Use `--gpus all`, or a number that `nvidia-smi -L` lists, in `device_ids` and `NVIDIA_VISIBLE_DEVICES` too")]),
    row(&[DriverNotLoaded, ContainerNoGpu, GpuNotAllocated, NoGpu], "GROMACS finds no NVIDIA driver",
        &["GPU detection failed: No valid CUDA driver found"])
        .goes_on().for_cuda(),
    row(&[DriverNotLoaded, DriverTooOld, DevicesHidden, DriverStuck, GpuNotAllocated], "GROMACS finds no GPU; the line \"Running on\" in its `md.log` says why",
        &["on a GPU because no GPU is detected"])
        .vague(),
    row(&[CompanionMismatch], "this Warp asks for a function in a way that drivers from 580 on refuse",
        &["Failed to get driver entry point cuDeviceGetUuid (CUDA error 1)"])
        .warning().accounts_for(&[DriverTooOld, GpuCallFailed])
        .fix(&[Install("Install a newer one; Isaac Sim has its own, which a newer Isaac Sim replaces", "--upgrade warp-lang")]),
    row(&[DriverTooOld], "the driver lacks a function that the program needs",
        &["libcuda.so~: undefined symbol: cu", "Cannot load cu{w}…Could not dynamically load CUDA", "_nvenc @~] Cannot load cu", "symbol lookup for cu~failed", "undefined symbol: cu{GreenCtx|Graph|Mem|Library|Launch|Ctx|Func}"])
        .for_cuda().goes_on().accounts_for(&[LibraryShadowed, LibraryBroken]),
    row(&[OverrideWrong, DriverTooOld], "what Numba has loaded as the driver is another library",
        &["driver missing function: cuInit"])
        .by("numba").fix(&[Say("Unset `NUMBA_CUDA_DRIVER` and `NUMBAPRO_CUDA_DRIVER`, or set them to the driver's `libcuda.so.1`")]),
    row(&[PlatformUnsupported], "this Ollama uses a GPU only on a processor with AVX",
        &["CPU does not have minimum vector extensions", "CPU does not have AVX or AVX2, disabling GPU support",
          "GPU runner incompatible with host system, CPU does not have AVX"])
        .by("ollama").goes_on()
        .fix(&[Say("Install the newest Ollama, which needs none. In a virtual machine, also set the processor's type to `host`")]),
    row(&[DriverTooOld, LibraryVersionMismatch], "the driver lacks a function that the program's CUDA asks it for",
        &["(500): cudaErrorSymbolNotFound"])
        .for_cuda().vague(),
    row(&[DriverNotLoaded, NoGpu], "TensorFlow's GPU build does not find NVIDIA's driver",
        &["nvcuda_dll_name…[WinError 126]"])
        .by("tensorflow").for_cuda(),
    row(&[GpuNotAllocated], "no node of that partition has all that the job asks for",
        &["Requested node configuration is not available"])
        .fix(&[Say("Hold the job's GPUs, CPUs and memory against `sinfo -o \"%P %G %c %m\"`, and ask for less or name another partition. \
                    Try `--cpus-per-task` in place of `--cpus-per-gpu`")]),
    row(&[DevicesHidden, ContainerNoGpu, GpuNotAllocated], "vLLM's process sees no GPU at all",
        &["local rank 0 is out of bounds for 0 devices"])
        .by("vllm").accounts_for(&[DeviceIndexInvalid]),
    row(&[DevicesHidden, DeviceIndexInvalid], "vLLM asks the driver for a GPU that this machine or this container does not have",
        &["vllm/platforms/cuda.py……in nvmlDeviceGetHandleBy{Index|UUID}…NVMLError_{InvalidArgument|NotFound}"])
        .by("vllm").accounts_for(&[DeviceIndexInvalid])
        .fix(&[Say("In `CUDA_VISIBLE_DEVICES`, name only GPUs that `nvidia-smi -L` lists there and that are yours")])
        .or(&[Say("Lower `--tensor-parallel-size` to their number")]),
    row(&[DriverNotLoaded], "the host has no device files for NVIDIA's GPU",
        &["adding custom device~/dev/nvidia~no such file", "Error: stat /dev/nvidia{0|ctl|-~}: no such file"])
        .for_cuda().fix(&[Say("On the host, with NVIDIA's driver installed, run `sudo nvidia-modprobe -u -c=0` and `nvidia-smi`, which make them")]),
];
