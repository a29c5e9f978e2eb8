//! What nvcc, CMake and programs outside Python print. Most lines are from real runs, with CUDA 12.0 to 13.

use crate::explain_messages::gist;
use crate::explain_vendors::advice;

#[test]
fn a_refused_architecture_gets_a_toolkit_that_has_it() {
    for (number, toolkit) in [
        ("30", "CUDA 10.2"),
        ("35", "CUDA 11.8"),
        ("61", "CUDA 12.9"),
        ("90a", "toolkit 11.8"),
        ("120", "toolkit 12.8"),
        ("121", "toolkit 12.9"),
        ("110", "toolkit 13.0"),
    ] {
        for line in [
            format!("nvcc fatal   : Unsupported gpu architecture 'compute_{number}'"),
            format!("nvcc fatal   : Value 'sm_{number}' is not defined for option 'gpu-architecture'"),
        ] {
            assert_eq!(gist(&[&line]), "fails compiler-mismatch");
            assert!(advice(&[&line]).contains(toolkit), "{line}: {}", advice(&[&line]));
        }
    }
}

#[test]
fn the_gcc_to_install_is_one_that_the_toolkit_takes() {
    for (last, package) in [(8, "g++-8"), (10, "g++-10"), (14, "g++-12")] {
        let line =
            format!("error: #error -- unsupported GNU version! gcc versions later than {last} are not supported!");
        assert!(advice(&[&line]).contains(&format!("apt install {package}\n")), "{}", advice(&[&line]));
    }
    let line = "/usr/include/c++/11/bits/std_function.h:435:145: error: parameter packs not expanded with '...':";
    assert!(advice(&[line]).contains("apt install g++-10\n"));
}

#[test]
fn cmake_is_told_where_the_toolkit_is_in_a_way_that_it_reads() {
    for message in ["Failed to find nvcc.\n\n  Compiler requires the CUDA toolkit.", "Specify CUDA_TOOLKIT_ROOT_DIR"] {
        let lines = ["CMake Error at CMakeLists.txt:2 (message):", message];
        assert_eq!(gist(&lines), "fails compiler-missing");
        assert!(advice(&lines).contains("first on `PATH`") && !advice(&lines).contains("torch"), "{}", advice(&lines));
    }
}

#[test]
fn an_error_in_the_source_is_traced_to_the_toolkit_or_the_target() {
    for (line, cause, step) in [
        ("tex.cu(1): error: texture is not a template", "compiler-mismatch", "toolkit 11.8"),
        (r#"old.cu(2): error: class "cudaDeviceProp" has no member "clockRate""#, "compiler-mismatch", "toolkit 12.9"),
        (r#"hf.cu(2): error: identifier "__hfma2" is undefined"#, "arch-unsupported", "-arch=sm_86"),
        (
            r#"mathcalls.h(79): error: exception specification is incompatible with that of previous function "cospi""#,
            "compiler-mismatch",
            "older glibc",
        ),
    ] {
        assert_eq!(gist(&[line]), format!("fails {cause}"));
        assert!(advice(&[line]).contains(step), "{line}");
    }
}

#[test]
fn a_shell_without_nvcc_is_an_error_only_for_a_build() {
    let absent = "bash: nvcc: command not found";
    assert_eq!(gist(&[absent]), "unknown ~compiler-missing");
    assert_eq!(gist(&[absent, "make: *** [Makefile:2: a] Error 127"]), "fails compiler-missing");
    assert_eq!(gist(&[absent, ">>> torch.cuda.is_available()", "False"]), "cpu cpu-only-build?");
    assert_eq!(gist(&[absent, ">>> torch.cuda.is_available()", "True"]), "gpu");
    let of_ubuntu = "Command 'nvcc' not found, but can be installed with:";
    assert_eq!(gist(&[of_ubuntu, "PyTorch does not see my GPU"]), "unknown ~cpu-only-build?");
}

#[test]
fn gromacs_is_not_told_to_replace_pytorch() {
    let fatal =
        ["Fatal error:", "Cannot run short-ranged nonbonded interactions on a GPU because no GPU is", "detected."];
    assert_eq!(gist(&fatal), "fails driver-not-loaded?");
    assert!(!advice(&fatal).contains("torch"));
    let running = |why: &str| gist(&[&format!("Running on 1 node with total 2 cores (GPU detection failed: {why})")]);
    assert_eq!(running("No valid CUDA driver found"), "cpu driver-not-loaded?");
    assert!(running("unknown error").starts_with("cpu driver-stuck"));
}

#[test]
fn pytorchs_own_checks_of_an_extension_give_the_versions_to_install() {
    let toolkit = "RuntimeError: ('The detected CUDA version (%s) mismatches the version that was used to compilePyTorch (%s). \
                   Please make sure to use the same CUDA versions.', '12.4', '13.0')";
    assert!(advice(&[toolkit]).contains("CUDA_HOME=/usr/local/cuda-13.0"), "{}", advice(&[toolkit]));
    let gcc = "RuntimeError: The current installed version of g++ (11.4.0) is greater than the maximum required version by \
               CUDA 11.3. Please make sure to use an adequate version of g++ (>=5.0.0, <11.0).";
    assert!(advice(&[gcc]).contains("apt install g++-10\n"), "{}", advice(&[gcc]));
    assert_eq!(
        gist(&["error: nvcc not found at '/usr/local/cuda/bin/nvcc'. Ensure CUDA path is correct."]),
        "fails compiler-missing"
    );
}

#[test]
fn a_misspelt_list_of_architectures_is_no_reason_to_replace_pytorch() {
    let refusing = |value: &str| gist(&[&format!("ValueError: Unknown CUDA arch ({value}) or GPU not supported")]);
    assert_eq!(["86", "8.0,8.6", "sm_89"].map(refusing), ["fails override-wrong"; 3]);
    assert_eq!(refusing("12.0"), "fails arch-unsupported?");
}
