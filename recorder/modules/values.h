// Gives the runtime the programs that copy arguments and results.
#pragma once

#include "recorder/modules/value_attachments.h"
#include "recorder/modules/value_planner.h"

namespace tracer::recorder {

class Values {
public:
  Values(ValuePlanner planner, binary::Machine machine, trace::Writer& writer)
      : planner_(std::move(planner)), word_size_(word_size_of(machine)), attachments_(writer, word_size_) {}

  // These two give `abi::Site::program`.
  uint32_t program_flag(const Module& module, const arch::HookSite& site);
  uint32_t program_flag(const Module& module, const arch::ThunkSite& site);

  /// What follows `abi::OrderKind::set_program`.
  std::string program_for(AddressSpace& space, uint64_t site);

  ValueAttachments& attachments() { return attachments_; }

  std::vector<std::string> warnings() const { return planner_.warnings(); }

private:
  ValuePlanner planner_;
  uint32_t word_size_;
  ValueAttachments attachments_;
  /// By module, and the link-time address of a hook, patched function or import.
  std::map<std::pair<const Module*, uint64_t>, std::string> programs_;
};

} // namespace tracer::recorder
