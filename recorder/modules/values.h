// Gives the runtime the programs that copy arguments and results.
#pragma once

#include "recorder/modules/answer.h"
#include "recorder/modules/future_planner.h"
#include "recorder/modules/value_attachments.h"
#include "recorder/modules/value_planner.h"

#include <chrono>

namespace tracer::recorder {

class Values {
public:
  Values(ValuePlanner planner, binary::Machine machine, trace::Writer& writer, trace::Omissions& omissions)
      : planner_(std::move(planner)), word_size_(word_size_of(machine)), attachments_(writer, word_size_),
        omissions_(omissions) {}

  // These two give `abi::Site::program`.
  uint32_t program_flag(const Module& module, const arch::HookSite& site);
  uint32_t program_flag(const Module& module, const arch::ThunkSite& site);

  /// Orders the programs of these sites, so that no first call has to ask. Those that take too long to work
  /// out are left for that call.
  void order_ahead(Answer& answer, const AddressSpace& space, std::span<const abi::Site> sites);
  /// For when no first call will be able to ask.
  void plan_all_ahead() { plans_all_ahead_ = true; }
  /// For a site that has asked.
  void order(Answer& answer, const AddressSpace& space, uint64_t site);
  /// Tells what is left out of the site's values, now that its function has been called.
  void note_call(const AddressSpace& space, uint64_t site);

  ValueAttachments& attachments() { return attachments_; }

  std::vector<std::string> warnings() const { return planner_.warnings(); }

private:
  /// A module, the link-time address of a hook, patched function or import, and `Callee::has_errno`.
  using Key = std::tuple<const Module*, uint64_t, bool>;

  const std::string& program_for(Key key, const Callee& callee);

  ValuePlanner planner_;
  FuturePlanner futures_;
  uint32_t word_size_;
  ValueAttachments attachments_;
  trace::Omissions& omissions_;
  std::map<Key, std::string> programs_;
  std::map<Key, trace::LeftOut> untold_;
  std::chrono::nanoseconds time_spent_ahead_{};
  bool plans_all_ahead_ = false;
};

} // namespace tracer::recorder
