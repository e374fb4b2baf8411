// Reads the assembler's operands by which an SDT probe's note says where its arguments are.
#pragma once

#include "abi/readings.h"
#include "binary/elf_file.h"
#include "binary/values/type.h"

namespace tracer::arch {

struct ProbeArgument {
  abi::Operand operand; ///< Of the kind `unknown` if it can't be had.
  values::Type::Kind format = values::Type::number_or_address;
  bool has_symbol = false; ///< The operand's offset is a link-time address.
};

/// At most `abi::max_reading_values`. The symbols in `text` are those of `file`.
std::vector<ProbeArgument> parse_probe_arguments(std::string_view text, const binary::ElfFile& file);

} // namespace tracer::arch
