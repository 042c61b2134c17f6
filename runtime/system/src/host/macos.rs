//! Host and process information on macOS, from `sysctl` and `libproc`.
#![allow(unsafe_code)]

use std::ffi::CStr;

use super::Identity;

/// The text that `sysctl` gives for a name, or nothing.
pub fn kernel_setting(name: &CStr) -> String {
    let mut text = [0u8; 256];
    let (into, mut length) = (text.as_mut_ptr().cast(), text.len() - 1);
    // SAFETY: the name is a C string, the length is within `text`, and nothing is set.
    unsafe { libc::sysctlbyname(name.as_ptr(), into, &raw mut length, std::ptr::null_mut(), 0) };
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
}

/// The name of this host.
pub fn name() -> String {
    kernel_setting(c"kern.hostname")
}

pub(super) fn boot() -> String {
    kernel_setting(c"kern.bootsessionuuid")
}

pub(super) fn identity(pid: u32) -> Option<Identity> {
    let (id, size) = (pid.try_into().ok()?, size_of::<libc::proc_bsdinfo>() as i32);
    // SAFETY: zeros are a valid `proc_bsdinfo`, and the size is its own.
    let (filled, facts) = unsafe {
        let mut facts: libc::proc_bsdinfo = std::mem::zeroed();
        (libc::proc_pidinfo(id, libc::PROC_PIDTBSDINFO, 0, (&raw mut facts).cast(), size), facts)
    };
    let born = facts.pbi_start_tvsec * 1_000_000 + facts.pbi_start_tvusec;
    let runs = filled == size && facts.pbi_status != libc::SZOMB;
    runs.then_some(Identity { pid, parent: facts.pbi_ppid, born })
}
