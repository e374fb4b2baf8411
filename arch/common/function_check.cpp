#include "arch/common/function_check.h"

#include "arch/common/explorer.h"

#include <algorithm>
#include <unordered_set>

namespace tracer::arch {
namespace {

class Check {
public:
  Check(CodeReader& code, const binary::Function& function)
      : code_(code), convention_(code.convention()), function_(function),
        explorer_(code, function.range(), static_cast<size_t>(function.size) * max_steps_per_byte) {}

  std::string_view run() {
    explorer_.add_path(entry_of(function_), MachineState(code_));
    const bool is_whole = explore() && explore_cases();
    if ((misuse_ & MachineState::replaced) != 0) return "it replaces its own return address";
    if (misuse_ != 0) return reads_own_return;
    if (!is_whole) return not_decodable;
    if (calls_without_frame_ && !leaves_) return not_called;
    // Such a function's mode is only inferred, and code in the wrong mode would hardly get this right.
    if (function_.name.empty() && binary::describe(code_.file().machine()).has_thumb &&
        !returns_through_stack_)
      return "the file is stripped, and it may be either ARM or Thumb code";
    return {};
  }

  /// The highest address of an instruction that loads the return address from the stack, or zero.
  uint64_t last_slot_load() const { return last_slot_load_; }

private:
  static constexpr size_t max_steps_per_byte = 16;

  bool explore() {
    return explorer_.run([this](const Instruction& next, const auto& before, const auto& after) {
      return visit(next, before, after);
    });
  }

  /// Where the return address stays in memory, any case of a switch might read it. No data is mixed with such
  /// a machine's code, so whatever has not been reached is taken for a case.
  bool explore_cases() {
    if (convention_.link_register != no_register || !at_switch_) return true;
    for (uint64_t address = function_.address; address < function_.range().end;) {
      const Instruction* instruction = code_.at(address);
      if (instruction == nullptr) return false;
      if (!instruction->is_nop && !reached_.contains(address)) {
        explorer_.add_path(address, *at_switch_);
        if (!explore()) return false;
      }
      address = instruction->end();
    }
    return true;
  }

  bool visit(const Instruction& instruction, const MachineState& before, const MachineState& after) {
    reached_.insert(instruction.address);
    misuse_ |= after.misuse();
    if (computes_with_return_address(instruction, before)) misuse_ |= MachineState::copied;
    if (loads_slot(instruction, after)) last_slot_load_ = std::max(last_slot_load_, instruction.address);
    const bool has_frame = before[convention_.stack_pointer] != Value{Value::sum, convention_.stack_pointer};
    const bool is_indirect_jump = instruction.flow == Flow::jump && !instruction.target;
    if (is_indirect_jump && (has_frame || !at_switch_)) at_switch_ = before;
    calls_without_frame_ |= instruction.flow == Flow::call && !has_frame;
    leaves_ |= instruction.flow == Flow::ret || is_indirect_jump ||
               (instruction.flow == Flow::jump && !function_.range().contains(*instruction.target));
    returns_through_stack_ |= before.return_slot().kind != Value::unknown &&
                              after.return_slot().kind == Value::unknown &&
                              (after.is_return_address(after[destination]) ||
                               after.is_return_address(after[convention_.link_register]));

    // Where the call isn't made, the link register still has the return address.
    if (instruction.flow == Flow::call && instruction.is_conditional) {
      explorer_.add_path(instruction.end(), before);
      return false;
    }
    // A call that never returns may be followed by constants.
    if (instruction.operand) operands_.insert(*instruction.operand);
    const bool is_before_data = convention_.link_register != no_register &&
                                operands_.contains(code_.isa().without_mode(instruction.end()));
    return !is_before_data || instruction.flow == Flow::jump;
  }

  bool loads_slot(const Instruction& instruction, const MachineState& after) const {
    return std::ranges::any_of(instruction.operations, [&](const Operation& step) {
      return step.kind == Operation::load && step.subject != destination &&
             after.is_return_address(after[step.subject]);
    });
  }

  bool computes_with_return_address(const Instruction& instruction, const MachineState& state) const {
    const Register link = convention_.link_register;
    if (link == no_register || !bit(instruction.reads, link) || !state.is_return_address(state[link]))
      return false;
    return instruction.flow == Flow::next &&
           std::ranges::none_of(instruction.operations, [&](const Operation& step) {
             return step.subject == link && (step.kind == Operation::store || step.kind == Operation::sign);
           });
  }

  CodeReader& code_;
  const Convention& convention_;
  const binary::Function& function_;
  Explorer explorer_;
  std::unordered_set<uint64_t> reached_;
  std::unordered_set<uint64_t> operands_;
  std::optional<MachineState> at_switch_;
  uint64_t last_slot_load_ = 0;
  uint8_t misuse_ = 0;
  bool calls_without_frame_ = false;
  bool leaves_ = false;
  bool returns_through_stack_ = false;
};

} // namespace

std::string_view check_return_address(CodeReader& code, const binary::Function& function) {
  return Check(code, function).run();
}

bool loads_return_slot(CodeReader& code, const binary::Function& function, uint64_t from) {
  Check check(code, function);
  check.run();
  return check.last_slot_load() >= from;
}

} // namespace tracer::arch
