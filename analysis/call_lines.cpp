#include "analysis/call_lines.h"

#include "analysis/calls.h"

namespace tracer::analysis {
namespace {

/// It must be given one whole thread after another.
class CallLineCounter {
public:
  CallLineCounter(const trace::Catalog& catalog, const Functions& located, CallLines& lines) {
    for (size_t id = 0; id < catalog.call_sites.size(); ++id) {
      CallLine& line = lines[std::string(located.call_line(id))];
      Tally& tally = tallies_.try_emplace(&line, Tally{line}).first->second;
      sites_.push_back(&tally);
    }
  }

  void enter(const Call&) {}

  void call_site(const Call& call, uint64_t id) {
    if (id >= sites_.size() || is_innermost(call)) return;
    Tally& tally = *sites_[static_cast<size_t>(id)];
    ++tally.open_calls;
    open_.push_back({&tally, call.depth});
    tally.line.calls += call.is_new();
    tally.line.callees.insert(call.function);
  }

  void leave(const Call& call) {
    if (!is_innermost(call)) return;
    Tally& tally = *open_.back().tally;
    if (--tally.open_calls == 0) tally.line.total_time += call.duration();
    open_.pop_back();
  }

private:
  struct Tally {
    CallLine& line;
    uint64_t open_calls = 0;
  };

  struct SitedCall {
    Tally* tally;
    uint32_t depth;
  };

  bool is_innermost(const Call& call) const { return !open_.empty() && open_.back().depth == call.depth; }

  std::map<const CallLine*, Tally> tallies_;
  std::vector<Tally*> sites_; ///< By id.
  std::vector<SitedCall> open_;
};

} // namespace

CallLines gather_call_lines(TraceView& view, const Functions& located) {
  CallLines lines;
  if (view.catalog().call_sites.empty()) return lines;
  CallLineCounter counter(view.catalog(), located, lines);
  walk_by_thread(view, counter);
  std::erase_if(lines, [](const auto& entry) { return entry.first.empty() || entry.second.callees.empty(); });
  return lines;
}

} // namespace tracer::analysis
