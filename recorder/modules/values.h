// Gives the runtime the programs that copy arguments and results, and interprets what they have copied.
#pragma once

#include "binary/values/printer.h"
#include "recorder/modules/address_space.h"
#include "recorder/modules/value_planner.h"
#include "recorder/stacks/call_sink.h"

#include <deque>

namespace tracer::recorder {

class Values {
public:
  Values(ValuePlanner planner, binary::Machine machine)
      : planner_(std::move(planner)), word_size_(word_size_of(machine)) {}

  // These two give `abi::Site::program`.
  uint32_t program_flag(const Module& module, const arch::HookSite& site);
  uint32_t program_flag(const Module& module, const arch::ThunkSite& site);

  /// What follows `abi::OrderKind::set_program`.
  std::string program_for(AddressSpace& space, uint64_t site);

  bool has_program(uint32_t id) const { return id < captures_.size(); }
  /// As the trace holds it. `function` may have made a tail call to the one whose result this is. Empty if
  /// it isn't wanted. `captured.program` must be one that it has.
  std::string text_of(const CapturedValues& captured, trace::FunctionId function, const AddressSpace& space);

  std::vector<std::string> warnings() const { return planner_.warnings(); }

private:
  struct Capture {
    values::CallValues values;
    values::CaptureProgram program;
  };

  std::string function_named_at(const AddressSpace& space, uint64_t address);

  ValuePlanner planner_;
  uint32_t word_size_;
  std::deque<Capture> captures_; ///< By their programs' ids.
  /// By module, and the link-time address of a hook, patched function or import.
  std::map<std::pair<const Module*, uint64_t>, std::string> programs_;
  std::vector<const Capture*> by_function_;
  std::unordered_map<std::string_view, std::string> names_by_symbol_;
  values::Snapshot snapshot_;
};

} // namespace tracer::recorder
