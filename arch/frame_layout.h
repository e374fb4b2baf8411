// Where a function's frame lies at some point of its code, by following the code from its start.
#pragma once

#include "binary/elf_file.h"

namespace tracer::arch {

struct FrameLayout {
  uint64_t size; ///< From the sp up to the one that it was entered with.
  /// How far below that its return address is kept. Nothing while it is only in the link register.
  std::optional<uint64_t> return_slot;
};

/// `pc` has the Thumb bit. With `is_return_address`, it is what a call in the function returns to.
std::optional<FrameLayout> find_frame_layout(const binary::ElfFile& file, uint64_t pc,
                                             bool is_return_address);

} // namespace tracer::arch
