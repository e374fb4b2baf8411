#include "libmcount/preload/symbols.h"

#include "libmcount/code.h"
#include "libmcount/system.h"
#include "libmcount/text.h"

#include <errno.h>
#include <link.h>
#include <linux/mman.h>
#include <sys/auxv.h>

extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;
extern "C" [[gnu::visibility("hidden")]] const char __stop_tracer_reserve[];

namespace tracer::runtime {
namespace {

using Dynamic = ElfW(Dyn);
using Segment = ElfW(Phdr);
using Symbol = ElfW(Sym);

class LoadedModule {
public:
  LoadedModule(uintptr_t bias, const Dynamic* dynamic) : bias_(bias), dynamic_(dynamic) {}

  void* find(const char* name) const {
    const Symbol* symbol = find_symbol(name);
    return symbol ? reinterpret_cast<void*>(bias_ + symbol->st_value) : nullptr;
  }

  const Symbol* find_symbol(const char* name) const {
    if (const auto* hashes = table<uint32_t>(DT_GNU_HASH)) return find_by_gnu_hash(hashes, name);
    if (const auto* hashes = table<uint32_t>(DT_HASH))
      for (uint32_t index = 0; index < hashes[1]; index++)
        if (const Symbol* symbol = symbol_if_named(index, name)) return symbol;
    return nullptr;
  }

  const Symbol* find_import(const char* name) const {
    // The GNU table hashes only definitions, which come last. Its second word counts the rest.
    const auto* hashes = table<uint32_t>(DT_GNU_HASH);
    if (!hashes) hashes = table<uint32_t>(DT_HASH);
    const Symbol* symbols = table<Symbol>(DT_SYMTAB);
    for (uint32_t index = 1; hashes && index < hashes[1]; index++)
      if (symbols[index].st_shndx == SHN_UNDEF &&
          is_same_text(table<char>(DT_STRTAB) + symbols[index].st_name, name))
        return &symbols[index];
    return nullptr;
  }

  template <typename Entry>
  const Entry* table(long tag) const {
    for (const Dynamic* entry = dynamic_; entry && entry->d_tag != DT_NULL; entry++) {
      // glibc relocates some of these in place. musl and the kernel don't.
      const uintptr_t value = entry->d_un.d_ptr;
      if (entry->d_tag == tag) return reinterpret_cast<const Entry*>(value < bias_ ? value + bias_ : value);
    }
    return nullptr;
  }

private:
  const Symbol* find_by_gnu_hash(const uint32_t* header, const char* name) const {
    const uint32_t bucket_count = header[0];
    const uint32_t first_symbol = header[1];
    const uint32_t* buckets = header + 4 + header[2] * (sizeof(uintptr_t) / 4);
    const uint32_t* chains = buckets + bucket_count;
    if (bucket_count == 0) return nullptr;
    uint32_t hash = 5381;
    for (const char* letter = name; *letter; letter++) hash = hash * 33 + *letter;
    for (uint32_t index = buckets[remainder(hash, bucket_count)]; index >= first_symbol && index; index++) {
      if (const Symbol* symbol = symbol_if_named(index, name)) return symbol;
      if (chains[index - first_symbol] & 1) break;
    }
    return nullptr;
  }

  /// ARMv6 can't divide, and libgcc's routine may be built for a later core.
  static uint32_t remainder(uint32_t value, uint32_t divisor) {
    for (int shift = __builtin_clz(divisor); shift >= 0; shift--)
      if (value >= divisor << shift) value -= divisor << shift;
    return value;
  }

  const Symbol* symbol_if_named(uint32_t index, const char* name) const {
    constexpr uint16_t old_version = 0x8000;
    const Symbol& symbol = table<Symbol>(DT_SYMTAB)[index];
    const auto* versions = table<uint16_t>(DT_VERSYM);
    if (symbol.st_shndx == SHN_UNDEF || (versions && versions[index] & old_version)) return nullptr;
    for (const char* letter = table<char>(DT_STRTAB) + symbol.st_name; *letter == *name; letter++, name++)
      if (!*name) return &symbol;
    return nullptr;
  }

  uintptr_t bias_;
  const Dynamic* dynamic_;
};

const Segment* segment_of_type(const Segment* segments, size_t count, uint32_t type) {
  for (size_t i = 0; i < count; i++)
    if (segments[i].p_type == type) return &segments[i];
  return nullptr;
}

void* find_in_image(uintptr_t start, const char* name) {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(start);
  if (!header) return nullptr;
  const auto* segments = reinterpret_cast<const Segment*>(address_of(header) + header->e_phoff);
  const Segment* code = segment_of_type(segments, header->e_phnum, PT_LOAD);
  const Segment* dynamic = segment_of_type(segments, header->e_phnum, PT_DYNAMIC);
  if (!code || !dynamic) return nullptr;
  const uintptr_t bias = address_of(header) - code->p_vaddr;
  return LoadedModule(bias, reinterpret_cast<const Dynamic*>(bias + dynamic->p_vaddr)).find(name);
}

/// glibc's `r_debug_extended`, which came with 2.35.
struct Namespace : r_debug {
  const Namespace* next() const { return r_version >= 2 ? next_namespace : nullptr; }

