//! The causes whose rule and remedy are about NVIDIA's driver or code, one in each file.

pub(crate) mod arch_unsupported;
pub(crate) mod compiler_mismatch;
pub(crate) mod compiler_missing;
pub(crate) mod container_lost_gpu;
pub(crate) mod container_no_gpu;
pub(crate) mod container_toolkit_missing;
pub(crate) mod cudnn_header_differs;
pub(crate) mod device_permission;
pub(crate) mod devices_hidden;
pub(crate) mod driver_library_mismatch;
pub(crate) mod driver_not_loaded;
pub(crate) mod driver_stuck;
pub(crate) mod driver_too_old;
pub(crate) mod fabric_manager_missing;
pub(crate) mod gpu_exclusive_mode;
pub(crate) mod gpu_hardware_fault;
pub(crate) mod linux_driver_in_wsl;
pub(crate) mod mig_mode;
pub(crate) mod mps_unavailable;
pub(crate) mod no_gpu;
pub(crate) mod opencl_not_registered;
pub(crate) mod ptx_compiled;
pub(crate) mod secure_boot;
pub(crate) mod stub_libcuda;
