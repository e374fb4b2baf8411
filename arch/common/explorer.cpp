#include "arch/common/explorer.h"

namespace tracer::arch {

void Explorer::add_path(uint64_t address, const MachineState& state) {
  if (!bounds_.contains(address)) return;
  const auto [join, is_new] = joins_.try_emplace(address, state);
  if (is_new || join->second.merge(state)) pending_.insert(address);
}

bool Explorer::run(const Visitor& visit) {
  while (!pending_.empty())
    if (!follow(pending_.extract(pending_.begin()).value(), visit)) return false;
  return true;
}

bool Explorer::follow(uint64_t address, const Visitor& visit) {
  std::array<MachineState, 2> states{joins_.at(address), joins_.at(address)};
  MachineState* state = &states[0];
  MachineState* after = &states[1];
  do {
    const Instruction* instruction = code_.at(address);
    if (instruction == nullptr || steps_left_ == 0) return false;
    steps_left_--;
    *after = *state;
    after->execute(*instruction);
    if (!visit(*instruction, *state, *after)) return true;
    if (instruction->flow == Flow::jump && instruction->target) add_path(*instruction->target, *after);
    if (!instruction->falls_through() || (instruction->jumps_if_unequal && !state->assume_equal()))
      return true;

    if (!instruction->is_conditional)
      std::swap(state, after);
    else if (instruction->flow == Flow::next || instruction->flow == Flow::call)
      state->merge(*after);
    address = instruction->end();
  } while (bounds_.contains(address) && !joins_.contains(address));
  add_path(address, *state);
  return true;
}

} // namespace tracer::arch
