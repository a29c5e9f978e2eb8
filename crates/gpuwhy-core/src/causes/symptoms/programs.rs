//! What a program, or its settings, asks of the GPU wrongly or not at all.

use super::row::Advice::*;
use super::row::{Symptom, row};
use crate::packages::{jax, onnxruntime};
use crate::report::CauseId::*;

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[GpuNotRequested], "ComfyUI has been told to do without the GPU",
        &["Set vram state to: DISABLED"])
        .by("torch").goes_on().fix(&[Say("Start it without `--cpu`; the portable package has `run_nvidia_gpu.bat` for that")]),
    row(&[SettingIgnored], "Windows' shells do not take a variable before a command, so nothing was run",
        &["{CMAKE_ARGS|FORCE_CMAKE|CUDA_VISIBLE_DEVICES|TORCH_CUDA_ARCH_LIST} is not recognized as an internal",
          "The term {CMAKE_ARGS|FORCE_CMAKE|CUDA_VISIBLE_DEVICES|TORCH_CUDA_ARCH_LIST}=~~is not recognized as"])
        .vague()
        .fix(&[Say("Set it on a line of its own first: `set \"NAME=VALUE\"` in cmd, or `$env:NAME = \"VALUE\"` in PowerShell. Have pip \
                    build a package again with `--force-reinstall --no-deps --no-cache-dir`")]),
    row(&[GpuNotRequested], "the program asks for no layers on the GPU",
        &["NGPULayers:0$", "n_gpu_layers{:|=} 0$", "gpulayers=0$", "--n-gpu-layers 0$"])
        .goes_on().vague().fix(&[Say("Ask for all of them: set `gpu_layers` or `n_gpu_layers` to 99")]),
    row(&[CpuOnlyBuild], "this image of Immich's machine learning is the one for the CPU",
        &["Setting execution providers to [CPUExecutionProvider]"])
        .by("onnxruntime").goes_on().vague()
        .fix(&[Say("Add `-cuda`, `-rocm` or `-openvino` to the image's tag, and have the service extend that one of `hwaccel.ml.yml`")]),
    row(&[CpuOnlyBuild, PackagesConflict, GpuNotRequested], "ONNX Runtime has only the CPU",
        &["^providers: [CPUExecutionProvider]"])
        .by("onnxruntime").goes_on().family().when(|log| !log.has(onnxruntime::BUILT_WITH_CUDA)),
    row(&[LibraryMissing, LibraryNotOnPath, LibraryVersionMismatch, GpuNotRequested], "ONNX Runtime is built with CUDA, and its session has only the CPU",
        &["providers: [CPUExecutionProvider]"])
        .by("onnxruntime").goes_on().family().when(|log| log.has(onnxruntime::BUILT_WITH_CUDA)),
    row(&[TensorsOnCpu], "the model's inputs are on another device than the model",
        &["being on a device type different than your model's device"])
        .goes_on().fix(&[Say("Move them there: `inputs = tokenizer(...).to(model.device)`")]),
    row(&[TensorsOnCpu], "one operation was given tensors on two GPUs",
        &["at least two devices, cuda:{v} and cuda:{v}", "(device_ids[0]) but found one of them on device: cuda"])
        .by("torch").accounts_for(&[TensorsOnCpu])
        .fix(&[Set("If one GPU is enough, show the program only that one, and call it `cuda:0`", "CUDA_VISIBLE_DEVICES", "0")])
        .or(&[Say("Move the one tensor to the other's GPU, as in `labels.to(logits.device)`. `DataParallel` needs the model on the \
                   first of its `device_ids`")]),
    row(&[TensorsOnCpu], "TensorFlow is to read a variable that is on another device",
        &["Trying to access resource…from device"])
        .by("tensorflow")
        .fix(&[Say("Build or load the model under the `tf.device` that runs it, or give `compile` or `tf.function` `jit_compile=False`")]),
    row(&[TensorsOnCpu], "the data loader is given tensors that are on the GPU already",
        &["only dense CPU tensors can be pinned", "Expected a cuda device type for generator but found cpu"])
        .by("torch")
        .fix(&[Say("Have the dataset return tensors on the CPU, and move each batch in the loop. Take out any \
                    `torch.set_default_device` or `set_default_tensor_type`")]),
    row(&[TensorsOnCpu], "the lengths of a packed sequence have to stay on the CPU",
        &["lengths argument should be a 1D CPU int64 tensor"])
        .by("torch").fix(&[Say("Pass `lengths.cpu()`")]),
    row(&[TensorsOnCpu], "NCCL is given a tensor that is on the CPU",
        &["No backend type associated with device type cpu", "Tensors must be CUDA and dense"])
        .by("torch").fix(&[Say("Move it to the GPU before the collective call, or give `init_process_group` the backend `cpu:gloo,cuda:nccl`")]),
    row(&[TensorsOnCpu], "the program mixes CuPy's arrays with NumPy's",
        &["Implicit conversion to a NumPy array is not allowed", "TypeError: Unsupported type <class numpy.ndarray>"])
        .by("cupy").fix(&[Say("Move an array to the GPU with `cupy.asarray(x)`, and back with `x.get()`")]),
    row(&[TensorsOnCpu], "a quantized model was loaded onto another GPU than the one that trains it",
        &["loaded in 8-bit {or 4-bit |}precision on {a different device|multiple devices in any distributed mode}"])
        .fix(&[Say("Load it with `device_map={\"\": accelerate.PartialState().process_index}`")]),
    row(&[PartlyOffloaded, TensorsOnCpu], "the program moves a model whose weights are offloaded, or were never loaded",
        &["Cannot copy out of meta tensor; no data"])
        .by("torch").vague()
        .fix(&[Say("Do not call `.to()` or `.cuda()` on a model that was loaded with `device_map`. Load it with \
                    `device_map={\"\": 0}`, quantized if it does not fit")])
        .or(&[Say("If loading warned of weights that are missing from the checkpoint, install the library's release that the model is for")]),
    row(&[DeviceIndexInvalid], "the checkpoint was saved from a GPU with a number that this machine does not have",
        &["Attempting to deserialize object on CUDA device {v} but torch.cuda.device_count() is {1|2|3|4|5|6|7}"])
        .by("torch").fix(&[Say("Load it with `torch.load(path, map_location=\"cuda:0\")`, and choose GPU 0 in the program's settings")]),
    row(&[DeviceIndexInvalid], "`CUDA_VISIBLE_DEVICES` was changed after PyTorch had counted the GPUs",
        &["device >= 0 && device < num_gpus INTERNAL ASSERT FAILED"])
        .by("torch").fix(&[Say("Set it before `import torch`, or in the shell, and start Python or the notebook's kernel again")]),
    row(&[DeviceIndexInvalid], "PyTorch calls the GPU `cuda`",
        &["device type at start of device string: gpu"])
        .by("torch").fix(&[Say("Write `\"cuda\"` in place of `\"gpu\"`, or `\"xpu\"` for Intel's and `\"mps\"` for Apple's")]),
    row(&[DeviceIndexInvalid], "the program takes GPUs only by number, and is given a UUID",
        &["invalid literal for int() with base 10: {MIG|GPU}-"])
        .fix(&[Say("Try the program's newest release, in a new environment")])
        .or(&[Say("Only if `nvidia-smi -L` lists nothing there but your own GPU or instance, set `CUDA_VISIBLE_DEVICES=0`. Elsewhere a \
                   number can take somebody else's")]),
    row(&[DeviceIndexInvalid], "Ultralytics takes a GPU by its number",
        &["Invalid CUDA device=gpu{|:0} requested"])
        .by("torch").fix(&[Say("Write `device=0` in place of `device=gpu`")]),
    row(&[DeviceIndexInvalid], "Ultralytics is given a GPU's number beyond those that PyTorch sees",
        &["Invalid CUDA device={1|2|3|4|5|6|7|0,}~requested…torch.cuda.is_available(): True"])
        .by("torch").fix(&[Say("Write `device=0` for the first GPU, and only numbers below the `device_count()` in the message")]),
    row(&[DeviceIndexInvalid], "the program gives PyTorch a name that is no device's",
        &["RuntimeError: Expected one of cpu, cuda,"])
        .by("torch").vague()
        .fix(&[Say("Write `cuda` or `cuda:0`, also for AMD's GPUs with the build for ROCm; `xpu` for Intel's, `mps` for Apple's, or `cpu`")]),
    row(&[DeviceIndexInvalid, GpuNotAllocated], "JAX finds no GPU in a job that gives them out by task, as when it looks for the one with the task's number",
        &["no supported devices found for platform CUDA"])
        .by("jax").when(|log| log.has(jax::DISTRIBUTED)),
    row(&[DeviceIndexInvalid], "the server is to use more GPUs than it sees",
        &["is larger than the number of available GPUs", "number of required GPUs exceeds the total", "is less than total desired GPUs",
          "Tensor parallel size may exceed available GPUs"])
        .fix(&[Say("Lower `--tensor-parallel-size`, or the setting for GPUs per node, to their number, or give the job or the container more of them")]),
    row(&[RestartNeeded], "TensorFlow takes settings for its GPUs only before it has used one",
        &["{Physical|Virtual|Visible} devices cannot be modified after being initialized"])
        .by("tensorflow").fix(&[Say("Make that call right after `import tensorflow`, and start Python or the notebook's kernel again")]),
    row(&[OpNoGpuKernel], "the program allows only kinds of attention that this GPU or this number type does not have",
        &["No available kernel. Aborting execution"])
        .by("torch").fix(&[Say("Take out the `sdpa_kernel` or `sdp_kernel` block around the call, or allow `SDPBackend.MATH` in it")]),
    row(&[GpuLinkFailed], "the port on which the job's processes meet is taken",
        &["server socket has failed to listen on any local network address"])
        .by("torch").fix(&[Say("End the earlier job, or choose another: `--master_port 29501` for torchrun, `--main_process_port` for Accelerate")]),
    row(&[GpuNotRequested], "a pipeline in float16 has been moved to the CPU, which is usual once its work is done",
        &["cannot run with cpu device"])
        .by("torch").warning().vague().fix(&[Say("If it is still to run, move it back with `.to(\"cuda\")`")]),
    row(&[GpuNotRequested], "the model has been loaded on the CPU, though there is a GPU",
        &["model on CPU and have {a CUDA|an MPS}~device available"])
        .by("torch").warning().fix(&[Say("Load it with `device_map=\"auto\"`, or move it with `.to(\"cuda\")`")]),
    row(&[OpNoGpuKernel, GpuNotRequested, LibraryMissing], "ONNX Runtime has put all of this model on the CPU",
        &["All nodes {have been placed|placed} on [CPUExecutionProvider]…CUDAExecutionProvider"])
        .by("onnxruntime").goes_on().vague()
        .fix(&[Say("Export the model with operations that the provider has: in float32 or float16, and not quantized to integers. \
                    Trees and other classical models run only on the CPU")]),
    row(&[GpuNotRequested], "Whisper has a GPU, and is told to use the CPU",
        &["Performing inference on CPU when CUDA is available"])
        .goes_on().fix(&[Say("Give it `--device cuda`, or `device=\"cuda\"` in `load_model`")]),
    row(&[GpuNotRequested], "OpenCL has given LightGBM the processor in place of the card",
        &["Using GPU Device:…Vendor: {AuthenticAMD|GenuineIntel}"])
        .by("lightgbm").goes_on().fix(&[Say("Set `gpu_platform_id` and `gpu_device_id` to the card's numbers in `clinfo -l`")]),
    row(&[DeviceIndexInvalid], "the model cannot be split over that number of GPUs",
        &["must be divisible by tensor parallel size"])
        .by("vllm").fix(&[Say("Choose a `--tensor-parallel-size` that divides the first number, or use `--pipeline-parallel-size` in its place")]),
    row(&[DeviceIndexInvalid], "CTranslate2 takes a GPU's number separately",
        &["unsupported device cuda:{v}"])
        .by("ctranslate2").fix(&[Say("Write `device=\"cuda\", device_index=0`")]),
    row(&[TensorsOnCpu], "a quantized model is on its GPU already, and cannot be moved",
        &[".to is not supported for {4-bit or |}8-bit", "Calling cuda() is not supported for {4-bit or |}8-bit"])
        .fix(&[Install("Take out the call of `.to()` or `.cuda()`. If the call is a library's, upgrade those", "--upgrade transformers accelerate bitsandbytes")]),
    row(&[TensorsOnCpu], "the program moves a pipeline whose parts are offloaded, and are moved for it",
        &["enable_sequential_cpu_offload, but are now attempting to move the pipeline to GPU"])
        .fix(&[Say("Take out the `.to(\"cuda\")`; or, if the pipeline fits into the GPU's memory, the offloading")]),
    row(&[GpuCallFailed], "PyTorch is to compute deterministically, and cuBLAS does so only with a fixed workspace",
        &["not deterministic because it uses CuBLAS"])
        .by("torch").when_crashed().fix(&[Set("Give it one before Python starts", "CUBLAS_WORKSPACE_CONFIG", ":4096:8")]),
    row(&[OpNoGpuKernel], "cuDNN computes no gradients for an RNN in evaluation mode",
        &["cudnn RNN backward can only be called in training mode"])
        .by("torch").fix(&[Say("Call `.train()` on that module before the forward pass, or run the pass inside `torch.backends.cudnn.flags(enabled=False)`")]),
    row(&[OpNoGpuKernel], "cuDNN's RNN takes only sequences that are padded at their end, and none that is empty",
        &["passing a RNN mask that does not correspond to right-padded sequences"])
        .by("tensorflow").fix(&[Say("Pad with `padding=\"post\"`, and drop empty sequences; or give the layer `use_cudnn=False`")]),
    row(&[SettingIgnored], "TensorFlow needs the same setting for memory growth on all GPUs",
        &["Memory growth cannot differ between GPU devices"])
        .by("tensorflow").fix(&[Say("Call `set_memory_growth` for each of `tf.config.list_physical_devices(\"GPU\")`")]),
    row(&[DeviceIndexInvalid], "more processes are started than there are GPUs",
        &["insufficient CUDA devices for DDP"])
        .by("torch").fix(&[Say("Give `--nproc_per_node` the number of GPUs that the job can see")]),
    row(&[ForkAfterInit], "PyCUDA's context belongs to another thread",
        &["invalid device context - no currently active context"])
        .fix(&[Say("Make a context with `cuda.Device(0).make_context()`, and have each thread `push()` it before its work and `pop()` it after")]),
];
