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
//
// Among threads, a reader and a change can't miss each other:
//
//    reader                                    change
//    names its page in a hazard pointer        counts itself as begun
//    looks whether a change has begun          waits while a hazard pointer is in its range
//    reads, and clears the pointer             makes the system call, and counts itself as ended
//
// A reader that a signal handler has interrupted can't be waited for: see revocable_loads.h. And a file that
// the program has mapped is read by the kernel or not at all.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

enum class Until : bool { size, zero_byte };

/// Returns how many bytes it has copied, which are fewer if the readable memory ends. It may write a word
/// more.
uint32_t read_safely(uint8_t* output, uintptr_t address, uint32_t size, Until until);

/// Must last while the program does what may make pages in `range` unreadable.
class MappingChange {
public:
  explicit MappingChange(Range range = {0, UINTPTR_MAX});
  ~MappingChange();
  MappingChange(const MappingChange&) = delete;

private:
  bool is_counted_;
};

/// For when an answer may go out of date with no `MappingChange`, as in a forked child.
void stop_keeping_answers();
/// For when a page may be taken away with none.
void distrust_all_pages();
/// In a forked child.
void forget_other_threads_reads();

} // namespace tracer::runtime

#pragma GCC visibility pop
