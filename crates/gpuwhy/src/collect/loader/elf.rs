//! Opening an ELF file as the loader does: by its program headers, and never more of it than is needed.
//! Files are read, not mapped, so that one that is cut short cannot kill us and a large one costs no memory.

use std::cell::{OnceCell, RefCell};
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, MetadataExt};

use gpuwhy_core::text::encode;
use object::elf::{self, Dyn64, DynamicTag, FileHeader64, ProgramHeader64, SectionHeader64};
use object::{LittleEndian as LE, Pod};
use rustc_hash::FxHashMap;

use super::symbols::Symbols;
use crate::collect::disk;

const MACHINE: elf::Machine = if cfg!(target_arch = "aarch64") { elf::EM_AARCH64 } else { elf::EM_X86_64 };
const LARGEST_TABLE: u64 = 16 << 20;
const LONGEST_STRING: usize = 1 << 20;
const PAGE: u64 = 4096;
/// Reads up to this size come from pages that are kept: the tables are read in thousands of small pieces.
const SMALL: usize = 256;

/// Why a file is not taken. Each `why` reads on from "it".
#[derive(Clone, Debug)]
pub enum Rejection {
    Absent,
    /// The loader goes on to the next folder.
    Skipped {
        why: String,
    },
    /// The loader gives up this list of folders, and goes on to the next list.
    Unopenable {
        why: String,
    },
    /// The loader gives up.
    Fatal {
        why: String,
        crashes: bool,
    },
}

fn fatal(why: &str) -> Rejection {
    Rejection::Fatal { why: why.into(), crashes: false }
}

pub struct Elf {
    file: File,
    length: u64,
    header: FileHeader64<LE>,
    segments: Vec<ProgramHeader64<LE>>,
    tags: FxHashMap<DynamicTag, u64>,
    pages: RefCell<FxHashMap<u64, Vec<u8>>>,
    symbols: OnceCell<Symbols>,
    /// Device and inode: the loader takes two paths to one file for one library.
    pub identity: (u64, u64),
    pub needed: Vec<String>,
    pub soname: Option<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
}

fn unopened(path: &str, error: &std::io::Error) -> Rejection {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => match std::fs::read_link(disk::path_of(path)) {
            Ok(target) => {
                Rejection::Skipped { why: format!("is a link to {}, which does not exist", disk::text_of(target)) }
            }
            Err(_) => Rejection::Absent,
        },
        ErrorKind::PermissionDenied if disk::exists(path) => {
            Rejection::Skipped { why: "may not be read by this user".into() }
        }
        ErrorKind::PermissionDenied => {
            Rejection::Skipped { why: "is in a folder that this user may not read, if it is there".into() }
        }
        _ if error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error()) => {
            Rejection::Unopenable { why: "is a link that leads back to itself".into() }
        }
        _ => Rejection::Unopenable { why: format!("cannot be opened: {error}") },
    }
}

impl Elf {
    pub fn open(path: &str) -> Result<Self, Rejection> {
        let file = disk::open(path).map_err(|error| unopened(path, &error))?;
        let found = file.metadata().map_err(|error| unopened(path, &error))?;
        if !found.is_file() {
            return Err(fatal(if found.is_dir() { "is a folder" } else { "is not a regular file" }));
        }
        let mut bytes = [0; size_of::<FileHeader64<LE>>()];
        file.read_exact_at(&mut bytes, 0)
            .map_err(|_| fatal(&format!("is too short to be a library ({} bytes)", found.len())))?;
        let header = *object::pod::from_bytes::<FileHeader64<LE>>(&bytes).map_err(|()| fatal("is not a library"))?.0;
        if header.e_ident.magic != elf::ELFMAG {
            return Err(fatal("is not a library (it has no ELF header)"));
        } else if header.e_ident.class != elf::ELFCLASS64 {
            return Err(Rejection::Skipped { why: "is a 32-bit library".into() });
        } else if header.e_machine.get(LE) != MACHINE {
            return Err(Rejection::Skipped { why: "is for another kind of processor".into() });
        } else if header.e_ident.data != elf::ELFDATA2LSB
            || usize::from(header.e_phentsize.get(LE)) != size_of::<ProgramHeader64<LE>>()
        {
            return Err(fatal("has a damaged ELF header"));
        }
        let mut elf = Self {
            file,
            length: found.len(),
            header,
            segments: Vec::new(),
            tags: FxHashMap::default(),
            pages: RefCell::default(),
            symbols: OnceCell::new(),
            identity: (found.dev(), found.ino()),
            needed: Vec::new(),
            soname: None,
            rpath: None,
            runpath: None,
        };
        elf.segments = elf.table(header.e_phoff.get(LE), header.e_phnum.get(LE).into()).ok_or(fatal("is cut short"))?;
        let end =
            elf.segments_of(elf::PT_LOAD).map(|load| load.p_offset.get(LE).saturating_add(load.p_filesz.get(LE))).max();
        if end.ok_or(fatal("has nothing in it to load"))? > elf.length {
            let why = format!("is cut short: it has {} bytes, and needs at least {}", elf.length, end.unwrap_or(0));
            return Err(Rejection::Fatal { why, crashes: true });
        }
        elf.read_dynamic().ok_or(Rejection::Fatal { why: "has a damaged dynamic section".into(), crashes: true })?;
        Ok(elf)
    }

