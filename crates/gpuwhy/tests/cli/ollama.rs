//! Ollama's own layouts, which conda's builds do not have, and servers that answer badly. The real one is in the lab.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;

use crate::binary::{Run, write};
use crate::native::gpu_code;
use crate::world::World;

/// Nothing listens on port 0.
const NO_SERVER: &str = "127.0.0.1:0";

/// With a backend for CUDA 12 that has code for 6.1, and one for CUDA 13 that has it for 8.6.
fn installed(base: &str) -> World {
    let world = World::without_framework("home".as_ref());
    world.program("bin/ollama", "", &[]);
    world.shared("lib/ollama/libggml-base.so", base, &[]);
    for (cuda, format, architecture) in [(12, 7, 61), (13, 8, 86)] {
        let runtime = format!("lib/ollama/cuda_v{cuda}/libcudart.so.{cuda}");
        world.shared(&runtime, "", &[]);
        let links = [runtime.as_str(), "lib/ollama/libggml-base.so"];
        world.shared(&format!("lib/ollama/cuda_v{cuda}/libggml-cuda.so"), &gpu_code(architecture, format), &links);
    }
    world
}

fn with_runners() -> World {
    installed("void ggml_nvml_init(void) {}")
}

fn check(world: &World, variables: &[(&str, &str)], machine: [&str; 2]) -> String {
    let arguments = ["bin/ollama", "--json", "--assume-gpu", machine[0], "--assume-driver", machine[1]];
    let run = Run::of(world.command(&arguments).env("OLLAMA_HOST", NO_SERVER).envs(variables.iter().copied()));
    let location = run.json()["frameworks"][0]["location"].as_str().unwrap().to_owned();
    format!("{} {}", location.rsplit('/').next().unwrap(), run.gist())
}

#[test]
fn it_takes_the_newest_backend_that_fits() {
    let world = with_runners();
    assert_eq!(check(&world, &[], ["8.6", "580"]), "cuda_v13 0 gpu");
    assert_eq!(check(&world, &[], ["6.1", "580"]), "cuda_v12 0 gpu");
    assert_eq!(check(&world, &[], ["6.1", "470"]), "cuda_v12 1 cpu driver-too-old");
    assert_eq!(check(&world, &[], ["8.9", "580"]), "cuda_v12 1 cpu arch-unsupported");
    let forced = |library| check(&world, &[("OLLAMA_LLM_LIBRARY", library)], ["6.1", "580"]);
    assert_eq!(forced("\"cuda_v12\""), "cuda_v12 0 gpu");
    assert_eq!([forced("cuda_v13"), forced("cpu")], ["cuda_v12 1 cpu override-wrong"; 2]);
}

#[test]
fn only_runners_fall_back_to_another_backend() {
    for (world, result) in [(with_runners(), "cuda_v12 0 gpu"), (installed(""), "cuda_v13 1 cpu library-missing")] {
        let runtime = "lib/ollama/cuda_v12/libcudart.so.12";
        world.shared("lib/ollama/cuda_v12/libggml-cuda.so", &gpu_code(86, 7), &[runtime]);
        fs::remove_file(world.home.join("lib/ollama/cuda_v13/libcudart.so.13")).unwrap();
        assert_eq!(check(&world, &[], ["8.6", "580"]), result);
    }
}

#[test]
fn the_third_generation_has_a_floor_for_drivers_and_tries_vulkan() {
    let world = with_runners();
    world.program("lib/ollama/llama-server", "", &[]);
    let runtime = "lib/ollama/cuda_v12/libcudart.so.12";
    world.shared("lib/ollama/cuda_v12/libggml-cuda.so", &gpu_code(120, 8), &[runtime]);
    assert_eq!(check(&world, &[], ["12.0", "570"]), "cuda_v12 0 gpu");
    assert_eq!(check(&world, &[], ["12.0", "535"]), "cuda_v12 1 cpu driver-too-old");
    world.shared("lib/ollama/vulkan/libggml-vulkan.so", "", &[]);
    assert_eq!(check(&world, &[], ["12.0", "535"]), "cuda_v12 1 unknown driver-too-old");
    assert_eq!(check(&world, &[("OLLAMA_VULKAN", "0")], ["12.0", "535"]), "cuda_v12 1 cpu driver-too-old");
}

#[test]
fn a_program_without_its_folder_has_no_gpu() {
    let world = with_runners();
    fs::remove_dir_all(world.home.join("lib")).unwrap();
    assert_eq!(check(&world, &[], ["8.6", "580"]), "bin 1 cpu cpu-only-build");
}

#[test]
fn a_users_unit_is_read_as_systemd_reads_it() {
    let world = with_runners();
    let unit = world.home.join(".config/systemd/user/ollama.service");
    write(&unit, format!("[Service]\nExecStart=-{}/bin/ollama serve\n", world.home.display()));
    write(&world.home.join("variables"), "# none\nCUDA_VISIBLE_DEVICES=\"-1\"\n");
    let file = format!("EnvironmentFile=-{}/variables", world.home.display());
    for (lines, is_hidden) in [
        ("Environment=A=1 \\\n# a comment\n  \"CUDA_VISIBLE_DEVICES=-1\"", true),
        ("Environment = 'A=b c' CUDA_VISIBLE_DEVICES=\r\n", true),
        ("Environment=CUDA_VISIBLE_DEVICES=-1\nEnvironment=", false),
        ("Environment=CUDA_VISIBLE_DEVICES=-1\nUnsetEnvironment=CUDA_VISIBLE_DEVICES", false),
        ("#Environment=CUDA_VISIBLE_DEVICES=-1\n[Install]\nEnvironment=CUDA_VISIBLE_DEVICES=-1", false),
        (&format!("{file}\nEnvironment=CUDA_VISIBLE_DEVICES=0"), true),
    ] {
        write(&unit.with_extension("service.d").join("override.conf"), format!("\u{feff}[Service]\n{lines}\n"));
        let expected = if is_hidden { "cuda_v13 1 cpu devices-hidden" } else { "cuda_v13 0 gpu" };
        assert_eq!(check(&world, &[], ["8.6", "580"]), expected, "{lines}");
    }
}

#[test]
fn a_server_that_answers_rubbish_or_nothing_leaves_the_verdict_open() {
    let world = with_runners();
    world.shared("lib/ollama/cuda_v12/libggml-cuda.so", &gpu_code(86, 7), &["lib/ollama/cuda_v12/libcudart.so.12"]);
    for (answer, words) in [
        ("SSH-2.0\r\n", "/api/ps"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n<html>", "did not answer as Ollama does"),
        ("HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\n\r\n", "status 302"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 999999999999\r\n\r\n{", "no answer in 2 seconds"),
        ("", "no answer in 2 seconds"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let server = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            stream.read_exact(&mut [0; 4]).unwrap();
            stream.write_all(answer.as_bytes()).unwrap();
            let _ = stream.read_to_end(&mut Vec::new());
        });
        let run = Run::of(world.command(&["bin/ollama", "--json"]).env("OLLAMA_HOST", address));
        server.join().unwrap();
        assert_eq!(run.gist(), "3 unknown server-unseen", "{answer}");
        run.assert_says(words);
    }
}
