//! The loader model against glibc's own loader, on seeded trees of tiny libraries.
//! `GPUWHY_TREES=2000` runs more trees than the default.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use fastrand::Rng;
use gpuwhy::collect::loader::{Cache, Linker, Process, System};
use gpuwhy_core::facts::{Need, Open, Problem, Variables};

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
const FOLDERS: [&str; 5] = ["p", "q", "r", "r/deep", "q/glibc-hwcaps/x86-64-v2"];
const VERSIONS: [&str; 3] = ["none", "V1", "V2"];
const RUNS_PER_TREE: usize = 40;

fn cc(folder: &Path, arguments: &[String]) {
    let output = Command::new("cc").current_dir(folder).args(arguments).output().expect("a C compiler");
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}

fn pick<'a>(rng: &mut Rng, items: &[&'a str]) -> &'a str {
    items[rng.usize(..items.len())]
}

/// Object files that define or use each library's one symbol, and for each version a library to link against.
fn make_kit(kit: &Path) {
    let programs = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");
    for source in ["opener.c", "member.c"] {
        cc(kit, &["-c".into(), "-fPIC".into(), format!("{programs}/{source}")]);
    }
    for name in NAMES {
        let sources = [
            ("define", format!("int symbol_{name}(void) {{ return 1; }}")),
            ("use", format!("int symbol_{name}(void); void *user_{name} = symbol_{name};")),
            ("weak", format!("int symbol_{name}(void) __attribute__((weak)); void *user_{name} = symbol_{name};")),
        ];
        for (kind, source) in sources {
            fs::write(kit.join(format!("{kind}_{name}.c")), source).unwrap();
            cc(kit, &words(&format!("-c -fPIC {kind}_{name}.c")));
        }
        for version in VERSIONS {
            let tag = if version == "none" { "" } else { version };
            fs::write(kit.join(format!("{version}.map")), format!("{tag} {{ global: *; }};")).unwrap();
            let script = format!("-Wl,--version-script={version}.map,-soname,lib{name}.so");
            cc(kit, &words(&format!("-shared {script} define_{name}.o -o {name}_{version}.so")));
        }
    }
}

fn folder_list(rng: &mut Rng, root: &str) -> String {
    let item = |rng: &mut Rng| match rng.u8(..8) {
        0 => "$ORIGIN".to_owned(),
        1 => "${ORIGIN}/deep".to_owned(),
        2 => format!("{root}/absent"),
        3 | 4 => format!("$ORIGIN/../{}", pick(rng, &FOLDERS[..4])),
        _ => format!("{root}/{}{}", pick(rng, &FOLDERS[..4]), pick(rng, &["", "", "/"])),
    };
    (0..rng.usize(1..4)).map(|_| item(rng)).collect::<Vec<_>>().join(":")
}

fn search_path(rng: &mut Rng, root: &str) -> Option<String> {
    let tags = pick(rng, &["", "disable", "disable", "enable", "enable"]);
    (!tags.is_empty()).then(|| format!("-Wl,--{tags}-new-dtags,-rpath,{}", folder_list(rng, root)))
}

fn make_library(rng: &mut Rng, kit: &Path, root: &str, name: &str, path: &str) {
    let style = pick(rng, &["gnu", "gnu", "sysv", "both"]);
    let script = pick(rng, &VERSIONS);
    let options = format!("-Wl,--no-as-needed,--hash-style={style},--version-script={script}.map");
    let mut line = words(&format!("-shared -nostartfiles {options} member.o -o {path}"));
    line.extend((rng.u8(..8) > 0).then(|| format!("define_{name}.o")));
    let soname = if rng.u8(..12) > 0 { name } else { pick(rng, &NAMES) };
    line.extend((rng.u8(..8) > 0).then(|| format!("-Wl,-soname,lib{soname}.so")));
    line.extend(search_path(rng, root));
    for other in NAMES.into_iter().filter(|other| *other != name) {
        let linked = rng.u8(..4) == 0;
        line.extend(linked.then(|| format!("{other}_{}.so", pick(rng, &["none", "none", "none", "V1", "V2"]))));
        if rng.u8(..16) < if linked { 10 } else { 1 } {
            line.push(format!("{}_{other}.o", pick(rng, &["use", "use", "use", "weak"])));
        }
    }
    line.push("-ldl".into());
    cc(kit, &line);
}

fn make_tree(rng: &mut Rng, kit: &Path, root: &str) {
    for folder in FOLDERS.iter().chain(&["bin"]) {
        fs::create_dir_all(format!("{root}/{folder}")).unwrap();
    }
    let program = words(&format!("opener.o -rdynamic -ldl -o {root}/bin/opener"));
    cc(kit, &program.into_iter().chain(search_path(rng, root)).collect::<Vec<_>>());
    for (folder, name) in FOLDERS.iter().flat_map(|folder| NAMES.map(|name| (folder, name))) {
        let path = format!("{root}/{folder}/lib{name}.so");
        let foreign = |at: usize, byte| {
            let mut bytes = fs::read(kit.join("a_none.so")).unwrap();
            bytes[at] = byte;
            fs::write(&path, bytes).unwrap();
        };
        match rng.u8(..if folder.contains("hwcaps") { 200 } else { 60 }) {
            0..24 => make_library(rng, kit, root, name, &path),
            24..28 => symlink(format!("{root}/{}/lib{name}.so", pick(rng, &FOLDERS)), &path).unwrap(),
            28 => symlink(format!("lib{}.so", pick(rng, &NAMES)), &path).unwrap(),
            29 => foreign(4, 1),
            30 => foreign(18, 21),
            31 => fs::write(&path, "INPUT(-lx)\n".repeat(rng.usize(..20))).unwrap(),
            32 if rng.bool() => fs::create_dir(&path).unwrap(),
            32 => drop(fs::copy(format!("{root}/bin/opener"), &path).unwrap()),
            _ => {}
        }
    }
}

