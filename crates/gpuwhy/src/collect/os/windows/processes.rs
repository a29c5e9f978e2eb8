//! Other processes.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use gpuwhy_core::text::file_name;
use gpuwhy_core::vendors::nvidia::libraries::{NVCUDA, dll_name};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, FILETIME, HANDLE, WAIT_TIMEOUT};
use windows_sys::Win32::System::ProcessStatus::{EnumProcessModules, GetModuleFileNameExW};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessTimes, OpenProcess, PROCESS_QUERY_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION,
    PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, PROCESS_VM_READ, TerminateProcess, WaitForSingleObject,
};

use super::ffi::{narrow, owned};
use super::files::word_of;
use super::owners::{own_user, user_of};
use super::places::base_program;
use crate::collect::disk::{real, text_of};
use crate::collect::error::ProcessError;
use crate::collect::os::living::Living;

/// Listing the processes takes milliseconds, so the list is kept until one is asked for that it lacks.
static LIST: LazyLock<Mutex<Option<System>>> = LazyLock::new(|| Mutex::new(System::new().ok()));

fn listed<T>(take: impl FnOnce(&System) -> Option<T>, wanted: Option<u32>) -> Option<T> {
    let mut list = LIST.lock().unwrap_or_else(PoisonError::into_inner);
    let list = list.as_mut()?;
    if wanted.is_none_or(|pid| list.process(Pid::from_u32(pid)).is_none()) {
        list.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing());
    }
    take(list)
}

/// With what is in its own memory, for one of the user's processes.
fn in_detail<T>(pid: u32, take: impl FnOnce(&Process) -> T) -> Option<T> {
    let (mut system, id, always) = (System::new().ok()?, Pid::from_u32(pid), UpdateKind::Always);
    let details = ProcessRefreshKind::nothing().with_exe(always).with_cmd(always).with_environ(always).with_cwd(always);
    is_ours(pid).then(|| system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, details))?;
    system.process(id).map(take)
}

fn open(pid: u32, access: u32) -> std::io::Result<OwnedHandle> {
    // SAFETY: the handle is new.
    unsafe { owned(OpenProcess(access, 0, pid)) }
}

fn is_ours(pid: u32) -> bool {
    let user = open(pid, PROCESS_QUERY_LIMITED_INFORMATION).ok().and_then(|process| user_of(process.as_raw_handle()));
    user.is_some() && user == own_user()
}

pub fn is_alive(pid: u32) -> bool {
    match open(pid, PROCESS_SYNCHRONIZE) {
        // SAFETY: the handle is open.
        Ok(process) => unsafe { WaitForSingleObject(process.as_raw_handle(), 0) == WAIT_TIMEOUT },
        Err(error) => error.raw_os_error() == Some(ERROR_ACCESS_DENIED.cast_signed()),
    }
}

pub fn end(pid: u32) {
    // SAFETY: the handle is open.
    let _ = open(pid, PROCESS_TERMINATE).map(|process| unsafe { TerminateProcess(process.as_raw_handle(), 1) });
}

/// When it started, and the time that it has used, in tenths of a microsecond.
fn times(process: HANDLE) -> Option<(u64, u64)> {
    let mut all = [FILETIME::default(); 4];
    let [start, end, kernel, user] = &mut all;
    // SAFETY: the handle is open.
    (unsafe { GetProcessTimes(process, start, end, kernel, user) } != 0).then_some(())?;
    let [start, _, kernel, user] = all.map(|time| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime));
    Some((start, kernel + user))
}

/// A process keeps its parent's id after that has ended, and a later one can have it.
pub fn parent(pid: u32) -> Option<u32> {
    let parent = listed(|list| list.process(Pid::from_u32(pid))?.parent(), Some(pid))?.as_u32();
    let start = |pid| Some(times(open(pid, PROCESS_QUERY_LIMITED_INFORMATION).ok()?.as_raw_handle())?.0);
    (start(parent)? <= start(pid)?).then_some(parent)
}

/// NVML names no threads here.
pub fn process_of(id: u32) -> u32 {
    id
}

/// The processor time that a process has used.
pub fn time_used(pid: u32) -> Option<Duration> {
    let (_, used) = times(open(pid, PROCESS_QUERY_LIMITED_INFORMATION).ok()?.as_raw_handle())?;
    Some(Duration::from_nanos(used * 100))
}

