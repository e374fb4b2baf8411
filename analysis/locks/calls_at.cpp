#include "analysis/locks/calls_at.h"

#include "trace/select/standard_library.h"

#include <algorithm>

namespace tracer::analysis {
namespace {

uint64_t middle_of(const CallsQuery& query) { return query.start + (query.end - query.start) / 2; }

/// Says which functions a path leaves out.
class PathFilter {
public:
  explicit PathFilter(const Functions& functions) : functions_(functions), is_shown_(functions.size()) {}

  bool shows(trace::FunctionId function) {
    const trace::FunctionInfo& info = functions_.info(function);
    if (info.kind != trace::FunctionKind::ordinary) return info.kind == trace::FunctionKind::library_call;
    std::optional<bool>& is_shown = is_shown_[function];
    if (!is_shown) is_shown = !select::is_standard_library(info.symbol);
    return *is_shown;
  }

private:
  const Functions& functions_;
  std::vector<std::optional<bool>> is_shown_;
};

/// Once the walk has passed a query's middle, the query belongs to the innermost open call. It moves out to
/// the caller if that call ends up too short.
class QueryWalk {
public:
  /// `queries` are of one thread, in order of their middles.
  QueryWalk(std::span<const CallsQuery> queries, PathFilter& filter) : unreached_(queries), filter_(filter) {}

  void run(TraceView& view) {
    const uint64_t first = std::ranges::min(unreached_, {}, &CallsQuery::start).start;
    const uint64_t last = std::ranges::max(unreached_, {}, &CallsQuery::end).end;
    const auto reader =
        view.read_unfiltered(unreached_.front().thread, {.ending_before = first, .starting_after = last});
    for (auto events = reader->next(); !events.empty(); events = reader->next()) {
      for (const trace::Event& event : events) take(event);
      if (events.back().time > last) break;
    }
    while (!stack_.empty()) leave(UINT64_MAX);
  }

private:
  struct Frame {
    uint64_t start;
    trace::FunctionId function;
    size_t first_query; ///< In `reached_`.
  };

  void take(const trace::Event& event) {
    for (; !unreached_.empty() && middle_of(unreached_.front()) < event.time;
         unreached_ = unreached_.subspan(1))
      if (!stack_.empty()) reached_.push_back(&unreached_.front());
    if (event.kind == trace::Event::Kind::entry)
      stack_.push_back({event.time, event.function, reached_.size()});
    if (event.kind == trace::Event::Kind::exit) leave(event.time);
  }

  void leave(uint64_t time) {
    const Frame& frame = stack_.back();
    if (frame.first_query < reached_.size()) [[unlikely]] {
      const auto is_answered = [&](const CallsQuery* query) {
        const uint64_t overlap = std::min(time, query->end) - std::max(frame.start, query->start);
        if (2 * overlap < query->end - query->start) return stack_.size() == 1;
        *query->answer = path();
        return true;
      };
      const auto own = reached_.begin() + static_cast<ptrdiff_t>(frame.first_query);
      reached_.erase(std::remove_if(own, reached_.end(), is_answered), reached_.end());
    }
    stack_.pop_back();
  }

  CallPath path() {
    constexpr size_t most_looked_at = 256;
    CallPath path;
    for (size_t i = stack_.size(); i-- > 0 && !path.has_more_callers;) {
      const bool is_shown = filter_.shows(stack_[i].function);
      path.has_more_callers =
          (is_shown && path.functions.size() == CallPath::longest) || stack_.size() - i > most_looked_at;
      if (!is_shown || path.has_more_callers) continue;
      if (path.functions.empty()) path.start = stack_[i].start, path.depth = static_cast<uint32_t>(i);
      path.functions.push_back(stack_[i].function);
    }
    std::ranges::reverse(path.functions);
    return path;
  }

  std::span<const CallsQuery> unreached_;
  std::vector<const CallsQuery*> reached_;
  std::vector<Frame> stack_;
  PathFilter& filter_;
};

} // namespace

void find_calls_at(TraceView& view, std::vector<CallsQuery> queries) {
  // The earlier part of the time may be in another file.
  for (CallsQuery& query : queries)
    query.start = std::clamp(view.catalog().threads[query.thread].first_time, query.start, query.end);
  std::ranges::sort(queries, {},
                    [](const CallsQuery& query) { return std::pair(query.thread, middle_of(query)); });
  PathFilter filter(view.functions());
  for (auto first = queries.begin(); first != queries.end();) {
    const auto end = std::ranges::upper_bound(first, queries.end(), first->thread, {}, &CallsQuery::thread);
    QueryWalk({first, end}, filter).run(view);
    first = end;
  }
}

} // namespace tracer::analysis