    fn read_dynamic(&mut self) -> Option<()> {
        let Some(segment) = self.segments_of(elf::PT_DYNAMIC).next() else { return Some(()) };
        let entries: Vec<Dyn64<LE>> =
            self.table(self.offset_of(segment.p_vaddr.get(LE))?, segment.p_filesz.get(LE) / 16)?;
        let pairs = || {
            entries
                .iter()
                .map(|entry| (entry.d_tag.get(LE), entry.d_val.get(LE)))
                .take_while(|(tag, _)| *tag != elf::DT_NULL)
        };
        self.tags = pairs().collect();
        self.address(elf::DT_STRTAB)?;
        self.needed =
            pairs().filter(|(tag, _)| *tag == elf::DT_NEEDED).map(|(_, at)| self.name(at)).collect::<Option<_>>()?;
        let text = |tag| self.name(self.tag(tag)?);
        (self.soname, self.runpath, self.rpath) = (text(elf::DT_SONAME), text(elf::DT_RUNPATH), text(elf::DT_RPATH));
        // An object that has both is treated as if it had no RPATH.
        self.rpath.take_if(|_| self.runpath.is_some());
        Some(())
    }

    fn segments_of(&self, kind: elf::ProgramType) -> impl Iterator<Item = &ProgramHeader64<LE>> {
        self.segments.iter().filter(move |segment| segment.p_type.get(LE) == kind)
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Option<()> {
        self.file.read_exact_at(buffer, offset).ok()
    }

    /// Shows `take` the file from `offset` on: at least `SMALL` bytes of it, unless it ends sooner.
    pub(super) fn peek<T>(&self, offset: u64, take: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let mut pages = self.pages.borrow_mut();
        let read = || self.bytes(offset / PAGE * PAGE, PAGE as usize + SMALL).unwrap_or_default();
        take(pages.entry(offset / PAGE).or_insert_with(read).get((offset % PAGE) as usize..)?)
    }

    /// Up to `most` bytes: fewer at the end of the file.
    pub(super) fn bytes(&self, offset: u64, most: usize) -> Option<Vec<u8>> {
        if most <= SMALL {
            return self.peek(offset, |rest| Some(rest[..most.min(rest.len())].to_vec()));
        }
        let mut bytes = vec![0; self.length.checked_sub(offset)?.min(most as u64) as usize];
        self.read_at(offset, &mut bytes).map(|()| bytes)
    }

    pub(super) fn table<T: Pod>(&self, offset: u64, count: u64) -> Option<Vec<T>> {
        let size = count.checked_mul(size_of::<T>() as u64).filter(|&size| size <= LARGEST_TABLE)?;
        let bytes = self.bytes(offset, size as usize)?;
        Some(object::pod::slice_from_bytes(&bytes, count as usize).ok()?.0.to_vec())
    }

    pub(super) fn string(&self, offset: u64) -> Option<Vec<u8>> {
        [SMALL, 16 << 10, LONGEST_STRING].into_iter().find_map(|most| {
            let mut bytes = self.bytes(offset, most)?;
            bytes.truncate(memchr::memchr(0, &bytes)?);
            Some(bytes)
        })
    }

    /// An entry of the dynamic string table.
    pub(super) fn name(&self, index: u64) -> Option<String> {
        Some(encode(&self.string(self.address(elf::DT_STRTAB)?.checked_add(index)?)?))
    }

    pub(super) fn offset_of(&self, address: u64) -> Option<u64> {
        self.segments_of(elf::PT_LOAD).find_map(|load| {
            let inside = address.checked_sub(load.p_vaddr.get(LE)).filter(|&inside| inside < load.p_filesz.get(LE))?;
            Some(load.p_offset.get(LE) + inside)
        })
    }

    pub(super) fn tag(&self, tag: DynamicTag) -> Option<u64> {
        self.tags.get(&tag).copied()
    }

    /// Where in the file a table of the dynamic section is.
    pub(super) fn address(&self, tag: DynamicTag) -> Option<u64> {
        self.offset_of(self.tag(tag)?)
    }

    pub(super) fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::read(self))
    }

    pub(super) fn has_flag(&self, flag: elf::DynamicFlags1) -> bool {
        self.tag(elf::DT_FLAGS_1).is_some_and(|flags| flags & flag.0 != 0)
    }

    /// Whether it is a shared library, and not a program.
    pub fn is_library(&self) -> bool {
        self.header.e_type.get(LE) == elf::ET_DYN && !self.has_flag(elf::DF_1_PIE) && !self.tags.is_empty()
    }

    pub(super) fn wants_executable_stack(&self) -> bool {
        self.segments_of(elf::PT_GNU_STACK).any(|stack| stack.p_flags.get(LE).0 & elf::PF_X.0 != 0)
    }

    pub(super) fn on_noexec_mount(&self) -> bool {
        rustix::fs::fstatvfs(&self.file).is_ok_and(|mount| mount.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC))
    }

    /// The loader that a program names.
    pub fn interpreter(&self) -> Option<String> {
        Some(encode(&self.string(self.segments_of(elf::PT_INTERP).next()?.p_offset.get(LE))?))
    }

    /// The offset and size of a section.
    pub fn section(&self, name: &str) -> Option<(u64, u64)> {
        let sections: Vec<SectionHeader64<LE>> =
            self.table(self.header.e_shoff.get(LE), self.header.e_shnum.get(LE).into())?;
        let names = sections.get(usize::from(self.header.e_shstrndx.get(LE).0))?;
        let names = self.bytes(names.sh_offset.get(LE), names.sh_size.get(LE).min(LARGEST_TABLE) as usize)?;
        let named = |section: &&SectionHeader64<LE>| {
            let rest = names.get(section.sh_name.get(LE) as usize..).unwrap_or_default();
            rest.split(|&byte| byte == 0).next() == Some(name.as_bytes())
        };
        sections.iter().find(named).map(|section| (section.sh_offset.get(LE), section.sh_size.get(LE)))
    }
}
