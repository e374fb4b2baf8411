// Tells the core which memory lasts, and of the calls by which a program takes memory away.
#include "libmcount/preload/mappings.h"

#include "libmcount/code.h"
#include "libmcount/front_end.h"
#include "libmcount/preload/mapped_files.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/preload/syscall.h"
#include "libmcount/safe_reads.h"
#include "libmcount/session.h"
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

/// Hears of a call that is about to be made. Returns the memory that it may take away.
Range memory_at_risk(abi::DetourKind kind, const uintptr_t* arguments) {
  constexpr Range all{0, UINTPTR_MAX};
  constexpr uintptr_t shm_remap = 040000;
  const Range given{arguments[0], arguments[0] + arguments[1] + page_size};
  const auto third = static_cast<int>(arguments[2]);
  // New code may make system calls of its own.
  if ((kind == abi::DetourKind::mmap || kind == abi::DetourKind::mprotect) && third & PROT_EXEC)
    distrust_all_pages();
  switch (kind) {
  case abi::DetourKind::mmap: return arguments[3] & MAP_FIXED ? given : Range{};
  case abi::DetourKind::mremap: return arguments[3] & MREMAP_FIXED ? all : given;
  case abi::DetourKind::mprotect: return third & PROT_READ ? Range{} : given;
  case abi::DetourKind::pkey_mprotect:
    stop_keeping_answers();
    return given; // A key is withdrawn with no call.
  case abi::DetourKind::madvise:
    if (third == MADV_DONTFORK) stop_keeping_answers();
    return third >= MADV_HWPOISON ? given : Range{}; // Later numbers include the one for guard pages.
  case abi::DetourKind::brk: {
    const auto end = static_cast<uintptr_t>(syscall(SYS_brk, 0));
    return arguments[0] && arguments[0] < end ? Range{arguments[0], end + page_size} : Range{};
  }
  case abi::DetourKind::shmat: return third & shm_remap ? all : Range{};
  case abi::DetourKind::shmdt: return all;
  default: return given;
  }
}

Range pages_at(uintptr_t start, uintptr_t size) {
  return {start, (start + size + page_size - 1) & -page_size};
}

/// The size of the file mapping that a call is about to make or move, or zero.
uintptr_t size_of_new_file(abi::DetourKind kind, const uintptr_t* arguments) {
  if (kind == abi::DetourKind::mmap) return arguments[3] & MAP_ANONYMOUS ? 0 : arguments[1];
  return kind == abi::DetourKind::mremap && front_end::may_be_in_file(arguments[0]) ? arguments[2] : 0;
}

/// Whether, if it succeeds, nothing stays of what was mapped in the range that it is given.
bool replaces_memory(abi::DetourKind kind, const uintptr_t* arguments) {
  constexpr uintptr_t dont_unmap = 4;
  return kind == abi::DetourKind::munmap || (kind == abi::DetourKind::mmap && arguments[3] & MAP_FIXED) ||
         (kind == abi::DetourKind::mremap && !(arguments[3] & dont_unmap));
}

template <typename Call>
long change_mappings(abi::DetourKind kind, const uintptr_t* arguments, Call call) {
  const Range range = memory_at_risk(kind, arguments);
  if (!session) return call();
  const uintptr_t file_size = size_of_new_file(kind, arguments);
  if (range.size() == 0 && file_size == 0) return call();
  const auto call_and_keep_track = [&] {
    const MappedFiles replaced =
        replaces_memory(kind, arguments) ? mapped_files_within(pages_at(arguments[0], arguments[1])) : 0;
    const long result = call();
    if (result == -1) return result;
    if (file_size) add_mapped_file(pages_at(result, file_size));
    forget_mapped_files(replaced);
    return result;
  };
  if (file_size == 0) {
    const MappingChange change(range);
    return call_and_keep_track();
  }
  // A stale pointer may lead to wherever the file is put, also in a signal handler.
  const MappingChange change;
  const Uninterrupted uninterrupted;
  return call_and_keep_track();
}

abi::DetourKind kind_of_call(long number) {
  switch (number) {
  case map_system_call: return abi::DetourKind::mmap;
  case SYS_mremap: return abi::DetourKind::mremap;
  case SYS_mprotect: return abi::DetourKind::mprotect;
  case SYS_pkey_mprotect: return abi::DetourKind::pkey_mprotect;
  case SYS_madvise: return abi::DetourKind::madvise;
  case SYS_brk: return abi::DetourKind::brk;
  case SYS_shmat: return abi::DetourKind::shmat;
  case SYS_shmdt: return abi::DetourKind::shmdt;
  default: return abi::DetourKind::munmap;
  }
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

long bare_mapping_call(long number, uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                       uintptr_t fifth, uintptr_t sixth) {
  const uintptr_t arguments[] = {first, second, third, fourth};
  return change_mappings(kind_of_call(number), arguments,
                         [&] { return real_syscall()(number, first, second, third, fourth, fifth, sixth); });
}

/// Passes the arguments on as the words that they are. On 32-bit ARM, those of `mmap64` take eight.
uintptr_t take_mapping_detour(const abi::Detour& detour, const uintptr_t* words) {
  using Word = uintptr_t;
  auto* original =
      reinterpret_cast<long (*)(Word, Word, Word, Word, Word, Word, Word, Word)>(detour.original);
  return change_mappings(detour.kind, words, [&] {
    return original(words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7]);
  });
}

} // namespace tracer::runtime
