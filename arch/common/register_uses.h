#pragma once

#include "arch/common/code_reader.h"

namespace tracer::arch {

struct RegisterUse {
  const Instruction* instruction = nullptr;
  Register holder = no_register;

  bool is_call() const {
    return instruction->flow != Flow::ret && instruction->destination_register() == holder;
  }
};

struct RegisterUses {
  /// The instructions that read the value, or a copy of it in another register.
  std::vector<RegisterUse> readers;
  /// It may also be passed to a function, be returned, or be read in code that could not be followed.
  bool may_escape = false;
};

/// What becomes of the value that `definition` puts in `holder`.
RegisterUses find_uses(CodeReader& code, const Instruction& definition, Register holder);

} // namespace tracer::arch
