//! An object's dynamic symbols: which it needs, and whether it defines one, through the tables that the loader uses.

use object::elf::{self, Rela64, Sym64, Verdaux, Verdef, Vernaux, Verneed};
use object::{LittleEndian as LE, Pod, U16, U64};
use rustc_hash::FxHashMap;

use super::elf::Elf;

const SYMBOL: u64 = size_of::<Sym64<LE>>() as u64;
/// Bounds every walk along links that a damaged file could make endless.
const LONGEST_CHAIN: u32 = 100_000;
const HIDDEN: u16 = 0x8000;

/// A symbol version that an object needs from one of its dependencies.
pub struct NeededVersion {
    pub file: String,
    pub name: String,
    pub weak: bool,
    index: u16,
}

pub struct Reference<'a> {
    pub name: &'a [u8],
    pub version: Option<&'a NeededVersion>,
    index: u32,
    hash: u32,
}

impl<'a> Reference<'a> {
    fn new(name: &'a [u8], version: Option<&'a NeededVersion>, index: u32) -> Self {
        Self { name, version, index, hash: gnu_hash(name) }
    }
}

/// `object::elf::gnu_hash`, four bytes at a step: C++ names are long, and a framework has megabytes of them.
fn gnu_hash(name: &[u8]) -> u32 {
    let add = |hash: u32, bytes: &[u8]| {
        bytes.iter().fold(hash, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()))
    };
    let (chunks, rest) = name.as_chunks::<4>();
    add(chunks.iter().fold(5381, |hash: u32, chunk| hash.wrapping_mul(33u32.pow(4)).wrapping_add(add(0, chunk))), rest)
}

struct GnuHash {
    buckets: u32,
    first_symbol: u32,
    shift: u32,
    bloom: Vec<U64<LE>>,
    buckets_at: u64,
}

#[derive(Default)]
pub struct Symbols {
    gnu: Option<GnuHash>,
    table: u64,
    versions: Option<u64>,
    /// The versions that it defines, by index. `None` if it has no such table.
    defined: Option<FxHashMap<u16, String>>,
    pub needed: Vec<NeededVersion>,
}

/// A list of records in which each says how far on the next one is.
fn linked<T: Pod>(elf: &Elf, start: Option<u64>, next: impl Fn(&T) -> u32) -> Vec<(u64, T)> {
    let read = |at: u64| Some((at, elf.table::<T>(at, 1)?.pop()?));
    let step = |(at, record): &(u64, T)| read(at + u64::from(Some(next(record)).filter(|&step| step > 0)?));
    std::iter::successors(start.and_then(read), step).take(1000).collect()
}

impl Symbols {
    pub fn read(elf: &Elf) -> Self {
        let gnu = elf.address(elf::DT_GNU_HASH).and_then(|at| {
            let header = elf.table::<elf::GnuHashHeader<LE>>(at, 1)?.pop()?;
            let words = u64::from(header.bloom_count.get(LE));
            let table = GnuHash {
                buckets: header.bucket_count.get(LE),
                first_symbol: header.symbol_base.get(LE),
                shift: header.bloom_shift.get(LE) % 32,
                bloom: elf.table(at + 16, words)?,
                buckets_at: at + 16 + words * 8,
            };
            (table.buckets > 0 && words > 0).then_some(table)
        });
        let defined = elf.address(elf::DT_VERDEF).map(|start| {
            let records = linked(elf, Some(start), |record: &Verdef<LE>| record.vd_next.get(LE));
            let named = records.into_iter().filter_map(|(at, record)| {
                let aux = elf.table::<Verdaux<LE>>(at + u64::from(record.vd_aux.get(LE)), 1)?.pop()?;
                Some((record.vd_ndx.get(LE).0 & !HIDDEN, elf.name(aux.vda_name.get(LE).into())?))
            });
            named.collect()
        });
        let mut needed = Vec::new();
        for (at, record) in linked(elf, elf.address(elf::DT_VERNEED), |record: &Verneed<LE>| record.vn_next.get(LE)) {
            let file = elf.name(record.vn_file.get(LE).into()).unwrap_or_default();
            let first = Some(at + u64::from(record.vn_aux.get(LE)));
            needed.extend(linked(elf, first, |aux: &Vernaux<LE>| aux.vna_next.get(LE)).into_iter().map(|(_, aux)| {
                NeededVersion {
                    file: file.clone(),
                    name: elf.name(aux.vna_name.get(LE).into()).unwrap_or_default(),
                    weak: aux.vna_flags.get(LE).0 & elf::VER_FLG_WEAK.0 != 0,
                    index: aux.vna_other.get(LE).0 & !HIDDEN,
                }
            }));
        }
        let table = elf.address(elf::DT_SYMTAB).unwrap_or_default();
        Self { gnu, table, versions: elf.address(elf::DT_VERSYM), defined, needed }
    }
}

