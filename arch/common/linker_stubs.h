#pragma once

#include "arch/common/machine_state.h"

namespace tracer::arch {

/// The import that the code at `address` does nothing but jump to, or null. It runs the code, and so knows
/// the PLT entries and veneers of any linker.
const binary::Import* import_behind_stub(CodeReader& code, uint64_t address);

/// Whether this code seems to call a function, imported or not, whose name `is_wanted` accepts. It is only
/// scanned, and not decoded.
bool calls_by_name(CodeReader& code, binary::AddressRange range,
                   const std::function<bool(std::string_view)>& is_wanted);

/// The import that a call or jump leads to, or null.
const binary::Import* import_reached(CodeReader& code, const Instruction& branch, const MachineState& after);

} // namespace tracer::arch
