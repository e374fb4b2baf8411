#pragma once

#include "binary/symbol_file.h"
#include "cmds/doctor/findings.h"

namespace tracer::cmds::doctor {

/// Adds to the current section for the program, and one for each library that is not the system's.
/// `sysroot` is where to look for those.
void check_modules(binary::ElfFile program, const std::string& sysroot, const binary::SymbolSearch& search,
                   Findings& findings);

} // namespace tracer::cmds::doctor
