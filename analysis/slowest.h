#pragma once

#include "analysis/calls.h"

namespace tracer::analysis {

/// The `count` longest calls of the functions that are true in `wanted`, the longest first.
std::vector<Call> find_slowest_calls(TraceView& view, const std::vector<bool>& wanted, size_t count);

/// Under --async: the calls that stand in for a future on other tracks, with what it did there meanwhile.
struct Branches {
  uint64_t count = 0;
  std::vector<Call> longest = {}; ///< In time order.
};

Branches find_branches(TraceView& view, const Call& future, size_t most_listed);

/// A visitor that passes on one call, its callers and everything beneath it.
template <typename Visitor>
class Excerpt {
public:
  Excerpt(const Call& target, Visitor& visitor) : target_(target), visitor_(visitor) {}

  void enter(const Call& call) {
    if (phase_ == Phase::inside) return visitor_.enter(call);
    if (phase_ == Phase::after) return;
    path_.push_back({call, ""});
    if (call.start != target_.start || call.depth != target_.depth || call.function != target_.function)
      return;
    phase_ = Phase::inside;
    for (const auto& [caller, text] : path_) {
      visitor_.enter(caller);
      if (!text.empty()) arguments(caller, text);
    }
  }

  void leave(const Call& call) {
    if (passes(call)) visitor_.leave(call);
    if (call.depth >= path_.size()) return;
    path_.pop_back();
    if (phase_ == Phase::inside) phase_ = Phase::after;
  }

  void arguments(const Call& call, std::string_view text) {
    if (phase_ == Phase::before) path_.back().second = text;
    if constexpr (requires { &Visitor::arguments; })
      if (passes(call)) visitor_.arguments(call, text);
  }

  void result(const Call& call, std::string_view text) {
    if constexpr (requires { &Visitor::result; })
      if (passes(call)) visitor_.result(call, text);
  }

  void values(const Call& call, trace::StoredValues stored) {
    if constexpr (requires { &Visitor::values; })
      if (passes(call)) visitor_.values(call, stored);
  }

  void call_site(const Call& call, uint64_t id) {
    if constexpr (requires { &Visitor::call_site; })
      if (passes(call)) visitor_.call_site(call, id);
  }

  void color(const Call& call, uint32_t conditions) {
    if constexpr (requires { &Visitor::color; })
      if (passes(call)) visitor_.color(call, conditions);
  }

private:
  enum class Phase : uint8_t { before, inside, after };

  bool passes(const Call& call) const {
    return phase_ == Phase::inside || (phase_ == Phase::after && call.depth < path_.size());
  }

  const Call& target_;
  Visitor& visitor_;
  Phase phase_ = Phase::before;
  /// The open calls down to the target, with their arguments.
  std::vector<std::pair<Call, std::string>> path_;
};

/// Visits `target`, which an earlier walk found, with its callers and everything beneath it.
template <typename Visitor>
void walk_around(TraceView& view, const Call& target, Visitor& visitor) {
  Excerpt<Visitor> excerpt(target, visitor);
  walk_thread(view, target.thread, excerpt, {.ending_before = target.start, .starting_after = target.end});
}

} // namespace tracer::analysis