  const Namespace* next_namespace;
};

const Namespace* first_namespace() {
  const auto* segments = reinterpret_cast<const Segment*>(getauxval(AT_PHDR));
  const Segment* self = segment_of_type(segments, getauxval(AT_PHNUM), PT_PHDR);
  const Segment* dynamic = segment_of_type(segments, getauxval(AT_PHNUM), PT_DYNAMIC);
  if (!self || !dynamic) return nullptr;
  const uintptr_t bias = address_of(segments) - self->p_vaddr;
  const LoadedModule program(0, reinterpret_cast<const Dynamic*>(bias + dynamic->p_vaddr));
  if (const auto* debug = program.table<Namespace>(DT_DEBUG)) return debug;
  // A library that is run as a program has no DT_DEBUG, but then glibc's dynamic linker exports the same.
  return static_cast<const Namespace*>(find_in_image(getauxval(AT_BASE), "_r_debug"));
}

const link_map* own_link_map() {
  const int saved = errno; // getauxval may set it.
  const link_map* module = first_link_map();
  errno = saved;
  while (module && module->l_ld != _DYNAMIC) module = module->l_next;
  return module;
}

const link_map* next_module_with(const char* name, const char* neighbour) {
  const link_map* module = own_link_map();
  while (module && (module = module->l_next) && !(find_in(module, name) && find_in(module, neighbour)))
    continue;
  return module;
}

void replace_symbol(const link_map& module, const Segment* segments, size_t segment_count,
                    const Symbol& symbol, const Symbol& replacement) {
  const uintptr_t address = address_of(&symbol);
  const uintptr_t page = address & -page_size;
  const uintptr_t size = address + sizeof symbol - page;
  for (const Segment* segment = segments; segment != segments + segment_count; segment++) {
    if (segment->p_type != PT_LOAD || address - module.l_addr - segment->p_vaddr >= segment->p_memsz)
      continue;
    const int protection =
        PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (syscall(SYS_mprotect, page, size, protection | PROT_WRITE) != 0) return;
    const_cast<Symbol&>(symbol) = replacement;
    syscall(SYS_mprotect, page, size, protection);
  }
}

/// The dynamic linker passes over a symbol that is local.
void hide_symbol(const link_map* module, const Segment* segments, size_t segment_count, const char* name) {
  const Symbol* symbol = module ? LoadedModule(module->l_addr, module->l_ld).find_symbol(name) : nullptr;
  if (!symbol) return;
  Symbol local = *symbol;
  local.st_info = ELF32_ST_INFO(STB_LOCAL, STT_FUNC);
  replace_symbol(*module, segments, segment_count, *symbol, local);
}

/// It takes the value of a hidden symbol as it is, with no search.
void define_import(const link_map& library, const char* name, uintptr_t address) {
  const Symbol* symbol = LoadedModule(library.l_addr, library.l_ld).find_import(name);
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(library.l_addr);
  if (!symbol || !can_read(library.l_addr, sizeof *header) || __builtin_memcmp(header, ELFMAG, SELFMAG) != 0)
    return;
  Symbol defined = *symbol;
  defined.st_other = STV_HIDDEN;
  defined.st_shndx = SHN_ABS;
  defined.st_value = address;
  replace_symbol(library, reinterpret_cast<const Segment*>(library.l_addr + header->e_phoff), header->e_phnum,
                 *symbol, defined);
}

} // namespace

const link_map* first_link_map() {
  const Namespace* first = first_namespace();
  return first ? first->r_map : nullptr;
}

void* find_in(const link_map* module, const char* name) {
  return module ? LoadedModule(module->l_addr, module->l_ld).find(name) : nullptr;
}

void* find_in_vdso(const char* name) { return find_in_image(getauxval(AT_SYSINFO_EHDR), name); }

const char* own_path() {
  const link_map* module = own_link_map();
  return module ? module->l_name : "";
}

Range own_image() { return {address_of(&__ehdr_start), address_of(__stop_tracer_reserve)}; }

void* find_next(const char* name) { return find_next_beside(name, name); }

/// Linkers put the dynamic section after the code.
Range code_with_next(const char* name) {
  const link_map* module = next_module_with(name, name);
  return module ? Range{module->l_addr, address_of(module->l_ld)} : Range{};
}

void* find_next_beside(const char* name, const char* neighbour) {
  return find_in(next_module_with(name, neighbour), name);
}

bool is_in_program(uintptr_t address) {
  const auto* segments = reinterpret_cast<const Segment*>(getauxval(AT_PHDR));
  const size_t count = getauxval(AT_PHNUM);
  const Segment* self = segment_of_type(segments, count, PT_PHDR);
  for (size_t i = 0; self && i < count; i++) {
    const uintptr_t start = address_of(segments) - self->p_vaddr + segments[i].p_vaddr;
    if (segments[i].p_type == PT_LOAD && address - start < segments[i].p_memsz) return true;
  }
  return false;
}

/// Its RPATH serves every library too.
bool program_has_own_search_path() {
  const link_map* program = first_link_map();
  if (!program) return true;
  for (const Dynamic* entry = program->l_ld; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == DT_RUNPATH || (entry->d_tag == DT_FLAGS_1 && entry->d_un.d_val & DF_1_NODEFLIB))
      return true;
  return false;
}

uintptr_t digest_of_libraries() {
  const int saved = errno;
  uintptr_t digest = 0;
  for (const Namespace* space = first_namespace(); space; space = space->next())
    for (const link_map* module = space->r_map; module; module = module->l_next) {
      digest = digest * 33 + module->l_addr;
      for (const char* letter = module->l_name; letter && *letter; letter++) digest = digest * 33 + *letter;
    }
  errno = saved;
  return digest;
}

void hide_program_symbol(const char* name) {
  hide_symbol(first_link_map(), reinterpret_cast<const Segment*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM),
              name);
}

void define_in_other_namespaces(const char* name, uintptr_t address) {
  const Namespace* space = first_namespace();
  while (space && (space = space->next()))
    for (const link_map* library = space->r_map; library; library = library->l_next)
      define_import(*library, name, address);
}

void hide_own_symbol(const char* name) {
  hide_symbol(own_link_map(), reinterpret_cast<const Segment*>(own_image().begin + __ehdr_start.e_phoff),
              __ehdr_start.e_phnum, name);
}

} // namespace tracer::runtime
