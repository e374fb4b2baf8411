#pragma once

#include "binary/elf_file.h"
#include "cmds/cli/options.h"
#include "recorder/modules/value_options.h"

namespace tracer::cmds {

/// -a, -A and -R.
void declare_value_options(cli::Options& options, recorder::ValueOptions& values);

/// For what can only be checked once all options are known, and the program's machine too.
void check_value_options(const recorder::ValueOptions& values, select::Syntax syntax,
                         binary::Machine machine);

} // namespace tracer::cmds
