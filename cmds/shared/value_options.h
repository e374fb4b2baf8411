#pragma once

#include "cmds/capture/plan/value_options.h"
#include "cmds/cli/options.h"
#include "utils/binary/elf_file.h"

namespace tracer::cmds {

/// -a, -A and -R.
void declare_value_options(cli::Options& options, capture::ValueOptions& values);

/// For what can only be checked once all options are known, and the program's machine too.
void check_value_options(const capture::ValueOptions& values, select::Syntax syntax, binary::Machine machine);

} // namespace tracer::cmds
