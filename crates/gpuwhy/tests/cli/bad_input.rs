use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::Command;

use gpuwhy::collect::loader::{Linker, Process, System};
use gpuwhy::collect::nvidia::fatbin;
use gpuwhy_core::facts::{Need, Open};

use crate::binary::Run;
use crate::world::{World, library};

const CUFFT: &str = "nvidia/cufft/lib/libcufft.so.11";

#[test]
fn a_hung_or_crashing_driver_leaves_the_other_checks_standing() {
    let world = World::new();
    let hung = || Run::of(world.command(&["--json", "--timeout", "2"]).env("TEST_DRIVER", "hang"));
    assert_eq!(hung().gist(), "3 unknown driver-stuck");
    assert_eq!(world.check(&[("TEST_DRIVER", "crash")]).gist(), "1 fails driver-stuck");
    fs::remove_file(world.site.join(CUFFT)).unwrap();
    assert_eq!(hung().gist(), "1 cpu library-missing driver-stuck");
}

#[test]
fn a_damaged_library_is_named() {
    let world = World::new();
    let path = world.site.join(CUFFT);
    let whole = fs::read(&path).unwrap();
    let damages: [(&dyn Fn(), &str, &str); 7] = [
        (&|| fs::write(&path, "").unwrap(), "cpu", "too short"),
        (&|| fs::write(&path, "<html>".repeat(50)).unwrap(), "cpu", "no ELF header"),
        (&|| fs::write(&path, &whole[..2000]).unwrap(), "fails", "cut short"),
        (&|| fs::write(&path, [&whole[..4], &[1], &whole[5..]].concat()).unwrap(), "cpu", "32-bit"),
        (&|| symlink(&path, &path).unwrap(), "cpu", "leads back to itself"),
        (&|| symlink("gone", &path).unwrap(), "cpu", "does not exist"),
        (&|| assert!(Command::new("mkfifo").arg(&path).status().unwrap().success()), "cpu", "not a regular file"),
    ];
    for (damage, verdict, words) in damages {
        fs::remove_file(&path).unwrap();
        damage();
        let run = world.check(&[]);
        assert!(run.gist().starts_with(&format!("1 {verdict} library-broken")), "{words}: {}", run.out);
        assert!(run.out.contains(words) && run.out.contains(CUFFT), "{}", run.out);
    }
}

#[test]
fn an_unreadable_folder_is_named() {
    let world = World::new();
    let folder = world.site.join("nvidia/cufft/lib");
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o000)).unwrap();
    let mut command = world.command(&["--json"]);
    // SAFETY: these are bare system calls. They take from root the two rights that override a file's mode.
    unsafe {
        command.pre_exec(|| {
            for right in [rustix::thread::CapabilitySet::DAC_OVERRIDE, rustix::thread::CapabilitySet::DAC_READ_SEARCH] {
                let _ = rustix::thread::remove_capability_from_bounding_set(right);
            }
            Ok(())
        });
    }
    let run = Run::of(&mut command);
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(run.gist(), "1 cpu library-broken");
    assert!(run.out.contains("a folder that this user may not read"), "{}", run.out);
}

#[test]
fn odd_paths_stay_text_in_reports_and_in_fixes() {
    for name in [&b"my env's $(touch x) `y`"[..], b"caf\xe9 \x1b[31m\n"] {
        let world = World::named(OsStr::from_bytes(name));
        world.tensorflow(&["cuda_runtime", "cublas", "cufft", "cusparse", "cudnn"]);
        assert_eq!(world.check(&[]).gist(), "1 cpu library-not-on-path");
        for command in ["check", "libs", "devices"] {
            assert!(!Run::of(world.command(&[command]).env_remove("HOME")).out.contains(['\x1b', '\u{fffd}']));
        }
        assert_eq!(world.after_fix(&[]).gist(), "0 gpu");
        assert!(!world.home.join("x").exists());
    }
}

#[test]
fn corrupt_tables_never_panic_the_loader_model() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("libsample.so");
    library(&path, "#include <stdio.h>\nvoid *used = puts;", &["-Wl,--hash-style=both,-z,noseparate-code".as_ref()]);
    let (whole, process) = (fs::read(&path).unwrap(), Process::own());
    let system = System::of(&process.program, std::time::Duration::from_secs(60));
    let (mut random, mut refused) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..1500 {
        let mut bytes = whole.clone();
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..bytes.len().min(4400) - 8);
            bytes[at..at + random.usize(1..9)].fill([0, 0xff, random.u8(..)][random.usize(..3)]);
        }
        fs::write(&path, bytes).unwrap();
        let outcome =
            Linker::start(&system, &process, Box::new(|| &[])).0.open(&Open::new(path.to_str().unwrap(), Need::Import));
        refused += usize::from(!outcome.unwrap().failures.is_empty());
        assert!(fatbin::code(path.to_str().unwrap()).is_absent());
    }
    assert!((100..1400).contains(&refused), "{refused}");
}
