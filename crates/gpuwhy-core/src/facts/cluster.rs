//! What stands between a program and a shared machine: containers, the scheduler, and the user's rights.

use serde::{Deserialize, Serialize};

use crate::version::DriverVersion;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Container {
    pub runtime: Runtime,
    /// Whether this is a step of an image's build.
    pub building: bool,
    /// The copies of `libcuda` that the runtime has mounted from the host.
    #[serde(rename = "lent")]
    pub mounted: Vec<String>,
    /// The version of the image's `cuda-compat` package, which the runtime uses on an older driver.
    pub compat: Option<DriverVersion>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Runtime {
    Docker,
    Podman,
    Apptainer,
    Kubernetes,
    #[default]
    Other,
}

impl Runtime {
    /// Whether `NVIDIA_VISIBLE_DEVICES` and `NVIDIA_DRIVER_CAPABILITIES` decide what a container gets. Podman goes by a
    /// CDI file and Apptainer by `--nv`.
    pub fn reads_nvidia_variables(self) -> bool {
        !matches!(self, Self::Podman | Self::Apptainer)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Docker => "Docker container",
            Self::Podman => "Podman container",
            Self::Apptainer => "Apptainer container",
            Self::Kubernetes => "Kubernetes pod",
            Self::Other => "container",
        }
    }
}

/// A host's container engines, and what it has of the NVIDIA Container Toolkit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Engines {
    pub docker: bool,
    pub podman: bool,
    /// A kubelet, with containerd.
    pub kubernetes: bool,
    /// `nvidia-ctk`, or the runtime of earlier releases.
    pub toolkit: bool,
    /// The hook that Docker's `--gpus` calls.
    pub hook: bool,
    /// A file that describes NVIDIA's GPUs in the Container Device Interface.
    pub cdi: bool,
    /// Whether containerd's settings name NVIDIA's runtime. `None` if they cannot be read.
    pub containerd: Option<bool>,
}

/// Where in a Slurm cluster this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "place", rename_all = "kebab-case")]
pub enum Slurm {
    /// Slurm's commands are here, and this is no job.
    Outside,
    /// The shell of `salloc`, which stays where it was typed.
    Allocation,
    /// With the number of GPUs that it was given on this node.
    Job { gpus: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rights {
    /// Root, on a machine without `sudo`.
    Root,
    Sudo,
    None,
}

/// An environment module, with the items of `LD_LIBRARY_PATH` that it added.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EnvironmentModule {
    pub name: String,
    pub folders: Vec<String>,
}