impl Elf {
    fn word<const N: usize>(&self, offset: u64) -> Option<[u8; N]> {
        self.peek(offset, |rest| rest.first_chunk().copied())
    }

    fn u32_at(&self, table: u64, index: u32) -> Option<u32> {
        self.word(table + u64::from(index) * 4).map(u32::from_le_bytes)
    }

    fn symbol(&self, index: u32) -> Option<Sym64<LE>> {
        self.table(self.symbols().table + u64::from(index) * SYMBOL, 1)?.pop()
    }

    fn is_definition_of(&self, index: u32, name: &[u8]) -> bool {
        self.symbol(index).is_some_and(|symbol| {
            let text = self
                .address(elf::DT_STRTAB)
                .and_then(|strings| self.string(strings + u64::from(symbol.st_name.get(LE))));
            symbol.st_shndx.get(LE) != elf::SHN_UNDEF && text.as_deref() == Some(name)
        })
    }

    fn has_version_for(&self, index: u32, wanted: Option<&NeededVersion>) -> bool {
        let symbols = self.symbols();
        let Some(entry) = symbols.versions.and_then(|table| self.word(table + u64::from(index) * 2)) else {
            return true;
        };
        let (hidden, version) = (u16::from_le_bytes(entry) & HIDDEN != 0, u16::from_le_bytes(entry) & !HIDDEN);
        match wanted {
            // A definition without a version serves any.
            Some(_) if version < 2 => !hidden,
            Some(wanted) => {
                symbols.defined.as_ref().and_then(|names| names.get(&version)).is_none_or(|name| *name == wanted.name)
            }
            None => !hidden || version < 3,
        }
    }

    /// The index of the definition that would satisfy a reference.
    fn find(&self, wanted: &Reference) -> Option<u32> {
        let Some(table) = &self.symbols().gnu else { return self.find_in_old_table(wanted) };
        let hash = wanted.hash;
        let word = table.bloom[hash as usize / 64 % table.bloom.len()].get(LE);
        if (word >> (hash % 64)) & (word >> ((hash >> table.shift) % 64)) & 1 == 0 {
            return None;
        }
        let first =
            self.u32_at(table.buckets_at, hash % table.buckets).filter(|&first| first >= table.first_symbol.max(1))?;
        for index in first..first.saturating_add(LONGEST_CHAIN) {
            let entry = self.u32_at(table.buckets_at + u64::from(table.buckets) * 4, index - table.first_symbol)?;
            // Equal hashes are taken for equal names: reading the names of a framework's tens of thousands of symbols
            // would double the time of a check. The entry lacks the lowest bit, which the bucket makes up for.
            let named = || table.buckets > 1 || self.is_definition_of(index, wanted.name);
            if entry | 1 == hash | 1 && self.has_version_for(index, wanted.version) && named() {
                return Some(index);
            } else if entry & 1 == 1 {
                break;
            }
        }
        None
    }

    fn find_in_old_table(&self, wanted: &Reference) -> Option<u32> {
        let table = self.address(elf::DT_HASH)?;
        let buckets = self.u32_at(table, 0)?;
        let first = self.u32_at(table + 8, elf::hash(wanted.name).checked_rem(buckets)?);
        let chain = std::iter::successors(first, |&index| self.u32_at(table + 8 + u64::from(buckets) * 4, index));
        let mut chain = chain.take_while(|&index| index != 0).take(LONGEST_CHAIN as usize);
        chain.find(|&index| self.is_definition_of(index, wanted.name) && self.has_version_for(index, wanted.version))
    }

    pub(super) fn defines(&self, wanted: &Reference) -> bool {
        self.find(wanted).is_some()
    }