pub fn name(pid: u32) -> Option<String> {
    listed(|list| list.process(Pid::from_u32(pid)).map(|process| word_of(process.name())), Some(pid))
}

pub fn all() -> Vec<u32> {
    listed(|list| Some(list.processes().keys().map(|pid| pid.as_u32()).collect()), None).unwrap_or_default()
}

/// The value that it has now.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    let value = |item: &std::ffi::OsString| {
        word_of(item).split_once('=').filter(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| text_of(value))
    };
    in_detail(pid, |process| process.environ().iter().find_map(value))?
}

/// The command of one of the user's own processes. Another user's is never read.
pub fn words(pid: u32) -> Vec<String> {
    in_detail(pid, |process| process.cmd().iter().map(word_of).collect()).unwrap_or_default()
}

/// What this process has used.
pub fn processor_time() -> Duration {
    // SAFETY: it only returns a constant.
    Duration::from_nanos(times(unsafe { GetCurrentProcess() }).map_or(0, |(_, used)| used * 100))
}

pub fn ids_are_the_hosts() -> bool {
    true
}

pub fn has_driver(pid: u32) -> bool {
    modules(pid).iter().any(|path| dll_name(file_name(path)) == NVCUDA)
}

/// The name of one of the user's own processes.
pub fn program(pid: u32) -> Option<String> {
    if is_ours(pid) { name(pid) } else { None }
}

/// The paths in the interpreter's own account of its libraries, one on each line.
pub fn libraries(list: &str) -> Vec<String> {
    list.lines().map(text_of).collect()
}

pub(super) fn modules(pid: u32) -> Vec<String> {
    let Ok(process) = open(pid, PROCESS_QUERY_INFORMATION | PROCESS_VM_READ) else { return Vec::new() };
    let (process, mut handles, mut needed) = (process.as_raw_handle(), [null_mut(); 2048], 0);
    let path = |module: &_| {
        let mut buffer = [0; 1024];
        // SAFETY: the handle is open, and the buffer has the stated length.
        (unsafe { GetModuleFileNameExW(process, *module, buffer.as_mut_ptr(), buffer.len() as u32) } > 0)
            .then(|| text_of(narrow(&buffer)))
    };
    // SAFETY: the same.
    unsafe { EnumProcessModules(process, handles.as_mut_ptr(), size_of_val(&handles) as u32, &mut needed) };
    handles.iter().take(needed as usize / size_of::<usize>()).filter_map(path).collect()
}

/// A virtual environment's `python.exe` only starts the real one. For either's id, this gives both.
fn with_redirector(pid: u32) -> (u32, Option<String>) {
    let redirector = |pid| {
        let program = in_detail(pid, |process| process.exe().map(text_of))??;
        (file_name(&program).starts_with("python") && base_program(&program) != real(&program)).then_some(program)
    };
    let is_python = |pid| name(pid).is_some_and(|name| name.starts_with("python"));
    let child = || all().into_iter().find(|&other| parent(other) == Some(pid) && is_python(other));
    match redirector(pid) {
        Some(program) => (child().unwrap_or(pid), Some(program)),
        None => (pid, parent(pid).and_then(redirector)),
    }
}

pub fn living(pid: u32) -> Result<Living, ProcessError> {
    let (pid, redirector) = with_redirector(pid);
    let pair =
        |item: &std::ffi::OsString| word_of(item).split_once('=').map(|(name, value)| (name.into(), value.into()));
    let found = in_detail(pid, |process| {
        let program = real(&text_of(process.exe()?));
        Some(Living {
            variables: Some(process.environ()).filter(|all| !all.is_empty())?.iter().filter_map(pair).collect(),
            folder: process.cwd().map(text_of).unwrap_or_default(),
            libraries: modules(pid),
            // Windows lets nobody remove a library that is loaded.
            deleted: Vec::new(),
            started: SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(process.start_time())),
            called: redirector.unwrap_or(program.clone()),
            program,
        })
    });
    found.flatten().ok_or_else(|| if is_alive(pid) { ProcessError::OtherUser } else { ProcessError::NotFound })
}
