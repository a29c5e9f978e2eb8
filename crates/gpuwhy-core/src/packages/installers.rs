//! What pip, uv and Poetry print when they cannot install a package.

use crate::logs::{Message, messages};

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
    /// A package of which pip finds no release at all, or only the placeholder of one of NVIDIA's wheels.
    NO_RELEASE ["satisfies the requirement {w}~~~(from versions: {none|0.0.1.dev5})"];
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
    UNSOLVED ["No solution found when resolving", "have conflicting dependencies", "ResolutionImpossible", "version solving failed"];
    /// The release of PyTorch that a package or the user asks for.
    ASKS_FOR_TORCH ["{depends on|you require|user requested} torch{==| (}{v}"];
    ASKS_FOR_TORCH_FROM ["{depends on|you require|user requested} torch{|<{v},}>={v}"];
    ASKS_FOR_TORCH_BELOW ["{depends on|you require|user requested} torch{|>={v},}<{v}"];
    /// The rest of the name of one of NVIDIA's wheels, and the release that is asked for.
    ASKS_FOR_LIBRARY ["{depends on|you require|user requested} nvidia-{w}~~~=={v}"];
}
