//! What there is to know of a package that is plain data.

use crate::logs::Message;
use crate::package_id::PackageId;
use crate::version::Capability;

/// A variable and its value. An empty value is for one that has to be removed.
pub type Assignment = (&'static str, &'static str);

pub struct About {
    pub id: PackageId,
    pub title: &'static str,
    /// Its other names on gpuwhy's command line.
    pub aliases: &'static [&'static str],
    /// Further modules whose place the interpreter is asked for. None of them is imported.
    pub modules: &'static [&'static str],
    /// The distributions that bear on it. A `*` at the end stands for any rest.
    pub related: &'static [&'static str],
    /// The usual distributions that install it, each over the others.
    pub variants: &'static [&'static str],
    /// Distributions that have to be of the same build.
    pub add_ons: &'static [&'static str],
    /// How the names of its own libraries start, without `lib`.
    pub own_libraries: &'static [&'static str],
    /// Parts of the paths that a process has mapped once it has imported it.
    pub mapped_files: &'static [&'static str],
    /// The module that holds its compiled code, if that is another.
    pub native_module: Option<&'static str>,
    /// Whether it computes nothing itself, and hands its work to another package.
    pub is_frontend: bool,
    /// The variables that its verdict depends on, and what each does.
    pub variables: &'static [(&'static str, &'static str)],
    /// What it prints that is no cause's own message.
    pub messages: &'static [&'static Message],
    /// The code that people use to ask it for a GPU, as the argument of `python -c`.
    pub one_liner: &'static str,
    /// Whether `gpuwhy test` has a computation for it.
    pub has_trial: bool,
    /// The newest release whose load plan was compared with the real thing.
    pub newest_known: Option<(u32, u32)>,
    /// How a program comes to run it on the GPU.
    pub how_to_choose_gpu: Option<&'static str>,
    /// How a program can make it find wheels that it does not search.
    pub own_way_to_wheels: Option<&'static str>,
    /// Its functions that start CUDA, by their names inside it.
    pub starts: &'static [&'static str],
    /// Its function that loads NVIDIA's wheels.
    pub preloads_with: Option<&'static str>,
    /// Those of its variables that it reads once, as it is imported.
    pub read_at_import: &'static [&'static str],
    /// Whether it matters only to a program that is known to compute with it, since other packages bring it along.
    pub is_tool: bool,
    /// Whether the packages that require it mostly import it only when it is needed, or go on without it.
    pub is_optional: bool,
    /// The add-ons that it cannot compute without.
    pub needs: &'static [PackageId],
    /// Where most of it serves the CPU: the one module that uses a GPU, and the distribution that people install for that.
    pub gpu_part: Option<(&'static str, &'static str)>,
    pub builds: Builds,
    pub controls: ControlVariables,
}

/// What the choice of one of its builds depends on.
pub struct Builds {
    /// Whether it takes cuDNN from NVIDIA's wheels, whose files all packages of an environment share.
    pub shares_cudnn: bool,
    /// Whether it has an index of its own with a build for each CUDA. Such a build pins NVIDIA's wheels, has them inside
    /// it on Windows, and has other packages compiled against it.
    pub has_own_index: bool,
    /// Whether each release has only one CUDA, so that another CUDA would take an older release.
    pub one_cuda_per_release: bool,
    /// The first release whose GPU build the installer's own index has.
    pub oldest_installable: (u32, u32, u32),
    /// NVIDIA's wheels that it needs though it loads none of their libraries.
    pub header_wheels: &'static [&'static str],
    /// conda-forge's package, and the pattern of its CUDA builds.
    pub conda: Option<(&'static str, &'static str)>,
    /// The conda package that holds its files, if that has another name than its module.
    pub conda_files: Option<&'static str>,
    pub conda_has_windows: bool,
    /// How an add-on is brought to fit its host.
    pub fit: Fit,
    /// An add-on's distributions for each CUDA, the best first.
    pub cuda_builds: &'static [CudaBuild],
    /// What an installer is given to compile it with CUDA.
    pub compile_with: &'static [&'static str],
    /// The distribution with its GPU builds, where only its makers' own index has current ones.
    pub makers_index: Option<&'static str>,
    /// The first release that needs no cuDNN.
    pub without_cudnn: Option<&'static str>,
    /// How to get the libraries that it needs besides CUDA's.
    pub other_libraries: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// Which of its builds would fit is not known.
    Unknown,
    /// It has a release for each of its host's, on the host's index.
    FollowsHost,
    /// Each release is for one of its host's, and is what the user came for.
    HostFollows,
    /// A newer release fits more.
    Newer,
}

pub struct CudaBuild {
    pub distribution: &'static str,
    pub cuda: u32,
    pub oldest_gpu: Capability,
}

/// What `gpuwhy run` sets for it.
pub struct ControlVariables {
    /// Has it take memory only as it needs it. It is for a package that otherwise reserves most.
    pub grow: Option<Assignment>,
    pub cpu: Option<Assignment>,
    pub strict: Option<Assignment>,
    /// A variable that a program can set to get round `--memory`.
    pub own_limit: Option<&'static str>,
    /// Whether `--placement` shows where its operations run.
    pub tells_placement: bool,
}

impl About {
    /// For the fields that a package has no use for.
    pub const BLANK: Self = Self {
        id: PackageId(""),
        title: "",
        aliases: &[],
        modules: &[],
        related: &[],
        variants: &[],
        add_ons: &[],
        own_libraries: &[],
        mapped_files: &[],
        native_module: None,
        is_frontend: false,
        variables: &[],
        messages: &[],
        one_liner: "",
        has_trial: false,
        newest_known: None,
        how_to_choose_gpu: None,
        own_way_to_wheels: None,
        starts: &[],
        preloads_with: None,
        read_at_import: &[],
        is_tool: false,
        is_optional: false,
        needs: &[],
        gpu_part: None,
        builds: Builds::BLANK,
        controls: ControlVariables::BLANK,
    };
}

impl Builds {
    pub const BLANK: Self = Self {
        shares_cudnn: false,
        has_own_index: false,
        one_cuda_per_release: false,
        oldest_installable: (0, 0, 0),
        header_wheels: &[],
        conda: None,
        conda_files: None,
        conda_has_windows: true,
        fit: Fit::Unknown,
        cuda_builds: &[],
        compile_with: &[],
        makers_index: None,
        without_cudnn: None,
        other_libraries: None,
    };
}

impl ControlVariables {
    pub const BLANK: Self = Self { grow: None, cpu: None, strict: None, own_limit: None, tells_placement: false };
}
