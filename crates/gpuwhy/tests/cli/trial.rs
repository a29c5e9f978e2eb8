//! `test`, on a driver that pretends to run our kernel and a TensorFlow that prints what `trial.py` would.

use serde_json::json;

use crate::binary::Run;
use crate::world::{HEALTHY_TRIAL, World};

fn world(framework: &str) -> World {
    let world = World::new();
    world.tensorflow_for_trial(framework);
    world
}

fn tested(world: &World, kernel: &str) -> Run {
    Run::of(world.command(&["test", "--json", "--time-limit", "3s"]).env("TEST_KERNEL", kernel))
}

#[test]
fn a_healthy_machine_shows_where_the_gpu_starts_to_win() {
    let world = world(HEALTHY_TRIAL);
    let run = tested(&world, "0");
    assert_eq!(run.gist(), "0 gpu");
    assert_eq!(run.json()["driver"][0]["right"], true);
    assert_eq!(run.json()["frameworks"][0]["gpu_wins_from"], 256);
    let text = world.run(&["test"]);
    assert!(text.out.contains("The GPU is faster from size 256 on.") && text.out.contains('█'), "{}", text.out);
    assert_eq!(text.err, "Testing the driver\nTesting TensorFlow\n");
}

#[test]
fn the_drivers_fault_is_told_from_the_frameworks() {
    let world = world(HEALTHY_TRIAL);
    assert_eq!(tested(&world, "wrong").gist(), "1 fails wrong-result");
    assert_eq!(tested(&world, "46").gist(), "1 fails gpu-exclusive-mode");
    assert_eq!(tested(&world, "700").gist(), "1 fails test-failed");

    let run = tested(&self::world("raise ValueError('odd')"), "0");
    assert_eq!(run.gist(), "1 fails test-failed check-contradicted");
    let evidence = json!(["ValueError: odd", "our own kernel ran, so the driver and the GPU are in order"]);
    assert_eq!(run.json()["findings"][0]["evidence"], evidence);
}

#[test]
fn a_failure_is_explained() {
    let crash = "raise RuntimeError('CUDA error: no kernel image is available for execution on the device')";
    assert_eq!(tested(&world(crash), "0").gist(), "1 fails arch-unsupported check-contradicted");
    let wrong = HEALTHY_TRIAL.replace("right=True", "right=False");
    assert_eq!(tested(&world(&wrong), "0").gist(), "1 fails wrong-result check-contradicted");
}

#[test]
fn a_kernel_that_runs_out_of_time_is_no_failure() {
    assert_eq!(tested(&world(HEALTHY_TRIAL), "hang").gist(), "3 unknown test-failed");
}

#[test]
fn a_framework_that_hangs_is_ended() {
    let run = tested(&world("say(doing='thinking'); time.sleep(600)"), "0");
    assert_eq!(run.gist(), "3 unknown test-failed");
    assert!(run.out.contains("while thinking") && run.out.contains("--time-limit"), "{}", run.out);
}
