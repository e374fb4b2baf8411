#include "views/tui/calls_pane.h"

#include "utils/terminal.h"
#include "utils/text.h"
#include "utils/units.h"
#include "views/common/call_states.h"
#include "views/common/labels.h"

#include <algorithm>

namespace tracer::views::tui {
namespace {

using analysis::Call;
using analysis::CallChoice;
using analysis::CallPlace;
using analysis::ListedCall;

/// Calls to hold on either side of the cursor.
constexpr size_t reach = 2000;

constexpr std::string_view start_heading = "        Start";

/// To the microsecond however late it is, unlike a duration.
Span start_cell(uint64_t elapsed) {
  constexpr uint64_t million = 1'000'000;
  const uint64_t microseconds = elapsed / 1000;
  return {fmt::format(" {:>3}.{:06} s", microseconds / million, microseconds % million), Style::faint};
}

} // namespace

void CallsPane::select(const Call& call) {
  const auto& threads = context_.view.threads();
  thread_index_ = static_cast<size_t>(std::ranges::find(threads, call.thread) - threads.begin());
  choice_.levels.clear();
  go_to(CallPlace::of(call));
}

void CallsPane::refresh() {
  if (filter_ == context_.filter.text() || context_.view.threads().empty()) return;
  filter_ = context_.filter.text();
  choice_.functions =
      context_.filter ? context_.filter.matching_functions(context_.view.functions()) : std::vector<bool>();
  go_to(reader_ || !current() ? target_ : current()->place);
}

void CallsPane::go_to(CallPlace place, bool is_jump) {
  search_.reset();
  reader_.emplace(context_.view, thread(), choice_, place, reach);
  target_ = place;
  is_jump_ = is_jump;
}

void CallsPane::work() {
  if (reader_) {
    if (!reader_->step()) show_window();
  } else if (!search_->step()) {
    const std::optional<CallPlace> found = search_->found();
    search_.reset();
    if (!found) {
      context_.message = fmt::format("No more calls of this thread match '{}'", context_.search.text());
      return;
    }
    choice_.levels.clear();
    go_to(*found);
  }
}

void CallsPane::show_window() {
  window_ = reader_->take();
  reader_.reset();
  const auto& calls = window_.calls;
  const auto found = std::ranges::find_if(calls, [&](const ListedCall& listed) {
    return !(listed.place < target_) &&
           (listed.call.start > target_.start || listed.call.depth == target_.depth);
  });
  if (is_jump_) cursor_ = top_ + context_.height / 3;
  keep_cursor_at(std::min(static_cast<size_t>(found - calls.begin()), std::max<size_t>(size(), 1) - 1));
}

void CallsPane::start_search(bool forwards) {
  const Matcher& search = context_.search;
  search_.emplace(
      context_.view, thread(),
      analysis::CallSearch::Wanted{search.matching_functions(context_.view.functions()),
                                   [search](std::string_view value) { return search.matches(value); }},
      current()->place, forwards);
}

void CallsPane::find(bool forwards) { handle(forwards ? Action::next_match : Action::previous_match); }

void CallsPane::handle(Action action) {
  const size_t threads = context_.view.threads().size();
  if (threads == 0) return;
  search_.reset();
  if (action == Action::next_thread || action == Action::previous_thread) {
    thread_index_ = (thread_index_ + (action == Action::next_thread ? 1 : threads - 1)) % threads;
    choice_.levels.clear();
    return go_to({});
  }
  if (action == Action::first) return go_to({});
  if (action == Action::last) return go_to({.start = UINT64_MAX});
  if (action == Action::clear || !current()) return;
  if (action == Action::next_match || action == Action::previous_match)
    return start_search(action == Action::next_match);

  const ListedCall& listed = *current();
  if (action == Action::cause_of_wait) return go_to_cause(listed.call);
  const bool is_unfolded = listed.has_callees && !listed.is_folded;
  if (action == Action::fold && !is_unfolded) action = Action::parent;
  if (action == Action::unfold && is_unfolded) action = Action::down;
  Pane::handle(action);
  move_in_tree(action, listed);
  change_folds(action, listed);
  const size_t margin = std::min(2 * context_.height, reach / 2);
  const bool nears_edge =
      (window_.has_earlier && cursor_ < margin) || (window_.has_later && cursor_ + margin > size());
  if (nears_edge && !reader_) go_to(current()->place, false);
}

void CallsPane::go_to_cause(const Call& call) {
  const std::span<const analysis::Wait> waits = context_.waits.of(call);
  if (waits.empty() || waits.back().other == trace::Wait::nobody) {
    context_.message = "This call isn't known to have waited for another thread";
    return;
  }
  const analysis::Wait& wait = waits.back();
  const analysis::CallPath& path = wait.other_calls;
  context_.message = printable(fmt::format("{}: {}", object_name(wait), describe_other(context_.view, wait)));
  if (std::ranges::count(context_.view.threads(), wait.other) == 0) return;
  select({.start = path.functions.empty() ? wait.other_start : path.start,
          .thread = wait.other,
          .depth = path.depth});
}

void CallsPane::move_in_tree(Action action, const ListedCall& from) {
  const Call& call = from.call;
  if (action == Action::parent && call.depth > 0) go_to(from.caller);
  if (action == Action::longest_child) context_.message = "For the longest callee, use the graph (G)";
  if (action != Action::next_sibling && action != Action::previous_sibling) return;
  const bool forwards = action == Action::next_sibling;
  for (size_t index = cursor_; forwards ? ++index < size() : index-- > 0;) {
    if (window_.calls[index].call.depth == call.depth) jump_to(index);
    if (window_.calls[index].call.depth <= call.depth) return;
  }
  if (forwards && window_.has_later) go_to({call.end, 0, call.depth});
  if (!forwards && window_.has_earlier)
    context_.message = "The call before is far back; fold the calls with u and c";
}

void CallsPane::change_folds(Action action, const ListedCall& listed) {
  uint32_t levels = 0;
  switch (action) {
  case Action::toggle:
  case Action::fold:
  case Action::unfold: levels = listed.is_folded ? 1 : 0; break;
  case Action::collapse:
  case Action::collapse_all: levels = 1; break;
  case Action::expand: levels = 2; break;
  case Action::expand_all: levels = CallChoice::all_levels; break;
  default: return;
  }
  if (!listed.has_callees) return;
  const Call& call = listed.call;
  std::erase_if(choice_.levels, [&](const auto& entry) {
    const CallPlace& place = entry.first;
    return listed.place < place && place.start <= call.end && place.depth > call.depth;
  });
  choice_.levels[listed.place] = levels;
  go_to(listed.place, false);
  if (levels > 0) return;
  // Reading past a long call takes a while, but it can look folded at once.
  const auto callees = window_.calls.begin() + static_cast<ptrdiff_t>(cursor_) + 1;
  window_.calls[cursor_].is_folded = true;
  window_.calls.erase(callees, std::find_if(callees, window_.calls.end(), [&](const ListedCall& later) {
                        return later.call.depth <= call.depth;
                      }));
}

Line CallsPane::heading() const {
  return {{std::string(start_heading), Style::strong},
          context_.column_heading("Duration", false),
          {"  Function", Style::strong}};
}

void CallsPane::lay_out() { indentation_.follow(current()->call.depth, room_after(heading())); }

Line CallsPane::row(size_t index) const {
  const ListedCall& listed = window_.calls[index];
  const Call& call = listed.call;
  const trace::PseudoKind kind = context_.view.functions().info(call.function).pseudo;
  const bool has_duration = call.is_timed() && !is_like_mark(kind) && kind != trace::PseudoKind::counter;
  Line line = {context_.view.catalog().has_times()
                   ? start_cell(call.start - context_.view.catalog().first_time)
                   : Span{std::string(start_heading.size(), ' ')},
               context_.duration_cell(has_duration ? std::optional(call.duration()) : std::nullopt),
               {std::string(2 + size_t{2} * indentation_.levels(call.depth), ' ')}};
  if (indentation_.is_clamped(call.depth)) line.push_back(Indentation::depth_label(call.depth));
  const std::string_view marker = !listed.has_callees ? "  "
                                  : listed.is_folded  ? context_.glyphs.folded
                                                      : context_.glyphs.unfolded;
  line.push_back({std::string(marker), Style::accent});
  add_call(line, listed);
  return line;
}

void CallsPane::add_call(Line& line, const ListedCall& listed) const {
  context_.add_name(line, listed.call.function);
  const bool is_event = context_.view.functions().is_event(listed.call.function);
  if (!is_event || !listed.arguments.empty()) {
    line.push_back({is_event ? " (" : "(", Style::faint});
    context_.add_text(line, listed.arguments, Style::value);
    line.push_back({")", Style::faint});
  }
  if (!listed.result.empty()) {
    line.push_back(
        {context_.view.functions().info(listed.call.function).is_future ? ": " : " = ", Style::faint});
    context_.add_text(line, listed.result, Style::value);
  }
  std::vector<std::string> remarks = {
      std::string(remark_on(listed.call.opening)), std::string(context_.deaths.remark_on_ending(listed.call)),
      printable(describe_waits(context_.view, context_.waits.of(listed.call)))};
  std::erase(remarks, "");
  if (!remarks.empty()) line.push_back({fmt::format(" /* {} */", join(remarks, ", ")), Style::warm});
}

/// A narrow screen cuts that off the call's own line.
std::string CallsPane::explanation() const {
  if (!current()) return "";
  const std::span<const analysis::Wait> waits = context_.waits.of(current()->call);
  if (waits.empty() || waits.back().other == trace::Wait::nobody) return "";
  return printable("w: go to " + describe_other(context_.view, waits.back()));
}

std::optional<trace::FunctionId> CallsPane::function() const {
  if (!current()) return {};
  return current()->call.function;
}

std::string CallsPane::position() const {
  if (context_.view.threads().empty()) return "";
  const trace::ThreadInfo& info = context_.view.catalog().threads[thread()];
  return fmt::format("{} {}/{}: {} {}", thread_noun(context_.view.catalog()), thread_index_ + 1,
                     context_.view.threads().size(), info.tid, info.name);
}

} // namespace tracer::views::tui
