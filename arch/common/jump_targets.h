#pragma once

#include "arch/common/entry_patch.h"

namespace tracer::arch {

/// Refuses the patches that other code could jump into. `functions` is what `list_functions` gave.
void refuse_jump_targets(std::span<EntryPatch> patches, std::span<const binary::Function> functions,
                         const binary::ElfFile& file, InstructionSet& isa, const Patcher& patcher);

/// The same for the function's own branches alone.
void refuse_own_jump_targets(EntryPatch& patch, const binary::ElfFile& file, InstructionSet& isa);

} // namespace tracer::arch
