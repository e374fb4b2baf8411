#pragma once

#include "arch/common/code_reader.h"

namespace tracer::arch {

/// The import that the code at `address` does nothing but jump to, or null. It runs the code, and so knows
/// the PLT entries and veneers of any linker.
const binary::Import* import_behind_stub(CodeReader& code, uint64_t address);

} // namespace tracer::arch