    /// An object with no versions at all passes, as it does with the loader.
    pub(super) fn defines_version(&self, name: &str) -> bool {
        self.symbols().defined.as_ref().is_none_or(|names| names.values().any(|defined| defined == name))
    }

    /// The first bytes of a function or variable.
    pub fn contents(&self, name: &str, most: u64) -> Option<Vec<u8>> {
        let symbol = self.symbol(self.find(&Reference::new(name.as_bytes(), None, 0))?)?;
        self.bytes(self.offset_of(symbol.st_value.get(LE))?, symbol.st_size.get(LE).min(most) as usize)
    }

    pub fn exports(&self, name: &str) -> bool {
        self.defines(&Reference::new(name.as_bytes(), None, 0))
    }

    pub fn imports(&self, name: &str) -> bool {
        self.find_reference(|reference| (reference.name == name.as_bytes()).then_some(())).is_some()
    }

    /// The symbol indices that its relocations use.
    fn relocated(&self) -> impl Iterator<Item = u32> {
        const CHUNK: u64 = 8192;
        let tables = [(elf::DT_RELA, elf::DT_RELASZ), (elf::DT_JMPREL, elf::DT_PLTRELSZ)].into_iter();
        let tables = tables.filter_map(|(table, size)| Some((self.address(table)?, self.tag(size)? / 24)));
        let chunks = tables.flat_map(move |(at, count)| {
            (0..count)
                .step_by(CHUNK as usize)
                .map_while(move |done| self.table::<Rela64<LE>>(at + done * 24, CHUNK.min(count - done)))
        });
        chunks.flatten().map(|entry| (entry.r_info.get(LE) >> 32) as u32)
    }

    /// The loader looks up only the symbols that a relocation names.
    pub(super) fn uses(&self, reference: &Reference) -> bool {
        self.relocated().any(|index| index == reference.index)
    }

    /// Shows each undefined symbol that is not weak to `visit`, until it gives something back.
    pub(super) fn find_reference<T>(&self, mut visit: impl FnMut(&Reference) -> Option<T>) -> Option<T> {
        let symbols = self.symbols();
        // With a GNU hash table the undefined symbols come first, unless the table is empty.
        let count = match symbols.gnu.as_ref().filter(|table| table.first_symbol > 1) {
            Some(table) => table.first_symbol,
            None => self.relocated().max()?.checked_add(1)?,
        };
        let table: Vec<Sym64<LE>> = self.table(symbols.table, count.into())?;
        let versions: Vec<U16<LE>> = symbols.versions.and_then(|at| self.table(at, count.into())).unwrap_or_default();
        let strong =
            |symbol: &Sym64<LE>| symbol.st_shndx.get(LE) == elf::SHN_UNDEF && symbol.st_bind() == elf::STB_GLOBAL;
        let mut wanted: Vec<(u32, u32)> = (0..)
            .zip(&table)
            .filter(|(_, symbol)| strong(symbol))
            .map(|(index, symbol)| (symbol.st_name.get(LE), index))
            .collect();
        // In the order of their names in the file, so that one read serves many.
        wanted.sort_unstable();
        let strings = self.address(elf::DT_STRTAB)?;
        let (mut start, mut window) = (0, Vec::new());
        for (position, &(at, index)) in wanted.iter().enumerate() {
            let end_in = |window: &[u8], start: u32| memchr::memchr(0, window.get((at - start) as usize..)?);
            if end_in(&window, start).is_none() {
                let near = wanted[position..]
                    .iter()
                    .take_while(|(next, _)| next - at < 8192)
                    .last()
                    .map_or(0, |(last, _)| last - at);
                (start, window) = (at, self.bytes(strings + u64::from(at), near as usize + 512)?);
            }
            if end_in(&window, start).is_none() {
                window = [self.string(strings + u64::from(at))?, vec![0]].concat();
            }
            let name = &window[(at - start) as usize..][..end_in(&window, start)?];
            let version = versions.get(index as usize).map(|entry| entry.get(LE) & !HIDDEN);
            let version = symbols.needed.iter().find(|needed| Some(needed.index) == version);
            if let Some(found) = visit(&Reference::new(name, version, index)) {
                return Some(found);
            }
        }
        None
    }
}
