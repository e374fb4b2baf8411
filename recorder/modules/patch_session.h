// Patches one process's modules, one after another. A module's code can only be made once the runtime has
// found memory near it for the thunks, so each takes two exchanges or more:
//
//           a module needs patches:                 the report gives the area:
//           order `map_area`                        order the sites, the thunks and the writes
//    idle ---------------------------> mapping ---------------------------------------------> writing
//     ^ ^                                 |                                                      |
//     | +----- the report has no area ----+                                                      |
//     +----------------------------------------------- the report on the last page of orders ----+
#pragma once

#include "recorder/modules/planner.h"

namespace tracer::recorder {

class PatchSession {
public:
  enum class State : uint8_t { idle, mapping, writing, stopped };

  /// Its orders go into `answer`.
  PatchSession(Planner& planner, AddressSpace& space, Answer& answer, trace::Omissions& omissions)
      : planner_(planner), space_(space), answer_(answer), omissions_(omissions) {}

  State state() const { return state_; }
  /// Whether the process must ask again after this page, since there is more to do.
  bool expects_report() const;

  /// Goes on to the next module that needs patches, if it is idle and no other orders are waiting. So
  /// `map_area` has a page of its own, and the next report is about it.
  void start_next_module(RuntimeEntries entries);
  void take_report(const abi::Message::Report& report);
  /// For good, from any state.
  void stop();

private:
  LoadedModule* current_module();
  void order_writes(LoadedModule& loaded, uint64_t area);

  Planner& planner_;
  AddressSpace& space_;
  Answer& answer_;
  trace::Omissions& omissions_;

  State state_ = State::idle;
  LoadedModule current_;                  ///< While mapping and writing: as it was at the start.
  std::unique_ptr<arch::PatchPlan> plan_; ///< While mapping.
  RuntimeEntries entries_;
};

} // namespace tracer::recorder
