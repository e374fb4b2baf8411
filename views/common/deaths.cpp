#include "views/common/deaths.h"

#include "trace/process_end.h"
#include "utils/signal_names.h"
#include "views/common/call_states.h"

#include <fmt/format.h>

#include <map>
#include <set>

namespace tracer::views {
namespace {

/// Older traces only have the signal that ended the program.
std::vector<trace::ProcessEnd> process_ends_of(const trace::Catalog& catalog) {
  if (!catalog.process_ends.empty() || !catalog.end || !catalog.end->signal || catalog.threads.empty())
    return catalog.process_ends;
  const trace::ThreadInfo& first = catalog.threads.front();
  return {{.pid = first.pid, .name = first.name, .signal = catalog.end->signal, .time = catalog.last_time}};
}

} // namespace

Deaths::Deaths(const analysis::TraceView& view)
    : remarks_(view.catalog().threads.size()), range_end_(view.options().range.resolve(view.catalog()).last) {
  using Moment = std::pair<uint32_t, uint64_t>; // A pid and a time.
  const auto& threads = view.catalog().threads;
  std::map<Moment, trace::ProcessEnd> ends;
  for (const trace::ProcessEnd& end : process_ends_of(view.catalog())) {
    ends[{end.pid, end.time}] = end;
    if (trace::is_crash(end.signal)) crashes_.push_back(end);
  }
  std::set<Moment> starts;
  for (const trace::ThreadInfo& thread : threads)
    if (thread.tid == thread.pid) starts.emplace(thread.pid, thread.first_time);

  for (trace::ThreadId id = 0; id < threads.size(); ++id) {
    const trace::ThreadInfo& thread = threads[id];
    const auto found = ends.lower_bound({thread.pid, thread.first_time});
    if (found == ends.end() || found->second.pid != thread.pid) continue;
    // After an exec, or when the pid is reused, it is another program that dies.
    const auto successor =
        starts.lower_bound({thread.pid, std::max(thread.last_time, thread.first_time + 1)});
    if (successor != starts.end() && *successor <= found->first) continue;
    const trace::ProcessEnd& end = found->second;
    const char* how = end.crashed_tid != thread.tid ? "ended by"
                      : end.is_guess                ? "probably crashed with"
                                                    : "crashed with";
    remarks_[id] = fmt::format("{} {}", how, signal_name(static_cast<int>(end.signal)));
  }
}

std::string_view Deaths::remark_on_ending(const analysis::Call& call) const {
  const bool was_cut_short =
      call.ending == trace::Ending::still_running && call.end < range_end_ && !remarks_[call.thread].empty();
  return was_cut_short ? remarks_[call.thread] : remark_on(call.ending);
}

} // namespace tracer::views
