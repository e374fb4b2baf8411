#include "analysis/call_window.h"

#include "utils/checked.h"

#include <algorithm>

namespace tracer::analysis {
namespace {

constexpr uint64_t span_growth = 16;

uint64_t widened(uint64_t time) { return std::min(time, UINT64_MAX / span_growth) * span_growth; }

} // namespace

WindowReader::WindowReader(TraceView& view, trace::ThreadId thread, const CallChoice& choice,
                           CallPlace anchor, size_t reach)
    : view_(view), thread_(thread), choice_(choice), anchor_(anchor), reach_(reach) {
  const trace::ThreadInfo& info = view.catalog().threads[thread];
  time_before_ = time_after_ = widened(1 + (info.last_time - info.first_time) / (1 + info.calls / reach));
  start_pass();
}

void WindowReader::start_pass() {
  const trace::ThreadInfo& info = view_.catalog().threads[thread_];
  const uint64_t middle = std::max(std::min(anchor_.start, info.last_time), info.first_time);
  span_ = {middle - std::min(middle, time_before_), saturating_add(middle, time_after_)};
  if (span_.first <= info.first_time) span_.first = 0;
  if (span_.last >= info.last_time) span_.last = UINT64_MAX;
  walk_.emplace(view_, thread_, trace::ReadHints{.ending_before = span_.first, .starting_after = span_.last});
  window_ = {.calls = {}, .has_earlier = span_.first > 0, .has_later = span_.last < UINT64_MAX};
  frames_ = {{.place = {}, .levels = CallChoice::all_levels}};
  place_ = {};
  dropped_ = from_anchor_ = unfinished_ = 0;
}

bool WindowReader::step() {
  const bool is_full = from_anchor_ > reach_ || walk_->time() > span_.last;
  if (!(is_full && unfinished_ == 0) && walk_->step(*this)) return true;
  const bool lacks_earlier =
      span_.first > 0 && window_.calls.size() - std::min(from_anchor_, reach_) < reach_;
  const bool lacks_later = span_.last < UINT64_MAX && from_anchor_ < reach_;
  if (!lacks_earlier && !lacks_later) return false;
  if (lacks_earlier) time_before_ = widened(time_before_);
  if (lacks_later) time_after_ = widened(time_after_);
  start_pass();
  return true;
}

void WindowReader::enter(const Call& call) {
  if (ListedCall* caller = innermost()) caller->has_callees = true;
  place_ = place_.then(call);
  const uint32_t inherited = frames_.back().levels;
  frames_.push_back({place_, inherited - (inherited > 0)});
  if (inherited == 0) return;
  if (const auto own = choice_.levels.find(place_); own != choice_.levels.end())
    frames_.back().levels = own->second;
  const bool is_chosen = choice_.functions.empty() || choice_.functions[call.function];
  if (is_chosen && call.start >= span_.first && call.start <= span_.last) list(call);
}

void WindowReader::list(const Call& call) {
  if (place_ < anchor_) {
    if (window_.calls.size() == reach_) {
      window_.calls.pop_front();
      window_.has_earlier = true;
      ++dropped_;
    }
  } else if (++from_anchor_ > reach_) {
    window_.has_later = true;
    return;
  }
  frames_.back().serial = dropped_ + window_.calls.size();
  ++unfinished_;
  window_.calls.push_back({.call = call,
                           .place = place_,
                           .caller = frames_.end()[-2].place,
                           .is_folded = frames_.back().levels == 0});
}

void WindowReader::leave(const Call& call) {
  if (ListedCall* listed = innermost()) listed->call = call;
  unfinished_ -= frames_.back().serial.has_value();
  frames_.pop_back();
}

void WindowReader::arguments(const Call&, std::string_view text) {
  if (ListedCall* listed = innermost()) listed->arguments = text;
}

void WindowReader::result(const Call&, std::string_view text) {
  if (ListedCall* listed = innermost()) listed->result = text;
}

ListedCall* WindowReader::innermost() {
  const std::optional<uint64_t>& serial = frames_.back().serial;
  return serial && *serial >= dropped_ ? &window_.calls[static_cast<size_t>(*serial - dropped_)] : nullptr;
}

CallSearch::CallSearch(TraceView& view, trace::ThreadId thread, Wanted wanted, CallPlace from, bool forwards)
    : wanted_(std::move(wanted)), from_(from), forwards_(forwards),
      walk_(view, thread, {.ending_before = forwards ? from.start : 0}) {}

bool CallSearch::step() { return walk_.step(*this) && (forwards_ ? !found_ : walk_.time() <= from_.start); }

void CallSearch::enter(const Call& call) {
  open_.push_back(place_ = place_.then(call));
  if (wanted_.functions[call.function]) consider(place_);
}

void CallSearch::arguments(const Call&, std::string_view text) {
  if (wanted_.value(text)) consider(open_.back());
}

void CallSearch::consider(const CallPlace& place) {
  const auto precedes = [&](const CallPlace& a, const CallPlace& b) { return forwards_ ? a < b : b < a; };
  if (precedes(from_, place) && (!found_ || precedes(place, *found_))) found_ = place;
}

} // namespace tracer::analysis
