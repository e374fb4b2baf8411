#pragma once

#include "arch/common/entry_patch.h"

namespace tracer::arch {

/// Refuses the patches that other code could jump into. `functions` is what `list_functions` gave.
void refuse_jump_targets(std::span<EntryPatch> patches, std::span<const binary::Function> functions,
                         const binary::ElfFile& file, InstructionSet& isa, const Patcher& patcher);

} // namespace tracer::arch
