// Reads memory that the program only points to, and that may not be there.
//
// Only the kernel can say whether a page is readable. Its answer is kept for memory that lasts, which is the
// memory that the C library doesn't unmap behind our back:
//
//    the modules that were loaded at the start, and the program's arguments
//    the thread's own stack, above its sp
//    malloc's main heap, and the first heap of each other arena, as far as they reach at the time
//
// All answers lapse when the program changes a mapping. For other memory, each read asks the kernel.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

enum class Until : bool { size, zero_byte };

/// Returns how many bytes it has copied, which are fewer if the readable memory ends. It may write a word
/// more.
uint32_t read_safely(uint8_t* output, uintptr_t address, uint32_t size, Until until);

/// Must last while the program does what may make a page unreadable.
class MappingChange {
public:
  MappingChange();
  ~MappingChange();
  MappingChange(const MappingChange&) = delete;
};

/// For when pages may become unreadable with no further notice.
void distrust_all_pages();

} // namespace tracer::runtime

#pragma GCC visibility pop
