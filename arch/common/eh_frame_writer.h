#pragma once

#include "arch/common/assembler.h"
#include "arch/common/instruction.h"
#include "binary/elf_file.h"

namespace tracer::arch {

struct FrameLayout {
  Register stack_pointer = no_register;
  /// If there is one, it is the upper of two words that a thunk pushes.
  Register link_register = no_register;
  uint8_t return_column = 0; ///< Not that of the link register.
};

/// Appends an .eh_frame for the notes in `area`, and the .eh_frame_hdr for it. Returns where the latter is.
binary::AddressRange write_eh_frame(Assembler& area, const FrameLayout& layout);

} // namespace tracer::arch
