//! Windows: files and memory.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, HandleOrNull, OwnedHandle, RawHandle};
use std::path::{Component, Path, Prefix};
use std::ptr::{null, null_mut};
use std::time::Duration;

use crate::on::system::os::types::{Mapping, Native, Unit};

const PAGE_READWRITE: u32 = 4;

/// `BY_HANDLE_FILE_INFORMATION`.
#[derive(Default)]
#[repr(C)]
struct Information {
    attributes: u32,
    times: [u32; 6],
    volume: u32,
    size: [u32; 2],
    links: u32,
    index: [u32; 2],
}

#[link(name = "kernel32")]
unsafe extern "system" {
    fn CreateFileW(
        path: *const u16,
        access: u32,
        sharing: u32,
        security: *const c_void,
        creation: u32,
        attributes: u32,
        template: RawHandle,
    ) -> HandleOrInvalid;
    fn CreateDirectoryW(path: *const u16, security: *const c_void) -> c_int;
    fn CreateSymbolicLinkW(link: *const u16, target: *const u16, flags: u32) -> u8;
    fn DeleteFileW(path: *const u16) -> c_int;
    fn GetDiskFreeSpaceExW(
        folder: *const u16,
        free: &mut u64,
        total: &mut u64,
        free_without_quota: &mut u64,
    ) -> c_int;
    fn GetFileAttributesW(path: *const u16) -> u32;
    fn MoveFileExW(from: *const u16, to: *const u16, flags: u32) -> c_int;
    fn GetFileInformationByHandle(file: RawHandle, information: &mut Information) -> c_int;
    fn GetFileInformationByHandleEx(
        file: RawHandle,
        class: c_int,
        information: *mut c_void,
        size: u32,
    ) -> c_int;
    fn GetVolumeInformationByHandleW(
        file: RawHandle,
        label: *mut u16,
        label_length: u32,
        serial: *mut u32,
        longest_name: *mut u32,
        flags: *mut u32,
        file_system: *mut u16,
        file_system_length: u32,
    ) -> c_int;
    fn CreateFileMappingW(
        file: RawHandle,
        security: *const c_void,
        protection: u32,
        size_high: u32,
        size_low: u32,
        name: *const u16,
    ) -> HandleOrNull;
    fn MapViewOfFile(mapping: RawHandle, access: u32, high: u32, low: u32, size: usize) -> *mut u8;
    fn VirtualAlloc(address: *const c_void, size: usize, kind: u32, protection: u32) -> *mut u8;
    fn VirtualFree(address: *mut u8, size: usize, kind: u32) -> c_int;
}

