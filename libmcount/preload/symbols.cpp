#include "libmcount/preload/symbols.h"

#include "libmcount/code.h"
#include "libmcount/preload/loaded_module.h"
#include "libmcount/system.h"
#include "libmcount/text.h"

#include <errno.h>
#include <link.h>
#include <linux/mman.h>
#include <sys/auxv.h>

namespace tracer::runtime {
namespace {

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

/// A namespace starts with its first module and their count. In a module's private part, the first word
/// points to the module itself.
const link_map* namespace_starting_at(const uintptr_t* words) {
  constexpr uint32_t most_modules = 1 << 16;
  const auto* first = reinterpret_cast<const link_map*>(words[0]);
  const bool is_plausible = static_cast<uint32_t>(words[1]) - 1 < most_modules &&
                            words[0] % sizeof first == 0 && can_read(words[0], sizeof *first + sizeof first);
  return is_plausible && !first->l_prev && *reinterpret_cast<const link_map* const*>(first + 1) == first
             ? first
             : nullptr;
}

/// Calls `visit` for each library from `dlmopen`. Before glibc 2.35 their namespaces aren't listed for
/// debuggers, and are only in the dynamic linker's own state, where their places differ by version.
template <typename Visit>
void for_each_in_other_namespaces(Visit visit) {
  constexpr const char* linker_state = "_rtld_global";
  const auto visit_from = [&](const link_map* library) {
    for (; library; library = library->l_next) visit(*library);
  };
  const Namespace* first = first_namespace();
  for (const Namespace* space = first; space && (space = space->next());) visit_from(space->r_map);
  if (!first || first->next() || !load(has_other_namespace)) return;
  const link_map* linker = next_module_with(linker_state, linker_state);
  if (!linker) return;
  const Symbol& state = *LoadedModule(linker->l_addr, linker->l_ld).find_symbol(linker_state);
  const auto* words = reinterpret_cast<const uintptr_t*>(linker->l_addr + state.st_value);
  for (size_t i = 0; i + 1 < state.st_size / sizeof *words; i++)
    if (const link_map* head = namespace_starting_at(words + i); head != first->r_map) visit_from(head);
}

/// Null if that isn't mapped at its start.
const ElfW(Ehdr) * header_of(const link_map& library) {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(library.l_addr);
  return can_read(library.l_addr, sizeof *header) && __builtin_memcmp(header, ELFMAG, SELFMAG) == 0 ? header
                                                                                                    : nullptr;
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
  const auto* header = symbol ? header_of(library) : nullptr;
  if (!header) return;
  Symbol defined = *symbol;
  defined.st_other = STV_HIDDEN;
  defined.st_shndx = 1; // Any section. Before 2.28, glibc adds the bias even to an absolute symbol.
  defined.st_value = address - library.l_addr;
  replace_symbol(library, reinterpret_cast<const Segment*>(library.l_addr + header->e_phoff), header->e_phnum,
                 *symbol, defined);
}

} // namespace

bool has_other_namespace;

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
  const auto add = [&](const link_map& module) {
    digest = digest * 33 + module.l_addr;
    for (const char* letter = module.l_name; letter && *letter; letter++) digest = digest * 33 + *letter;
  };
  for (const link_map* module = first_link_map(); module; module = module->l_next) add(*module);
  for_each_in_other_namespaces(add);
  errno = saved;
  return digest;
}

void hide_program_symbol(const char* name) {
  hide_symbol(first_link_map(), reinterpret_cast<const Segment*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM),
              name);
}

void define_in_other_namespaces(const char* name, uintptr_t address) {
  for_each_in_other_namespaces([&](const link_map& library) { define_import(library, name, address); });
}

Range segment_in_other_namespaces(uintptr_t address, uint32_t type) {
  const int saved = errno;
  const link_map* owner = nullptr;
  for_each_in_other_namespaces([&](const link_map& library) {
    if (Range{library.l_addr, address_of(library.l_ld)}.contains(address)) owner = &library;
  });
  errno = saved;
  const auto* header = owner ? header_of(*owner) : nullptr;
  const Segment* segment =
      header ? segment_of_type(reinterpret_cast<const Segment*>(owner->l_addr + header->e_phoff),
                               header->e_phnum, type)
             : nullptr;
  if (!segment) return {};
  return {owner->l_addr + segment->p_vaddr, owner->l_addr + segment->p_vaddr + segment->p_memsz};
}

void hide_own_symbol(const char* name) {
  hide_symbol(own_link_map(), reinterpret_cast<const Segment*>(own_image().begin + __ehdr_start.e_phoff),
              __ehdr_start.e_phnum, name);
}

} // namespace tracer::runtime
