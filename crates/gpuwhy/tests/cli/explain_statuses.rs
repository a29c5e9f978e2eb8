//! The statuses of CUDA and its libraries. Texts and names are those of CUDA 12.9's runtime and of the headers.

use crate::explain_messages::{commands, explained, gist};

/// The number, the runtime's name, the driver's name, the text, and the cause.
const STATUSES: &str = "\
1|InvalidValue|INVALID_VALUE|invalid argument|gpu-call-failed
2|MemoryAllocation|OUT_OF_MEMORY|out of memory|out-of-memory
4|CudartUnloading|DEINITIALIZED|driver shutting down|gpu-call-failed
9|InvalidConfiguration||invalid configuration argument|gpu-call-failed
13|InvalidSymbol||invalid device symbol|arch-unsupported
34|StubLibrary|STUB_LIBRARY|CUDA driver is a stub library|stub-libcuda
35|InsufficientDriver||CUDA driver version is insufficient for CUDA runtime version|driver-too-old
36|CallRequiresNewerDriver|CALL_REQUIRES_NEWER_DRIVER|API call is not supported in the installed CUDA driver|driver-too-old
46|DevicesUnavailable|DEVICE_UNAVAILABLE|CUDA-capable device(s) is/are busy or unavailable|gpu-exclusive-mode
98|InvalidDeviceFunction||invalid device function|arch-unsupported
100|NoDevice|NO_DEVICE|no CUDA-capable device is detected|devices-hidden
102|DeviceNotLicensed|DEVICE_NOT_LICENSED|device doesn't have valid Grid license|gpu-call-failed
200|InvalidKernelImage|INVALID_IMAGE|device kernel image is invalid|arch-unsupported
201|DeviceUninitialized|INVALID_CONTEXT|invalid device context|gpu-call-failed
208|AlreadyMapped|ALREADY_MAPPED|resource already mapped|gpu-call-failed
209|NoKernelImageForDevice|NO_BINARY_FOR_GPU|no kernel image is available for execution on the device|arch-unsupported
214|ECCUncorrectable|ECC_UNCORRECTABLE|uncorrectable ECC error encountered|gpu-hardware-fault
216|DeviceAlreadyInUse|CONTEXT_ALREADY_IN_USE|exclusive-thread device already in use by a different thread|gpu-exclusive-mode
217|PeerAccessUnsupported|PEER_ACCESS_UNSUPPORTED|peer access is not supported between these two devices|gpu-link-failed
218|InvalidPtx|INVALID_PTX|a PTX JIT compilation failed|arch-unsupported
219|InvalidGraphicsContext|INVALID_GRAPHICS_CONTEXT|invalid OpenGL or DirectX context|gpu-call-failed
220|NvlinkUncorrectable|NVLINK_UNCORRECTABLE|uncorrectable NVLink error detected during the execution|gpu-hardware-fault
221|JitCompilerNotFound|JIT_COMPILER_NOT_FOUND|PTX JIT compiler library not found|library-missing
223|JitCompilationDisabled|JIT_COMPILATION_DISABLED|PTX JIT compilation was disabled|arch-unsupported
304|OperatingSystem|OPERATING_SYSTEM|OS call failed or operation not supported on this OS|device-permission
400|InvalidResourceHandle|INVALID_HANDLE|invalid resource handle|gpu-call-failed
500|SymbolNotFound|NOT_FOUND|named symbol not found|arch-unsupported
700|IllegalAddress|ILLEGAL_ADDRESS|an illegal memory access was encountered|bad-index-in-kernel
701|LaunchOutOfResources|LAUNCH_OUT_OF_RESOURCES|too many resources requested for launch|gpu-call-failed
702|LaunchTimeout|LAUNCH_TIMEOUT|the launch timed out and was terminated|gpu-hardware-fault
709|ContextIsDestroyed|CONTEXT_IS_DESTROYED|context is destroyed|gpu-call-failed
710|Assert|ASSERT|device-side assert triggered|bad-index-in-kernel
714|HardwareStackError|HARDWARE_STACK_ERROR|hardware stack error|gpu-hardware-fault
715|IllegalInstruction|ILLEGAL_INSTRUCTION|an illegal instruction was encountered|arch-unsupported
716|MisalignedAddress|MISALIGNED_ADDRESS|misaligned address|bad-index-in-kernel
719|LaunchFailure|LAUNCH_FAILED|unspecified launch failure|bad-index-in-kernel
800|NotPermitted|NOT_PERMITTED|operation not permitted|device-permission
801|NotSupported|NOT_SUPPORTED|operation not supported|platform-unsupported
807|MpsServerNotReady|MPS_SERVER_NOT_READY|MPS server is not ready to accept new MPS client requests|mps-unavailable
900|StreamCaptureUnsupported|STREAM_CAPTURE_UNSUPPORTED|operation not permitted when stream is capturing|gpu-call-failed
901|StreamCaptureInvalidated|STREAM_CAPTURE_INVALIDATED|operation failed due to a previous error during capture|gpu-call-failed";

