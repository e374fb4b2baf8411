#include "arch/common/function_check.h"

#include "arch/common/explorer.h"
#include "arch/common/linker_stubs.h"

#include <algorithm>
#include <unordered_set>

namespace tracer::arch {
namespace {

class Check {
public:
  Check(CodeReader& code, const binary::Function& function)
      : code_(code), convention_(code.convention()), function_(function),
        explorer_(code, function.range(), static_cast<size_t>(function.size) * max_steps_per_byte) {
    const size_t size = code.file().bytes_at(function.address, function.size).size();
    reached_.resize(size);
    code.expect(size);
  }

  ReturnAddressUse run() {
    explorer_.add_path(entry_of(function_), MachineState(code_));
    const bool is_whole = explore() && explore_cases();
    use_.reads_own = misuse_ != 0 && (!passes_own_to_hook_ || has_other_use_);
    use_.objection = objection(is_whole);
    if (callers_read_ != 0) use_.flags_for_callers = callers_read_ << abi::callers_read_shift | frame_flags_;
    return use_;
  }

private:
  static constexpr size_t max_steps_per_byte = 16;

  std::string_view objection(bool is_whole) const {
    if ((misuse_ & MachineState::replaced) != 0) return "it replaces its own return address";
    // It is more likely a part of some function, with a local variable on top of the stack.
    if (use_.reads_own && function_.name.empty()) return reads_own_return;
    if (!is_whole) return not_decodable;
    if (calls_without_frame_ && !leaves_) return not_called;
    // Such a function's mode is only inferred, and code in the wrong mode would hardly get this right.
    if (function_.name.empty() && binary::describe(code_.file().machine()).has_thumb &&
        !returns_through_stack_)
      return "the file is stripped, and it may be either ARM or Thumb code";
    return {};
  }

  /// A call that never returns, such as that of `__stack_chk_fail`, seems to run into the code behind it, and
  /// to have overwritten the link register there. So the other paths go first.
  bool explore() {
    const auto visitor = [this](const Instruction& next, const auto& before, const auto& after) {
      return visit(next, before, after);
    };
    while (explorer_.run(visitor)) {
      if (behind_calls_.empty()) return true;
      for (const auto& [address, state] : behind_calls_)
        if (!is_data(address)) explorer_.add_path(address, state);
      behind_calls_.clear();
    }
    return false;
  }

  /// A call that never returns may be followed by constants.
  bool is_data(uint64_t address) const { return operands_.contains(code_.isa().without_mode(address)); }

  /// Where the return address stays in memory, any case of a switch might read it. No data is mixed with such
  /// a machine's code, so whatever has not been reached is taken for a case.
  bool explore_cases() {
    if (convention_.link_register != no_register || !at_switch_) return true;
    for (uint64_t address = function_.address; address - function_.address < reached_.size();) {
      const Instruction* instruction = code_.at(address);
      if (instruction == nullptr) return false;
      if (!instruction->is_nop && !reached_[static_cast<size_t>(address - function_.address)]) {
        explorer_.add_path(address, *at_switch_);
        if (!explore()) return false;
      }
      address = instruction->end();
    }
    return true;
  }

  bool visit(const Instruction& instruction, const MachineState& before, const MachineState& after) {
    if (instruction.address - function_.address < reached_.size())
      reached_[static_cast<size_t>(instruction.address - function_.address)] = true;
    misuse_ |= after.misuse();
    if (computes_with_return_address(instruction, before)) misuse_ |= MachineState::copied;
    if (loads_slot(instruction, after))
      use_.last_slot_load = std::max(use_.last_slot_load, instruction.address);
    follow_copies(instruction, before, after);
    follow_frames(instruction, before, after);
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

    if (convention_.link_register == no_register) return true;
    if (instruction.operand) operands_.insert(*instruction.operand);
    const bool has_link = before.is_return_address(before[convention_.link_register]);
    if (instruction.flow != Flow::call || !(has_link || instruction.is_conditional))
      return instruction.flow == Flow::jump || !is_data(instruction.end());
    // Where the call isn't made, the link register still has the return address.
    if (instruction.is_conditional)
      explorer_.add_path(instruction.end(), before);
    else
      behind_calls_.emplace_back(instruction.end(), after);
    return false;
  }

