#include "libmcount/inject/loader.h"

#include "libmcount/inject/originals.h"
#include "libmcount/preload/loaded_module.h"
#include "libmcount/system.h"

#include <fcntl.h>
#include <linux/mman.h>

namespace tracer::runtime {
namespace {

char program_path[4096]; ///< The program may write over its environment.

bool map_segment(long file, const Segment& segment, uintptr_t bias, uintptr_t page) {
  const int protection =
      PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) | (segment.p_flags & PF_X ? PROT_EXEC : 0);
  const uintptr_t start = (bias + segment.p_vaddr) & -page;
  const uintptr_t file_end = bias + segment.p_vaddr + segment.p_filesz;
  const uintptr_t zeros = segment.p_filesz ? (file_end + page - 1) & -page : start;
  const uintptr_t end = bias + segment.p_vaddr + segment.p_memsz;
  constexpr int fixed = MAP_PRIVATE | MAP_FIXED;
  if (zeros != start &&
      failed(map_memory(start, zeros - start, protection, fixed, file, segment.p_offset & -page)))
    return false;
  if (zeros > file_end && end > file_end && protection & PROT_WRITE)
    __builtin_memset(reinterpret_cast<void*>(file_end), 0, zeros - file_end);
  return end <= zeros || !failed(map_memory(zeros, end - zeros, protection, fixed | MAP_ANONYMOUS));
}

bool map_program(long file, const InitialStack& stack) {
  struct {
    ElfW(Ehdr) header;
    Segment segments[64];
  } start;
  const ElfW(Ehdr)& header = start.header;
  if (syscall(SYS_read, file, &start, sizeof start) < static_cast<long>(sizeof header) ||
      header.e_phoff != sizeof header || header.e_phnum > sizeof start.segments / sizeof(Segment))
    return false;
  const uintptr_t page = stack.value(AT_PAGESZ);
  Range extent{UINTPTR_MAX, 0};
  for (const Segment* segment = start.segments; segment != start.segments + header.e_phnum; segment++)
    if (segment->p_type == PT_LOAD)
      extent = {extent.end ? extent.begin : segment->p_vaddr & -page, segment->p_vaddr + segment->p_memsz};

  const long place = map_memory(extent.begin, extent.size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS);
  const uintptr_t bias = place - extent.begin;
  if (failed(place) || (bias && header.e_type == ET_EXEC)) return false;
  for (const Segment* segment = start.segments; segment != start.segments + header.e_phnum; segment++)
    if (segment->p_type == PT_LOAD && !map_segment(file, *segment, bias, page)) return false;
  stack.set_value(AT_PHDR, place + header.e_phoff);
  stack.set_value(AT_PHNUM, header.e_phnum);
  stack.set_value(AT_ENTRY, bias + header.e_entry);
  return true;
}

} // namespace

bool load_program(const char* path, const InitialStack& stack) {
  const long file = path ? syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC) : -1;
  if (failed(file)) return false;
  const bool is_mapped = map_program(file, stack);
  syscall(SYS_close, file);
  stack.set_value(AT_EXECFN, address_of(path));
  if (length_of(path) < sizeof program_path) copy_text(program_path, path);
  return is_mapped;
}

/// To the emulator, the runtime is the program.
TRACER_EXPORT long read_link(const char* link, char* target, size_t room) asm("readlink");
long read_link(const char* link, char* target, size_t room) {
  static void* known;
  if (!link || !is_same_text(link, "/proc/self/exe"))
    return find_original_once<decltype(read_link)>(known, "readlink")(link, target, room);
  const size_t size = length_of(program_path) < room ? length_of(program_path) : room;
  __builtin_memcpy(target, program_path, size);
  return static_cast<long>(size);
}

} // namespace tracer::runtime
