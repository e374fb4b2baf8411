// Decides what the runtime does in each module: which functions it hooks, and which values it copies. The
// processes of a recording share one, so that each file is read and planned once.
#pragma once

#include "recorder/modules/culling.h"
#include "recorder/modules/detour_policy.h"
#include "recorder/modules/event_planner.h"
#include "recorder/modules/patch_policy.h"
#include "recorder/modules/plan.h"
#include "recorder/modules/stand_ins.h"
#include "recorder/modules/values.h"
#include "recorder/system/program.h"

namespace tracer::recorder {

struct PlanOptions {
  LibraryCallOptions library_calls;
  FunctionPatchOptions patches;
  ValueOptions values;
  binary::SymbolSearch symbol_search;
  bool culls = false;
  EventOptions events = {};
};

class Planner final : public Plan {
public:
  Planner(const Program& program, const PlanOptions& options, Host& host, select::Selection& selection,
          trace::Writer& writer, trace::Omissions& omissions);
  Planner(const Planner&) = delete;

  binary::Machine machine() const { return machine_; }
  bool is_emulated() const { return is_emulated_; }
  AddressSpace new_address_space() { return {files_, functions_, machine_}; }

  FunctionRegistry& functions() override { return functions_; }
  PatchPolicy& patches() { return patches_; }
  DetourPolicy& detours() { return detours_; }
  StandIns& stand_ins() { return stand_ins_; }
  Values& values() { return values_; }
  EventPlanner& events() { return events_; }
  ValueAttachments& attachments() override { return values_.attachments(); }
  CullPolicy* cull_policy() override { return cull_policy_ ? &*cull_policy_ : nullptr; }
  std::shared_ptr<TracedProcess> new_process(uint32_t slot, uint32_t pid,
                                             const std::shared_ptr<TracedProcess>& parent) override;

  /// How many functions were patched and refused. Empty without -P.
  std::string patch_summary() const { return function_patches_.summary(); }
  /// About options that matched nothing, and symbols that are missing.
  std::vector<std::string> warnings() const;

private:
  Host& host_;
  trace::Omissions& omissions_;
  binary::Machine machine_;
  bool is_emulated_;
  StandIns stand_ins_;
  ModuleCache files_;
  FunctionRegistry functions_;
  Values values_;
  FunctionPatches function_patches_;
  EventPlanner events_;
  PatchPolicy patches_;
  DetourPolicy detours_;
  std::optional<CullPolicy> cull_policy_;
};

} // namespace tracer::recorder
