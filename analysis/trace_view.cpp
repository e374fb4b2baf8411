#include "analysis/trace_view.h"

#include "analysis/caveats.h"
#include "analysis/compensation.h"
#include "analysis/filtered_reader.h"
#include "analysis/thread_merger.h"
#include "utils/error.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace tracer::analysis {

using select::Actions;

namespace {

ViewOptions with_saved_filters(ViewOptions options, const trace::SavedFilters& saved) {
  if (options.filters.min_duration == 0) options.filters.min_duration = saved.min_duration;
  if (options.filters.depth == UINT32_MAX) options.filters.depth = saved.depth;
  return options;
}

} // namespace

TraceView::TraceView(std::unique_ptr<trace::Source> source, ViewOptions options)
    : source_(std::move(source)), options_(with_saved_filters(std::move(options), catalog().saved_filters)),
      selection_(options_.filters), off_gap_(selection_.uses(Actions::trace_on | Actions::trace_off)
                                                 ? source_->add_pseudo_function(trace::PseudoKind::off)
                                                 : 0),
      late_mark_(options_.filters.finds_late_calls()
                     ? std::optional(source_->add_pseudo_function(trace::PseudoKind::mark))
                     : std::nullopt),
      functions_(catalog(), options_.naming, !options_.filters.locations.empty()) {
  check_options();
  selection_.lateness().mark = late_mark_;
  for (trace::FunctionId id = 0; id < functions_.size(); ++id)
    selection_.add_function(id, functions_.facts(id));
  warnings_ = functions_.warnings();
  for (std::string& warning : selection_.warnings()) warnings_.push_back(std::move(warning));
  if (std::string warning = options_.range.warning(catalog()); !warning.empty())
    warnings_.push_back(std::move(warning));
  for (const std::string& notice : {partial_counts_notice(catalog()), culling_notice(catalog(), functions_)})
    if (!notice.empty()) warnings_.push_back(fmt::format("{}: {}", catalog().name, notice));

  threads_.resize(catalog().threads.size());
  std::iota(threads_.begin(), threads_.end(), 0);
  std::ranges::stable_sort(threads_, {}, [&](auto id) { return catalog().threads[id].first_time; });
  if (selection_.uses(Actions::trace_on | Actions::trace_off)) find_switches();
  choose_threads();
}

void TraceView::check_options() const {
  if (options_.filters.min_duration > 0) require_times("-t");
  if (selection_.uses(Actions::sets_time)) require_times("the trigger time=");
  if (late_mark_) require_times("the trigger late=");
  if (options_.range.is_set()) require_times("-r");
  if (!options_.compensate) return;
  require_times("--compensate");
  if (!catalog().call_cost)
    fail("--compensate: {} doesn't say what a call cost; record it again with `tracer record`",
         catalog().name);
}

void TraceView::require_times(std::string_view option) const {
  if (!catalog().has_times())
    fail("{} needs times, but {} was recorded with --clock none; record it again without that", option,
         catalog().name);
}

void TraceView::choose_threads() {
  if (options_.tids.empty()) return;
  const auto tid_of = [&](trace::ThreadId id) { return catalog().threads[id].tid; };
  std::erase_if(threads_, [&](auto id) { return std::ranges::count(options_.tids, tid_of(id)) == 0; });
  for (const uint32_t tid : options_.tids)
    if (std::ranges::count(threads_, tid, tid_of) == 0)
      warnings_.push_back(
          catalog().is_async
              ? fmt::format("--tid: there is no track {}; `tracer report --async --by thread` lists them",
                            tid)
              : fmt::format("--tid: the trace has no thread {}; `tracer info` lists them", tid));
}

/// A trigger in one thread switches them all, so this takes a pass of its own.
void TraceView::find_switches() {
  using Kind = trace::Event::Kind;
  const auto take = [this](unsigned flags, uint64_t time) {
    if (flags & (Actions::trace_on | Actions::trace_off))
      selection_.tracing().set(time, !(flags & Actions::trace_off));
  };
  std::map<trace::ThreadId, select::Judge> judges;
  ThreadMerger merger(catalog(), threads_, [&](auto thread) { return read_unfiltered(thread, {}); });
  while (const auto run = merger.next()) {
    if (!selection_.uses(Actions::conditional)) {
      for (const trace::Event& event : run->events)
        if (event.kind == Kind::entry && event.opening() == trace::Opening::called)
          take(selection_.actions(event.function).flags, event.time);
      continue;
    }
    select::Judge& judge =
        judges.try_emplace(run->thread, selection_, layouts_of(catalog()), false).first->second;
    for (const trace::Event& event : run->events) {
      if (event.kind == Kind::entry)
        judge.enter(event.function, event.time, event.opening());
      else if (event.kind == Kind::exit)
        judge.leave(event.time, event.ending());
      else
        judge.attach(trace::format::Attachment{event.how}, event.time, run->reader.bytes(event));
      while (const select::Judge::Event* judged = judge.next()) {
        const bool is_call = judged->kind == select::Judge::Event::entry &&
                             trace::Opening(judged->how) == trace::Opening::called;
        take(is_call ? judge.actions(judged->function, judged->verdict).flags : judged->switches,
             judged->time);
      }
    }
  }
}