/// The path of `name` in the absolute `folder`, or of the folder itself if the name is empty.
pub fn encode(folder: &Path, name: &str) -> impl Iterator<Item = Unit> + Clone {
    // A path may be longer than 260 UTF-16 units only if it has one of these prefixes.
    let (verbatim, dropped) = match folder.components().next() {
        Some(Component::Prefix(prefix)) => match prefix.kind() {
            Prefix::Disk(_) => (r"\\?\", 0),
            Prefix::UNC(..) => (r"\\?\UNC", 1),
            _ => ("", 0),
        },
        _ => ("", 0),
    };
    let folder = folder.as_os_str().encode_wide().skip(dropped);
    let separator = (!name.is_empty()).then_some(u16::from(b'\\'));
    verbatim.encode_utf16().chain(folder).chain(separator).chain(name.encode_utf16())
}

fn checked(result: impl Into<c_int>) -> io::Result<()> {
    if result.into() == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Opens a file to read and write it. With `is_new` it is created, and must not exist.
pub fn open(path: Native, is_new: bool) -> io::Result<File> {
    const READ_AND_WRITE: u32 = 0xc000_0000;
    const SHARE_READ_WRITE_DELETE: u32 = 7;
    const CREATE_NEW: u32 = 1;
    const OPEN_EXISTING: u32 = 3;
    const NORMAL: u32 = 0x80;
    let (access, sharing) = (READ_AND_WRITE, SHARE_READ_WRITE_DELETE);
    let creation = if is_new { CREATE_NEW } else { OPEN_EXISTING };
    // SAFETY: the path ends with a zero, and the null pointers ask for defaults.
    let handle = unsafe {
        CreateFileW(path.as_ptr(), access, sharing, null(), creation, NORMAL, null_mut())
    };
    OwnedHandle::try_from(handle).map(File::from).map_err(|_| io::Error::last_os_error())
}

pub fn exists(path: Native) -> bool {
    // SAFETY: the path ends with a zero.
    unsafe { GetFileAttributesW(path.as_ptr()) != u32::MAX }
}

pub fn create_folder(path: Native) -> io::Result<()> {
    // SAFETY: the path ends with a zero, and the null pointer asks for defaults.
    checked(unsafe { CreateDirectoryW(path.as_ptr(), null()) })
}

pub fn remove(path: Native) -> io::Result<()> {
    // SAFETY: the path ends with a zero.
    checked(unsafe { DeleteFileW(path.as_ptr()) })
}

fn rename(from: Native, to: Native, flags: u32) -> io::Result<()> {
    // SAFETY: the paths end with a zero.
    checked(unsafe { MoveFileExW(from.as_ptr(), to.as_ptr(), flags) })
}

/// Renames a file, in place of any that has the new name. That fails while a reader has the old
/// one open, so it is tried for half a second.
pub fn replace(from: Native, to: Native) -> io::Result<()> {
    const REPLACE_EXISTING: u32 = 1;
    for _ in 0..25 {
        if rename(from, to, REPLACE_EXISTING).is_ok() {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    rename(from, to, REPLACE_EXISTING)
}

/// Renames a file, unless another has the new name.
pub fn rename_if_free(from: Native, to: Native) -> io::Result<()> {
    rename(from, to, 0)
}

/// It works only in developer mode, or for an administrator.
pub fn symlink(target: Native, link: Native) -> io::Result<()> {
    const ALLOW_UNPRIVILEGED: u32 = 2;
    // SAFETY: the paths end with a zero.
    checked(unsafe { CreateSymbolicLinkW(link.as_ptr(), target.as_ptr(), ALLOW_UNPRIVILEGED) })
}

fn information_on(file: &File) -> Option<Information> {
    let mut information = Information::default();
    // SAFETY: the handle is open.
    let result = unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut information) };
    (result != 0).then_some(information)
}

/// The volume and index, which tell a file from a later one with the same name.
pub fn identity_of(file: &File) -> Option<(u64, u64)> {
    let Information { volume, index: [high, low], .. } = information_on(file)?;
    Some((volume.into(), u64::from(high) << 32 | u64::from(low)))
}

pub fn mapping_of(file: &File) -> Mapping {
    const REMOTE_PROTOCOL: c_int = 13;
    const SPARSE_OR_COMPRESSED: u32 = 0x200 | 0x800;
    // A `FILE_REMOTE_PROTOCOL_INFO`, which only a remote file has.
    let (mut protocol, mut name) = ([0u32; 29], [0; 16]);
    let (handle, none) = (file.as_raw_handle(), null_mut());
    // SAFETY: the handle is open, each length is that of its buffer, and the rest is optional.
    let is_remote = unsafe {
        GetVolumeInformationByHandleW(
            handle,
            null_mut(),
            0,
            none,
            none,
            none,
            name.as_mut_ptr(),
            16,
        );
        let size = size_of_val(&protocol) as u32;
        GetFileInformationByHandleEx(handle, REMOTE_PROTOCOL, (&raw mut protocol).cast(), size) != 0
    };
    let is_plain = information_on(file).is_some_and(|it| it.attributes & SPARSE_OR_COMPRESSED == 0);
    match name.starts_with(&b"NTFS\0".map(u16::from)) && is_plain {
        _ if is_remote => Mapping::Remote,
        true => Mapping::Safe,
        false => Mapping::Unreserved,
    }
}

/// No limit on a file's size kills a program here.
pub fn check_file_size(_: u64) -> io::Result<()> {
    Ok(())
}

fn address(start: *mut u8) -> io::Result<*mut u8> {
    if start.is_null() { Err(io::Error::last_os_error()) } else { Ok(start) }
}

/// Maps zeroed private memory.
pub fn map_private(length: usize) -> io::Result<*mut u8> {
    const COMMIT_AND_RESERVE: u32 = 0x3000;
    // SAFETY: the system picks an unused address, so no existing memory is affected.
    address(unsafe { VirtualAlloc(null(), length, COMMIT_AND_RESERVE, PAGE_READWRITE) })
}

/// Maps a part of a file. The file grows to cover it, or else the call fails for lack of space.
pub fn map_file(file: &File, offset: u64, length: usize) -> io::Result<*mut u8> {
    const MAP_WRITE: u32 = 2;
    let halves = |number: u64| ((number >> 32) as u32, number as u32);
    let (high, low) = halves(offset + length as u64);
    // SAFETY: the handle is open, and the null pointers ask for defaults and no name.
    let mapping = unsafe {
        CreateFileMappingW(file.as_raw_handle(), null(), PAGE_READWRITE, high, low, null())
    };
    let mapping = OwnedHandle::try_from(mapping).map_err(|_| io::Error::last_os_error())?;
    let (high, low) = halves(offset);
    // SAFETY: the system picks an unused address. The view outlives both handles.
    address(unsafe { MapViewOfFile(mapping.as_raw_handle(), MAP_WRITE, high, low, length) })
}

/// Undoes [`map_private`].
///
/// # Safety
/// The arguments are its result and length, and the memory is not used again.
pub unsafe fn unmap(start: *mut u8, _length: usize) {
    const RELEASE: u32 = 0x8000;
    // SAFETY: the caller's promise.
    unsafe { VirtualFree(start, 0, RELEASE) };
}

/// Only a forked child needs this, and there is none here.
///
/// # Safety
/// It does nothing.
pub unsafe fn map_private_at(_start: *mut u8, _length: usize) {}

/// The bytes that this user may still write to the disk that holds `folder`, and its size.
pub fn disk_space(folder: Native) -> io::Result<(u64, u64)> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: the path ends in a zero.
    match unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), &mut free, &mut total, &mut 0) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok((free, total)),
    }
}

/// Only a child that cannot record needs this, and here it says so itself.
pub fn open_to_append(_: Native) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.seek(io::SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

/// Closes a file that was written. A network file system may report a failed write only now.
pub fn close(file: File) -> io::Result<()> {
    if mapping_of(&file) == Mapping::Remote { file.sync_data() } else { Ok(()) }
}

/// The offset and the length of a mapping are multiples of this.
pub fn map_unit() -> usize {
    64 << 10
}

/// No file is kept open here.
pub fn disk_space_of(_: &File) -> io::Result<(u64, u64)> {
    Err(io::ErrorKind::Unsupported.into())
}
