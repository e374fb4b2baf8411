#include "recorder/modules/planner.h"

#include "recorder/modules/process.h"

namespace tracer::recorder {

Planner::Planner(const Program& program, const PlanOptions& options, Host& host, select::Selection& selection,
                 trace::Writer& writer, trace::Omissions& omissions)
    : host_(host), omissions_(omissions), machine_(program.machine), is_emulated_(!program.emulator.empty()),
      stand_ins_(own_file(program.machine, injected_runtime_name), is_emulated_),
      files_(host, options.symbol_search, omissions),
      functions_(writer, omissions, selection, options.symbol_search),
      values_({options.values, selection.options().syntax, options.symbol_search, omissions}, machine_,
              writer, omissions),
      function_patches_(options.patches, selection.options().syntax, functions_, omissions),
      events_(options.events, selection.options().syntax, options.symbol_search, omissions),
      patches_(options.library_calls, program.path, function_patches_, omissions),
      detours_(options.values.all || !options.values.rules.empty() || events_.has_requests()) {
  if (options.values.locks) functions_.watch_locks();
  if (options.culls) cull_policy_.emplace(selection, writer);
  abi::Session& session = host.memory().session();
  session.is_emulated = is_emulated_;
  session.wants_libraries = patches_.wants_libraries() || events_.has_requests();
}

std::shared_ptr<TracedProcess> Planner::new_process(uint32_t slot, uint32_t pid,
                                                    const std::shared_ptr<TracedProcess>& parent) {
  return std::make_shared<Process>(host_, *this, omissions_, slot, pid, static_cast<Process*>(parent.get()));
}

std::vector<std::string> Planner::warnings() const {
  std::vector<std::string> all;
  for (const auto& some :
       {function_patches_.warnings(), files_.warnings(), values_.warnings(), events_.warnings()})
    all.insert(all.end(), some.begin(), some.end());
  return all;
}

} // namespace tracer::recorder