void TraceView::for_each_run(const std::function<void()>& read) {
  const std::vector<trace::ThreadId>& starts = catalog().run_starts;
  std::vector<std::vector<trace::ThreadId>> runs(catalog().runs());
  for (const trace::ThreadId thread : threads_) {
    const auto begun = static_cast<size_t>(std::ranges::upper_bound(starts, thread) - starts.begin());
    runs[std::max<size_t>(begun, 1) - 1].push_back(thread);
  }
  for (std::vector<trace::ThreadId>& run : runs) {
    threads_.swap(run);
    read();
    threads_.swap(run);
  }
}

uint64_t TraceView::unfiltered_calls() const {
  uint64_t calls = 0;
  for (const trace::ThreadId thread : threads_) calls += catalog().threads[thread].calls;
  return calls;
}

std::unique_ptr<trace::EventReader> TraceView::read(trace::ThreadId thread, trace::ReadHints hints) {
  return read_span(thread, hints, options_.range.resolve(catalog()));
}

std::unique_ptr<trace::EventReader> TraceView::read_before_range(trace::ThreadId thread) {
  const uint64_t start = options_.range.resolve(catalog()).first;
  return start > catalog().first_time ? read_span(thread, {}, {.last = start - 1}) : nullptr;
}

std::unique_ptr<trace::EventReader> TraceView::read_span(trace::ThreadId thread, trace::ReadHints hints,
                                                         TimeSpan span) {
  hints.shorter_than = std::max(hints.shorter_than, options_.filters.min_duration);
  hints.ending_before = std::max(hints.ending_before, span.first);
  hints.starting_after = std::min(hints.starting_after, span.last);
  // Under these, a call that is itself of no interest decides whether its callers are shown.
  if (selection_.uses(Actions::caller | Actions::trace | Actions::sets_time) || late_mark_)
    hints = {.progress = hints.progress};
  if (selection_.has_lasting_instants() && options_.filters.min_duration > 0) hints.shorter_than = 0;

  auto reader = read_unfiltered(thread, hints);
  if (selection_.affects_known_functions())
    reader = filter_events(std::move(reader), selection_, catalog(), off_gap_);
  if (options_.range.is_set()) reader = clip_events(std::move(reader), span);
  return reader;
}

std::unique_ptr<trace::EventReader> TraceView::read_unfiltered(trace::ThreadId thread,
                                                               const trace::ReadHints& hints) {
  if (!options_.compensate) return source_->read_thread(thread, hints);
  return compensate_events(source_->read_thread(thread, {.progress = hints.progress}), catalog());
}

std::vector<bool> TraceView::find_functions(std::string_view option, std::string_view pattern) const {
  select::FilterOptions only;
  only.functions = select::parse_rules(option, pattern, Actions::caller);
  for (const select::Rule& rule : only.functions)
    if (rule.is_conditional()) fail("{} takes no condition: add -F or -C '{}'", option, pattern);
  only.syntax = options_.filters.syntax;
  select::Selection selection(only);
  std::vector<bool> found;
  for (trace::FunctionId id = 0; id < functions_.size(); ++id) {
    selection.add_function(id, functions_.facts(id));
    found.push_back(selection.actions(id).has(Actions::caller));
  }
  if (std::ranges::find(found, true) == found.end()) fail("{}", selection.warnings().front());
  return found;
}

void TraceView::check_for_damage() {
  Progress progress("Checking the trace", unfiltered_calls());
  for (const trace::ThreadId thread : threads_) {
    const auto reader = source_->read_thread(thread, {.shorter_than = UINT64_MAX, .progress = &progress});
    while (!reader->next().empty()) {
    }
  }
}

std::string TraceView::command_line() const {
  const std::vector<std::string>& words = catalog().session.command_line;
  return options_.shows_command_line || words.empty() ? join(words, " ") : words.front();
}

std::vector<std::string> TraceView::take_warnings() {
  for (std::string& problem : source_->problems()) {
    if (std::ranges::count(reported_problems_, problem) > 0) continue;
    warnings_.push_back(fmt::format("{}: {}", catalog().name, problem));
    reported_problems_.push_back(std::move(problem));
  }
  for (std::string& warning : selection_.condition_warnings()) {
    if (std::ranges::count(reported_problems_, warning) > 0) continue;
    warnings_.push_back(warning);
    reported_problems_.push_back(std::move(warning));
  }
  return std::exchange(warnings_, {});
}

std::vector<trace::FunctionId> canonical_ids(const TraceView& view) {
  const Functions& functions = view.functions();
  std::unordered_map<std::string, trace::FunctionId> firsts;
  std::vector<trace::FunctionId> ids;
  ids.reserve(functions.size());
  for (trace::FunctionId id = 0; id < functions.size(); ++id) {
    std::string key = functions.name(id) + '\0' + view.shown_source_line(id);
    ids.push_back(firsts.try_emplace(std::move(key), id).first->second);
  }
  return ids;
}

} // namespace tracer::analysis
