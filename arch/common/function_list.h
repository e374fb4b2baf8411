#pragma once

#include "arch/common/instruction_set.h"

namespace tracer::arch {

/// The named functions, and nameless ones for what else the unwind table covers. Sorted and disjoint.
std::vector<binary::Function> list_functions(const binary::ElfFile& file, InstructionSet& isa);

bool is_in_plt(const binary::ElfFile& file, uint64_t address);

/// Runs `InstructionSet::scan_branches` over all of the file's code.
void scan_all_branches(const binary::ElfFile& file, const InstructionSet& isa, const BranchVisitor& visit);

} // namespace tracer::arch
