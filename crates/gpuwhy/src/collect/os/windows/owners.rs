//! Who a file or a process belongs to.

use std::os::windows::io::AsRawHandle;
use std::ptr::null_mut;

use gpuwhy_core::text::{is_inside, parent};
use windows_sys::Win32::Foundation::{HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::{ConvertSidToStringSidW, GetNamedSecurityInfoW, SE_FILE_OBJECT};
use windows_sys::Win32::Security::{
    GetTokenInformation, OWNER_SECURITY_INFORMATION, PSID, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::ffi::{owned, wide};
use crate::collect::disk::{self, path_of};

/// The system, the administrators, and the service that installs Windows.
const PRIVILEGED: [&str; 3] =
    ["S-1-5-18", "S-1-5-32-544", "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"];

/// # Safety
/// `id` is null or a valid security identifier.
unsafe fn spelled(id: PSID) -> Option<String> {
    let mut text = null_mut();
    // SAFETY: on success `text` is a string with a zero at its end, which is ours to free.
    unsafe {
        (!id.is_null() && ConvertSidToStringSidW(id, &mut text) != 0).then_some(())?;
        let units: Vec<u16> = (0..).map(|at| *text.add(at)).take_while(|&unit| unit != 0).collect();
        LocalFree(text.cast());
        Some(String::from_utf16_lossy(&units))
    }
}

pub(super) fn user_of(process: HANDLE) -> Option<String> {
    let (mut token, mut buffer, mut length) = (null_mut(), [0u64; 32], 0);
    // SAFETY: the buffer is aligned and has the stated size. On success it starts with a `TOKEN_USER` that points into it.
    unsafe {
        OpenProcessToken(process, TOKEN_QUERY, &mut token);
        let (token, size) = (owned(token).ok()?, size_of_val(&buffer) as u32);
        (GetTokenInformation(token.as_raw_handle(), TokenUser, buffer.as_mut_ptr().cast(), size, &mut length) != 0)
            .then_some(())?;
        spelled((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid)
    }
}

pub(super) fn own_user() -> Option<String> {
    // SAFETY: it only returns a constant.
    user_of(unsafe { GetCurrentProcess() })
}

fn owner(path: &str) -> Option<String> {
    let (name, mut id, mut all) = (wide(path_of(path)), null_mut(), null_mut());
    // SAFETY: `id` stays null or points into `all`, which is freed after its use.
    unsafe {
        let (kind, wanted) = (SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION);
        GetNamedSecurityInfoW(name.as_ptr(), kind, wanted, &mut id, null_mut(), null_mut(), null_mut(), &mut all);
        let owner = spelled(id);
        LocalFree(all);
        owner
    }
}

/// Another user's program is not run unasked.
pub fn is_trusted(program: &str) -> bool {
    let own = |path: &str| owner(path).is_some_and(|id| PRIVILEGED.contains(&id.as_str()) || Some(id) == own_user());
    disk::home().is_some_and(|home| is_inside(program, &home)) || own(program) && own(parent(program))
}
