//! Host and process information on Windows.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};

use super::Identity;

/// `PROCESS_BASIC_INFORMATION`, whose last word is the parent's id.
type BasicInformation = [usize; 6];

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn OpenProcess(access: u32, inherit: c_int, pid: u32) -> HandleOrNull;
    fn GetComputerNameExW(format: c_int, name: *mut u16, length: &mut u32) -> c_int;
    fn GetProcessTimes(
        process: RawHandle,
        creation: &mut u64,
        exit: &mut u64,
        kernel: &mut u64,
        user: &mut u64,
    ) -> c_int;
    fn WaitForSingleObject(handle: RawHandle, milliseconds: u32) -> u32;
}

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtQueryInformationProcess(
        process: RawHandle,
        class: c_int,
        information: &mut BasicInformation,
        size: u32,
        filled: Option<&mut u32>,
    ) -> i32;
}

/// The name of this host.
pub fn name() -> String {
    const PHYSICAL_DNS_HOSTNAME: c_int = 5;
    let (mut name, mut length) = ([0; 256], 256);
    // SAFETY: the length is that of `name`.
    let found =
        unsafe { GetComputerNameExW(PHYSICAL_DNS_HOSTNAME, name.as_mut_ptr(), &mut length) };
    String::from_utf16_lossy(&name[..if found == 0 { 0 } else { length as usize }])
}

/// Windows has no boot id, so use the host's name. That is enough, because start times are dates
/// here and so differ between boots.
pub(super) fn boot() -> String {
    name()
}

pub(super) fn identity(pid: u32) -> Option<Identity> {
    const QUERY_LIMITED_AND_SYNCHRONIZE: u32 = 0x1000 | 0x10_0000;
    const WAIT_TIMEOUT: u32 = 0x102;
    let process = OwnedHandle::try_from(OpenProcess(QUERY_LIMITED_AND_SYNCHRONIZE, 0, pid)).ok()?;
    let (handle, mut born, mut basics) = (process.as_raw_handle(), 0, BasicInformation::default());
    // SAFETY: the handle is open, and the size is that of `basics`, which class 0 fills.
    let runs = unsafe {
        NtQueryInformationProcess(handle, 0, &mut basics, size_of::<BasicInformation>() as _, None);
        GetProcessTimes(handle, &mut born, &mut 0, &mut 0, &mut 0) != 0
            && WaitForSingleObject(handle, 0) == WAIT_TIMEOUT
    };
    runs.then_some(Identity { pid, parent: basics[5] as u32, born })
}
