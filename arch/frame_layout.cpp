#include "arch/frame_layout.h"

#include "arch/common/explorer.h"

namespace tracer::arch {

std::optional<FrameLayout> find_frame_layout(const binary::ElfFile& file, uint64_t pc,
                                             bool is_return_address) {
  constexpr size_t max_steps = 1 << 16;
  const std::unique_ptr<InstructionSet> isa = InstructionSet::of(file);
  const uint64_t inside = isa->without_mode(pc) - is_return_address;
  const auto function = file.function_at(inside);
  const auto range = function ? function->range() : file.unwind_range_at(inside);
  if (!range) return std::nullopt;

  CodeReader code(file, *isa);
  const uint64_t start = range->begin + (pc - isa->without_mode(pc));
  Explorer explorer(code, {start, range->end}, max_steps);
  explorer.add_path(start, MachineState(code));
  std::optional<MachineState> there;
  explorer.run([&](const Instruction& next, const MachineState& before, const MachineState&) {
    if ((is_return_address ? next.end() : next.address) != pc) return true;
    if (!there) there = before;
    there->merge(before);
    return true;
  });
  const Register sp = code.convention().stack_pointer;
  if (!there || !(*there)[sp].is_relative_to(sp)) return std::nullopt;
  const Value& slot = there->return_slot();
  const auto below_top = [](const Value& address) {
    return uint64_t{static_cast<uint32_t>(-address.offset)};
  };
  return FrameLayout{below_top((*there)[sp]),
                     slot.is_relative_to(sp) ? std::optional(below_top(slot)) : std::nullopt};
}

} // namespace tracer::arch