/// The kind of result, by the real loader's message.
fn real_kind(message: &str) -> &'static str {
    let not_found = ["cannot open shared object file", "wrong ELF class"];
    match message {
        "ok" => "loads",
        _ if not_found.iter().any(|words| message.contains(words)) => "not found",
        _ if message.contains("undefined symbol") || message.contains("version `") => "lacks",
        _ => "refused",
    }
}

fn model_kind(problem: Option<&Problem>) -> &'static str {
    match problem {
        None => "loads",
        Some(Problem::NotFound { .. }) => "not found",
        Some(Problem::Refused { .. }) => "refused",
        Some(Problem::Lacks { .. } | Problem::Undefined { .. }) => "lacks",
    }
}

/// One process: both loaders get the same calls, and must have the same files after each.
fn compare(rng: &mut Rng, system: &System, root: &str, seen: &mut BTreeMap<&str, usize>) -> Result<(), String> {
    let mut variables = Variables::new();
    variables.extend((rng.u8(..4) > 0).then(|| ("LD_LIBRARY_PATH".into(), folder_list(rng, root))));
    let target = |rng: &mut Rng| match rng.u8(..3) {
        0 => format!("{root}/{}/lib{}.so", pick(rng, &FOLDERS), pick(rng, &NAMES)),
        _ => format!("lib{}.so", pick(rng, &NAMES)),
    };
    variables.extend((rng.u8(..5) == 0).then(|| ("LD_PRELOAD".into(), target(rng))));
    let program = format!("{root}/bin/opener");
    let mut command = Command::new(&program);
    command.env_clear().envs(&variables).env("LD_BIND_NOW", "1");
    let mut real = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut replies = BufReader::new(real.stdout.take().unwrap()).lines().map(Result::unwrap);
    let process = Process::new(&program, &variables, None, Vec::new());
    let (mut model, _) = Linker::start(system, &process, Box::new(|| &[]));
    let files = |paths: &[&str]| -> BTreeSet<_> { paths.iter().map(|path| fs::canonicalize(path).unwrap()).collect() };
    let (mut story, mut kind, mut result) = (format!("{variables:?}"), "loads", Ok(()));
    // A preload with a fault of its own keeps the program from starting, and then there is no reply.
    for (call, reply) in replies.by_ref().take(7).enumerate() {
        let theirs: Vec<&str> = reply.split('\t').skip(1).filter(|path| path.starts_with(root)).collect();
        let ours: Vec<&str> = model.loaded().skip(1).filter(|path| path.starts_with(root)).collect();
        let message = reply.split('\t').next().unwrap();
        if files(&ours) != files(&theirs) || kind != real_kind(message) {
            result = Err(format!("{story}\nmodel: {kind} {ours:#?}\nreal: {message} {theirs:#?}"));
            break;
        }
        *seen.entry(kind).or_default() += usize::from(call > 0);
        let caller = rng.choice(&theirs).filter(|_| rng.u8(..3) > 0);
        let same_file = |ours: &&&str| caller.is_some_and(|caller| files(&[ours]) == files(&[caller]));
        let mut open = Open::new(target(rng), Need::Import);
        (open.caller, open.global) = (ours.iter().find(same_file).map(|path| (*path).to_owned()), rng.u8(..3) == 0);
        let scope = if open.global { "global" } else { "local" };
        let line = format!("{} {} {scope}", caller.unwrap_or(&"-"), open.target);
        writeln!(real.stdin.as_ref().unwrap(), "{line}").unwrap();
        story = format!("{story}\n{line}");
        kind = model_kind(model.open(&open).unwrap().failures.first().map(|failure| &failure.problem));
    }
    real.wait().unwrap();
    result
}

#[test]
fn the_model_loads_what_glibc_loads() {
    let trees: u64 = std::env::var("GPUWHY_TREES").map_or(60, |count| count.parse().unwrap());
    let kit = tempfile::tempdir().unwrap();
    make_kit(kit.path());
    let system = System::of(std::env::current_exe().unwrap().to_str().unwrap(), Duration::from_secs(60));
    let mut seen = BTreeMap::new();
    for seed in 0..trees {
        let (mut rng, tree) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let root = tree.path().canonicalize().unwrap().to_str().unwrap().to_owned();
        make_tree(&mut rng, kit.path(), &root);
        for _ in 0..RUNS_PER_TREE {
            if let Err(difference) = compare(&mut rng, &system, &root, &mut seen) {
                panic!("seed {seed}, kept in {}: {difference}", tree.keep().display());
            }
        }
    }
    println!("{seen:?}");
    for kind in ["loads", "not found", "refused", "lacks"] {
        assert!(seen[kind] as u64 > trees, "too few calls ended as `{kind}`: {seen:?}");
    }
}

#[test]
fn the_cache_is_read_as_ldconfig_lists_it() {
    let listing = Command::new("/sbin/ldconfig").arg("-p").output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    let native =
        listing.lines().filter(|line| line.contains("64") && line.contains("(libc6,") && !line.contains("hwcap"));
    let theirs: Vec<_> =
        native.map(|line| (line.trim().split(' ').next().unwrap(), line.split_once(" => ").unwrap().1)).collect();
    let bytes = fs::read("/etc/ld.so.cache").unwrap();
    assert!(!theirs.is_empty());
    assert_eq!(Cache::parse(&bytes, &[]).entries().collect::<Vec<_>>(), theirs);
    for length in (0..bytes.len()).step_by(97) {
        assert!(Cache::parse(&bytes[..length], &[]).entries().count() <= theirs.len());
    }
}
