#include "arch/common/linker_stubs.h"

#include "arch/common/machine_state.h"

namespace tracer::arch {

const binary::Import* import_behind_stub(CodeReader& code, uint64_t address) {
  const auto linked_hook = [&] { return code.file().linked_hook_at(code.isa().without_mode(address)); };
  if (const binary::Import* hook = linked_hook()) return hook;
  constexpr int max_steps = 12; // A veneer, a change of mode and a PLT entry.
  const RegisterSet scratch =
      code.convention().binding_clobbered | set_of(destination, temporary, no_register);
  const auto fits_stub = [&](const Instruction* instruction) {
    return instruction != nullptr && !instruction->is_conditional && (instruction->writes & ~scratch) == 0 &&
           (instruction->flow == Flow::next || instruction->flow == Flow::jump);
  };
  if (!fits_stub(code.at(address))) return nullptr; // Nearly always.
  MachineState state(code);
  for (int step = 0; step < max_steps; step++) {
    const Instruction* instruction = code.at(address);
    if (!fits_stub(instruction)) break;
    state.execute(*instruction);
    if (const auto slot = state[destination].slot()) return code.file().import_at(*slot);
    // Only the PLT reads a jump slot. What follows may be a retpoline, which goes there by a return.
    for (const Operation& load : instruction->operations) {
      const auto slot = load.kind == Operation::load ? state[load.subject].slot() : std::nullopt;
      const binary::Import* import = slot ? code.file().import_at(*slot) : nullptr;
      if (import != nullptr && import->is_jump_slot) return import;
    }

    if (instruction->flow == Flow::next)
      address = instruction->end();
    else if (instruction->target || state[destination].is_constant())
      address = instruction->target.value_or(state[destination].offset);
    else
      break;
    if (const binary::Import* hook = linked_hook()) return hook;
  }
  return nullptr;
}

bool calls_by_name(CodeReader& code, binary::AddressRange range,
                   const std::function<bool(std::string_view)>& is_wanted) {
  const binary::ElfFile& file = code.file();
  bool is_found = false;
  code.isa().scan_branches(file.bytes_at(range.begin, range.size()), range.begin, [&](const Branch& branch) {
    if (is_found || !branch.is_call) return;
    const binary::Import* import =
        branch.is_through_slot ? file.import_at(branch.target) : import_behind_stub(code, branch.target);
    const auto own =
        import != nullptr ? std::nullopt : file.function_at(code.isa().without_mode(branch.target));
    is_found = import != nullptr ? is_wanted(import->name) : own && is_wanted(own->name);
  });
  return is_found;
}

const binary::Import* import_reached(CodeReader& code, const Instruction& branch, const MachineState& after) {
  if (branch.target) return import_behind_stub(code, *branch.target);
  const auto slot = after[destination].slot();
  return slot ? code.file().import_at(*slot) : nullptr;
}

} // namespace tracer::arch
