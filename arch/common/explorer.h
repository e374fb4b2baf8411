#pragma once

#include "arch/common/machine_state.h"

#include <set>

namespace tracer::arch {

/// Follows every path through a piece of code, and keeps track of the registers.
class Explorer {
public:
  /// Gets the states before and after an instruction, and tells whether to go on behind it. It can come to an
  /// instruction several times: only what holds every time is certain.
  using Visitor =
      std::function<bool(const Instruction&, const MachineState& before, const MachineState& after)>;

  /// Paths end where they leave `bounds`.
  Explorer(CodeReader& code, binary::AddressRange bounds, size_t max_steps)
      : code_(code), bounds_(bounds), steps_left_(max_steps) {}

  /// A visitor may add the paths that only it knows of.
  void add_path(uint64_t address, const MachineState& state);

  /// False if a path could not be decoded, or if the steps ran out.
  bool run(const Visitor& visit);

private:
  bool follow(uint64_t address, const Visitor& visit);

  CodeReader& code_;
  binary::AddressRange bounds_;
  size_t steps_left_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<uint64_t, MachineState> joins_{&memory_};
  std::pmr::set<uint64_t> pending_{&memory_}; ///< Taking the lowest address first needs the fewest passes.
};

} // namespace tracer::arch
