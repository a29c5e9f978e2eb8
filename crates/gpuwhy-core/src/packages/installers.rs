//! What pip, uv and Poetry print when they cannot install a package.

use crate::logs::{Message, messages};

/// The page with JAX's builds from before its plugins.
pub const JAX_WITH_CUDA: &str = "https://storage.googleapis.com/jax-releases/jax_cuda_releases.html";
/// The one with its builds for the CPU that the default index no longer has.
pub const JAX_FOR_CPU: &str = "https://storage.googleapis.com/jax-releases/jax_releases.html";

messages! {
    /// A package that uv finds, but not for this system.
    NOT_FOR_SYSTEM [
        "^{because|and} {w}{=|<|>|[}~has no wheels with a matching platform tag",
        "all versions of {w} have no wheels with a matching platform tag",
        "^but {w} (v~) only has wheels for the following platform",
    ];
    /// The wheel tag of the system that uv installs for.
    SYSTEM ["matching platform tag (e.g., {w})", "hint: You're on ~({w}), but"];
    /// The oldest macOS that the package's wheel for Apple silicon takes.
    OFFERS_MACOS ["the following platform{|s}:…macosx_{v}_{v}_{arm64|universal2}"];
    /// The minor version of the glibc that its wheel for PCs takes.
    OFFERS_GLIBC ["the following platform{|s}:…manylinux_2_{v}_x86_64"];
    /// A package that uv finds, but not for this Python.
    NOT_FOR_PYTHON [
        "^{because|and} {w}{=|<|>|[}~has no wheels with a matching Python",
        "all versions of {w} have no wheels with a matching Python",
        "^but {w} (v~) only has wheels with the following Python",
    ];
    /// The minor version of the Python 3 that uv installs for.
    PYTHON ["hint: You{ require|'re using} CPython 3.{v}"];
    /// One match for each Python that the package has a wheel for.
    OFFERS_PYTHON ["with the following Python~tag{|s}:~~cp3{8|9|10|11|12|13|14}$"];
    /// The package and the release that those are of.
    OFFERS_RELEASE ["only found wheels for {w} (v{v})", "^but {w} (v{v}) only has wheels with"];
    /// A package of which pip or Poetry finds no wheel at all, or only the placeholder of one of NVIDIA's wheels.
    NO_RELEASE ["satisfies the requirement {w}~~~(from versions: {none|0.0.1.dev5})", "Unable to find installation candidates for {w} ({v}"];
    /// A package, the bounds on its version that cannot be met, the releases that pip lists, and the installer.
    NOT_OFFERED [];
    /// The same for any package, without its version.
    NONE_OF_ANY ["No matching distribution found for {w}"];
    /// The releases that pip lists end with the last for Windows.
    GCS_ENDS_EARLY ["satisfies the requirement tensorflow-io-gcs-filesystem…, 0.31.0)"];
    FETCHES_GPU_WHEEL [
        "{Collecting|Downloading|Failed to download} {torch|nvidia|tensorflow|jaxlib|jax-cuda|jax_cuda|cupy|triton|onnxruntime|paddlepaddle}",
    ];
    INSTALL_DONE ["Successfully installed", "^Installed {v} package"];
    INDEX_UNREACHED ["Retrying (Retry(total=0", "Could not fetch URL"];
    NO_INDEX ["pip{|3} install~~~--no-index"];
    /// Where one run of pip ends, or one that asks an index begins.
    OTHER_RUN ["Successfully installed", "Looking in indexes:"];
    /// pip takes wheels for musl, or runs in Python's image for Alpine.
    ON_MUSL [
        "{Downloading|Using cached}~~~musllinux_{v}_{v}_{x86_64|aarch64}.whl",
        "{FROM|FROM docker.io/library/|docker run~~}python:{|{v}-}alpine",
    ];
    ON_GLIBC ["{Downloading|Using cached}~~~manylinux", "python:{|{v}-}{slim|bookworm|bullseye|trixie}"];
    INDEX_FOR_CUDA ["{ --index-url|Looking in indexes:}~~/whl/cu{v}"];
    /// pip asks no index besides one of PyTorch's, which has this label.
    ONLY_TORCH_INDEX [];
    UNSOLVED ["No solution found when resolving", "have conflicting dependencies", "ResolutionImpossible", "version solving failed"];
    /// The release of PyTorch that a package or the user asks for.
    ASKS_FOR_TORCH ["{depends on|you require|user requested} torch{==| (}{v}"];
    ASKS_FOR_TORCH_FROM ["{depends on|you require|user requested} torch{|<{v},}>={v}"];
    ASKS_FOR_TORCH_BELOW ["{depends on|you require|user requested} torch{|>={v},}<{v}"];
    /// The rest of the name of one of NVIDIA's wheels, and the release that is asked for.
    ASKS_FOR_LIBRARY ["{depends on|you require|user requested} nvidia-{w}=={v}", "depends on nvidia-{w}{platform~~=={v}", "depends on nvidia-{w}{sys_platform~~=={v}"];
    ASKS_FOR_LIBRARY_FROM ["{depends on|you require|user requested} nvidia-{w}{|<{v},}>={v}"];
}