  /// Sees what becomes of the registers that the return address has been copied to.
  void follow_copies(const Instruction& instruction, const MachineState& before, const MachineState& after) {
    if (misuse_ == 0) return;
    RegisterSet copies = 0;
    for (Register number = 0; number < destination; number++)
      if (number != convention_.link_register && before.is_return_address(before[number]))
        copies |= set_of(number);
    const auto& steps = instruction.operations;
    const bool is_move = steps.size() == 1 && steps[0].kind == Operation::add &&
                         after.is_return_address(after[steps[0].subject]);
    has_other_use_ |= (instruction.reads & copies) != 0 && !is_move;
    has_other_use_ |= instruction.flow == Flow::ret && (convention_.results & copies) != 0;
    const bool is_tail_call = instruction.flow == Flow::jump &&
                              !(instruction.target && function_.range().contains(*instruction.target));
    if ((instruction.flow != Flow::call && !is_tail_call) || (convention_.arguments & copies) == 0) return;

    const binary::Import* import = import_reached(code_, instruction, after);
    const auto callee = instruction.target ? code_.file().function_at(*instruction.target) : std::nullopt;
    const std::string_view name = import ? import->name : callee ? callee->name : std::string_view();
    const bool is_ours = import != nullptr && name.starts_with("__cyg_profile_func_");
    use_.reports_exit |= is_ours;
    (is_ours || name == sanitizer_entry ? passes_own_to_hook_ : has_other_use_) = true;
  }

  /// Counts the callers whose return addresses are reached by way of frame pointers.
  void follow_frames(const Instruction& instruction, const MachineState& before, const MachineState& after) {
    bool loads_frame = false;
    for (const Operation& step : instruction.operations) {
      if (step.kind != Operation::load) continue;
      const Value& loaded = after[step.subject];
      loads_frame |= loaded.kind == Value::frame;
      if (loaded.kind == Value::outer_return) callers_read_ = std::max<uint32_t>(callers_read_, loaded.level);
    }
    if (loads_frame) {
      frame_loads_.insert(instruction.address);
      if (const auto pointer = before.frame_pointer())
        frame_flags_ = uint32_t{*pointer} << abi::frame_register_shift |
                       (before.frame_bias() != 0 ? abi::frame_points_to_return : 0);
    } else if (frame_loads_.contains(instruction.address)) { // A loop has led back here.
      callers_read_ = abi::most_callers_read;
    }
  }

  bool loads_slot(const Instruction& instruction, const MachineState& after) const {
    return std::ranges::any_of(instruction.operations, [&](const Operation& step) {
      return step.kind == Operation::load && step.subject != destination &&
             step.subject != convention_.link_register && after.is_return_address(after[step.subject]);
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
  std::vector<bool> reached_; ///< By offset.
  std::unordered_set<uint64_t> operands_;
  std::vector<std::pair<uint64_t, MachineState>> behind_calls_;
  std::optional<MachineState> at_switch_;
  std::unordered_set<uint64_t> frame_loads_;
  ReturnAddressUse use_;
  uint32_t callers_read_ = 0;
  uint32_t frame_flags_ = 0;
  bool passes_own_to_hook_ = false;
  bool has_other_use_ = false;
  uint8_t misuse_ = 0;
  bool calls_without_frame_ = false;
  bool leaves_ = false;
  bool returns_through_stack_ = false;
};

} // namespace

ReturnAddressUse find_return_address_use(CodeReader& code, const binary::Function& function) {
  return Check(code, function).run();
}

} // namespace tracer::arch
