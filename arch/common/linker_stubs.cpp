#include "arch/common/linker_stubs.h"

#include "arch/common/machine_state.h"

namespace tracer::arch {

const binary::Import* import_behind_stub(CodeReader& code, uint64_t address) {
  constexpr int max_steps = 12; // A veneer, a change of mode and a PLT entry.
  const RegisterSet scratch =
      code.convention().binding_clobbered | set_of(destination, temporary, no_register);
  MachineState state(code);
  for (int step = 0; step < max_steps; step++) {
    const Instruction* instruction = code.at(address);
    if (instruction == nullptr || instruction->is_conditional || (instruction->writes & ~scratch) != 0) break;
    if (instruction->flow != Flow::next && instruction->flow != Flow::jump) break;
    state.execute(*instruction);
    if (const auto slot = state[destination].slot()) return code.file().import_at(*slot);

    if (instruction->flow == Flow::next)
      address = instruction->end();
    else if (instruction->target || state[destination].is_constant())
      address = instruction->target.value_or(state[destination].offset);
    else
      break;
  }
  return nullptr;
}

} // namespace tracer::arch