fn cause(line: &str) -> String {
    explained(&[line]).findings.first().map_or("none".into(), |finding| finding.id.to_string())
}

#[test]
fn a_status_has_one_cause_by_its_number_its_names_and_its_text() {
    for row in STATUSES.lines() {
        let [number, runtime, driver, text, expected] = row.split('|').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let mut forms =
            vec![format!("CUDA error {number}"), format!("cudaError{runtime}"), format!("CUDA error: {text}")];
        forms.extend((!driver.is_empty()).then(|| format!("CUDA_ERROR_{driver}")));
        for form in forms {
            assert_eq!(cause(&format!("RuntimeError: {form}")), expected, "{form}");
        }
    }
}

#[test]
fn the_libraries_statuses_are_known_by_name_and_by_number() {
    for (status, expected) in [
        ("CUSOLVER_STATUS_ALLOC_FAILED", "out-of-memory"),
        ("CURAND_STATUS_ALLOCATION_FAILED", "out-of-memory"),
        ("cuFFT error: CUFFT_ALLOC_FAILED", "out-of-memory"),
        ("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", "out-of-memory"),
        ("cuDNN error: CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH", "arch-unsupported"),
        ("cuDNN error: CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER", "driver-too-old"),
        ("cuFFT error: CUFFT_INVALID_SIZE", "gpu-call-failed"),
        ("cuBLAS error 8 at kernels.cu:12", "arch-unsupported"),
        ("NCCL error: invalid usage (run with NCCL_DEBUG=WARN for details)", "gpu-call-failed"),
        ("NCCL Error 2", "gpu-link-failed"),
        ("hipErrorIllegalAddress", "bad-index-in-kernel"),
    ] {
        assert_eq!(cause(&format!("RuntimeError: {status}")), expected, "{status}");
    }
    assert_eq!(cause("cuBLAS error 1 at kernels.cu:12"), cause("CUBLAS_STATUS_NOT_INITIALIZED"));
    assert_eq!(gist(&["cuBLAS error 15 at kernels.cu:12"]), "fails arch-unsupported?");
}

#[test]
fn a_start_that_fails_by_number_alone_leaves_its_causes_open() {
    assert_eq!(gist(&["CUDA error 3 at main.cu:12"]), "fails driver-stuck?");
    assert_eq!(gist(&["cudaGetDeviceCount returned 3 devices"]), "unknown");
    assert_eq!(gist(&["RuntimeError: Error 500: named symbol not found"]), "fails container-toolkit-missing?");
}

#[test]
fn each_refused_call_has_its_own_step() {
    for (text, words) in [
        ("invalid configuration argument", "65,535"),
        ("too many resources requested for launch", "threads per block"),
        ("operation not permitted when stream is capturing", "--enforce-eager"),
        ("invalid resource handle", "one thread"),
    ] {
        let found = explained(&[&format!("RuntimeError: CUDA error: {text}")]);
        assert!(found.findings[0].fix.steps[0].description.contains(words), "{text}");
    }
    assert_eq!(commands(&["RuntimeError: CUDA error: PTX JIT compilation was disabled"]), "unset CUDA_DISABLE_PTX_JIT");
}

#[test]
fn a_status_that_a_warning_only_mentions_is_no_fault() {
    assert_eq!(gist(&["WARNING: the backward pass raises cudaErrorIllegalInstruction in older releases"]), "unknown");
    assert_eq!(gist(&["WARNING: this option may cause uncaught CUDA out of memory errors"]), "unknown");
}

#[test]
fn the_exit_codes_of_windows_are_crashes() {
    assert_eq!(gist(&["Using device: cuda", "the process has ended with 0xC0000005"]), "unknown ~cause-unseen");
    assert_eq!(gist(&["Process finished with exit code -1073741515 (0xC0000135)"]), "fails library-missing?");
    let aborted = "Process finished with exit code -1073740791 (0xC0000409)";
    assert_eq!(gist(&["CUDA 11.8, cuDNN 8.9", aborted]), "fails library-missing?");
    assert_eq!(gist(&[aborted]), "unknown");
}

#[test]
fn a_missing_compiler_is_more_than_a_warning_where_the_build_has_failed() {
    let warning = "UserWarning: Error checking compiler version for cl: [WinError 2]";
    assert!(gist(&[warning, "RuntimeError: Error building extension"]).starts_with("fails "));
}
