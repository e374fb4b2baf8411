// Tells the core which memory lasts, and stands in for the calls by which a program takes memory away.
#include "libmcount/preload/mappings.h"

#include "libmcount/front_end.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/preload/syscall.h"
#include "libmcount/safe_reads.h"
#include "libmcount/system.h"

#include <errno.h>
#include <link.h>
#include <linux/mman.h>
#include <sys/auxv.h>

// Only glibc has these.
#pragma GCC visibility push(default)
extern "C" {
[[gnu::weak]] extern void* __curbrk;
[[gnu::weak]] extern char __libc_single_threaded;
}
#pragma GCC visibility pop

namespace tracer::runtime {

/// On 32-bit ARM the offset for `mmap` is the first of these words, or with a 64-bit `off_t` the other two.
struct MapOffset {
  long words[sizeof(long) == 4 ? 3 : 1];
};

namespace {

/// No `dlclose` unloads these, and later ones join the list behind them.
struct {
  const link_map* program;
  uint32_t count;
  const ElfW(Phdr) * segments; ///< The program's.
  uint32_t segment_count;
} first_modules;

Range arguments_and_environment;
uintptr_t heap_start;

bool is_in_segments(uintptr_t page, uintptr_t bias, const ElfW(Phdr) * segments, uint32_t count) {
  for (const auto* segment = segments; segment != segments + count; segment++) {
    const uintptr_t start = bias + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && Range{start & -smallest_page, start + segment->p_memsz}.contains(page))
      return true;
  }
  return false;
}

bool is_in_library(uintptr_t page, const link_map& library) {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(library.l_addr);
  if (!can_read(library.l_addr, sizeof *header) || __builtin_memcmp(header, ELFMAG, SELFMAG) != 0)
    return false;
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(library.l_addr + header->e_phoff);
  return header->e_phoff + header->e_phnum * sizeof *segments <= smallest_page &&
         is_in_segments(page, library.l_addr, segments, header->e_phnum);
}

/// Hears of a system call that is about to be made, by whatever name.
bool may_take_memory(long number, long third, long fourth) {
  switch (number) {
  case map_system_call: return fourth & MAP_FIXED;
  case SYS_mprotect: return !(third & PROT_READ);
  case SYS_madvise:
    if (static_cast<int>(third) == MADV_DONTFORK) distrust_all_pages(); // A child would have holes.
    return static_cast<int>(third) >= MADV_HWPOISON; // Later numbers include the one for guard pages.
  case SYS_pkey_mprotect: distrust_all_pages(); return false; // A key is withdrawn with no system call.
  default: return true;
  }
}

/// Passes the arguments on as the words that they are, so their types don't matter.
template <long number, typename... Words>
long forward(void* function, long first, long second, long third, long fourth, Words... rest) {
  if (!function) {
    errno = ENOSYS;
    return -1;
  }
  const auto call = reinterpret_cast<long (*)(long, long, long, long, Words...)>(function);
  if (!may_take_memory(number, third, fourth)) return call(first, second, third, fourth, rest...);
  const MappingChange change;
  return call(first, second, third, fourth, rest...);
}

} // namespace

void note_lasting_memory() {
  const int saved = errno;
  first_modules = {first_link_map(), 0, reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR)),
                   static_cast<uint32_t>(getauxval(AT_PHNUM))};
  for (const link_map* module = first_modules.program; module; module = module->l_next) first_modules.count++;
  // The kernel puts the one below them, and the other above.
  if (getauxval(AT_RANDOM) < getauxval(AT_EXECFN))
    arguments_and_environment = {getauxval(AT_RANDOM) & -smallest_page, getauxval(AT_EXECFN)};
  if (&__curbrk) heap_start = syscall(SYS_brk, 0);
  errno = saved;
}

bool front_end::is_lasting(uintptr_t page) {
  const link_map* module = first_modules.program;
  if (!module) return false;
  if (arguments_and_environment.contains(page) ||
      is_in_segments(page, module->l_addr, first_modules.segments, first_modules.segment_count))
    return true;
  const link_map* nearest = nullptr;
  for (uint32_t i = 1; i < first_modules.count && (module = module->l_next); i++)
    if (module->l_addr <= page && (!nearest || module->l_addr > nearest->l_addr)) nearest = module;
  return nearest && is_in_library(page, *nearest);
}

Range front_end::main_heap() {
  const uintptr_t end = heap_start ? address_of(load(__curbrk)) : 0;
  return {heap_start, end > heap_start ? end : heap_start};
}

bool front_end::has_one_thread() { return &__libc_single_threaded && load(__libc_single_threaded); }

long bare_mapping_call(long number, long first, long second, long third, long fourth, long fifth,
                       long sixth) {
  const auto call = [&] { return real_syscall()(number, first, second, third, fourth, fifth, sixth); };
  if (!may_take_memory(number, third, fourth)) return call();
  const MappingChange change;
  return call();
}

// The C library's headers give these symbols other types, so here they go by other names.
TRACER_EXPORT long stand_in_for_mmap(long, long, long, long, long, MapOffset) asm("mmap");
TRACER_EXPORT long stand_in_for_mmap64(long, long, long, long, long, MapOffset) asm("mmap64");

long stand_in_for_mmap(long address, long size, long protection, long flags, long file, MapOffset offset) {
  static void* known;
  return forward<map_system_call>(find_next_once<void>(known, "mmap"), address, size, protection, flags, file,
                                  offset);
}

/// musl has only the other, which is the same there.
long stand_in_for_mmap64(long address, long size, long protection, long flags, long file, MapOffset offset) {
  static void* known;
  if (!find_next_once<void>(known, "mmap64")) store(known, find_next("mmap"));
  return forward<map_system_call>(load(known), address, size, protection, flags, file, offset);
}

#define TRACER_STAND_IN(name)                                                                                \
  TRACER_EXPORT long stand_in_for_##name(long, long, long, long, long) asm(#name);                           \
  long stand_in_for_##name(long first, long second, long third, long fourth, long fifth) {                   \
    static void* known;                                                                                      \
    return forward<SYS_##name>(find_next_once<void>(known, #name), first, second, third, fourth, fifth);     \
  }

TRACER_STAND_IN(munmap)
TRACER_STAND_IN(mremap)
TRACER_STAND_IN(mprotect)
TRACER_STAND_IN(pkey_mprotect)
TRACER_STAND_IN(madvise)

} // namespace tracer::runtime
