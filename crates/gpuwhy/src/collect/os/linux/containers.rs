//! The container that this is, or the engines that could start one. `root` is as for `host::collect`.

use gpuwhy_core::facts::{Container, Engines, Runtime, suffix};
use gpuwhy_core::text::file_name;
use gpuwhy_core::version::DriverVersion;

use crate::collect::disk::{self, variable};

/// What is mounted, and where.
fn mounts(root: &str) -> Vec<(String, String)> {
    let text = disk::read(&format!("{root}/proc/self/mountinfo")).unwrap_or_default();
    let pair = |line: &str| {
        let mut fields = line.split(' ').skip(3).map(|field| field.replace("\\040", " "));
        Some((fields.next()?, fields.next()?))
    };
    text.lines().filter_map(pair).collect()
}

/// The toolkit keeps `cuda-compat` in `compat`, conda in `cuda-compat`, and NVIDIA's images in `compat/lib.real`.
fn in_compat_folder(file: &str) -> bool {
    let folders = file.rsplit('/').skip(1).take(2);
    folders.flat_map(|folder| folder.split(['-', '_'])).any(|word| word == "compat")
}

/// NVIDIA's runtime used to mount the image's `cuda-compat` over the library folder, where its path no longer tells.
pub fn is_compat(file: &str) -> bool {
    in_compat_folder(file) || mounts("").iter().any(|(source, place)| place == file && in_compat_folder(source))
}

fn is_driver(path: &str) -> bool {
    file_name(path).starts_with("libcuda.so")
}

/// The copies of `libcuda` that a runtime has mounted from the host.
pub(super) fn mounted_drivers(root: &str) -> Vec<String> {
    let drivers = mounts(root).into_iter().filter(|(source, place)| is_driver(place) && !in_compat_folder(source));
    drivers.map(|(_, place)| place).collect()
}

pub(super) fn inside(root: &str) -> Option<Container> {
    let exists = |path: &str| disk::exists(&format!("{root}{path}"));
    let own = |name: &str| if root.is_empty() { variable(name) } else { None };
    let mounts = mounts(root);
    let given_by =
        |maker: &str| mounts.iter().any(|(source, place)| place.starts_with("/etc/") && source.contains(maker));
    let by_buildkit = given_by("/buildkit/executor/");
    let podman_note = disk::read(&format!("{root}/run/.containerenv"));
    // BuildKit leaves no /.dockerenv. Apptainer passes the host's variables on, and so comes first.
    let runtime = if exists("/.singularity.d") || own("APPTAINER_CONTAINER").or(own("SINGULARITY_CONTAINER")).is_some()
    {
        Runtime::Apptainer
    } else if by_buildkit {
        Runtime::Docker
    } else if own("KUBERNETES_SERVICE_HOST").is_some() || given_by("/kubelet/pods/") {
        Runtime::Kubernetes
    } else if exists("/run/.containerenv") || own("container").is_some_and(|name| name == "podman") {
        Runtime::Podman
    } else if exists("/.dockerenv") || given_by("/docker/containers/") {
        Runtime::Docker
    } else {
        return None;
    };
    let building = match runtime {
        // `podman build` runs its steps through Buildah.
        Runtime::Podman => podman_note.is_some_and(|text| text.contains("engine=\"buildah")),
        // Apptainer keeps the `%post` section in this file while it runs.
        Runtime::Apptainer => exists("/.post.script"),
        _ => by_buildkit,
    };
    let compat = disk::list(&format!("{root}/usr/local/cuda/compat")).into_iter().filter(|name| is_driver(name));
    Some(Container {
        runtime,
        building,
        mounted: mounted_drivers(root),
        compat: compat.filter_map(|name| suffix(&name)).find(|version| version.major() > 100).map(DriverVersion),
    })
}

pub(super) fn engines(root: &str) -> Engines {
    // The last is where NVIDIA's operator for Kubernetes installs the toolkit.
    let folders = ["/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/nvidia/toolkit"];
    let has = |name: &str| folders.iter().any(|folder| disk::exists(&format!("{root}{folder}/{name}")));
    let (docker, podman, kubernetes) = (has("dockerd"), has("podman"), has("kubelet") && has("containerd"));
    if !(docker || podman || kubernetes) {
        return Engines::default();
    }
    let files = |folder: &str| disk::children(&format!("{root}{folder}"));
    let mut specs = files("/etc/cdi").into_iter().chain(files("/var/run/cdi"));
    let settings = [format!("{root}/etc/containerd/config.toml")].into_iter().chain(files("/etc/containerd/conf.d"));
    let settings: Option<Vec<String>> =
        settings.filter(|file| disk::exists(file)).map(|file| disk::read(&file)).collect();
    Engines {
        docker,
        podman,
        kubernetes,
        toolkit: has("nvidia-ctk") || has("nvidia-container-runtime"),
        hook: has("nvidia-container-runtime-hook"),
        cdi: specs.any(|file| {
            disk::read(&file).map_or(file_name(&file).contains("nvidia"), |text| text.contains("nvidia.com/gpu"))
        }),
        containerd: settings.map(|texts| texts.iter().any(|text| text.contains("nvidia"))),
    }
}
