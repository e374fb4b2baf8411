#include "analysis/locks/waits.h"

#include <algorithm>

namespace tracer::analysis {
namespace {

constexpr uint64_t waits_per_page = 1 << 15;

auto place_of(const trace::Wait& wait) { return std::tuple(wait.thread, wait.end, wait.since); }

/// Those that -r and --tid allow, by thread and then by time.
std::vector<Wait> read_page(const TraceView& view, const WaitPage& page) {
  const trace::Catalog& catalog = view.catalog();
  const TimeSpan span = view.options().range.resolve(catalog);
  std::vector<Wait> waits;
  if (page.summary.last_end < span.first || page.summary.first_start > span.last) return waits;
  std::vector<bool> is_chosen(catalog.threads.size());
  for (const trace::ThreadId thread : view.threads()) is_chosen[thread] = true;
  for (const trace::WaitBlocks::Place& block : page.blocks)
    for (trace::Wait& wait : catalog.waits->read(block, catalog).waits)
      if (is_chosen[wait.thread] && wait.end >= span.first && wait.start <= span.last)
        waits.push_back({std::move(wait)});
  std::ranges::stable_sort(waits, {}, place_of);
  return waits;
}

/// `waits` are as from `read_page`, and the call is cut to `span`.
std::span<Wait> waits_of(const Call& call, std::span<Wait> waits, TimeSpan span) {
  const auto is_of_call = [&](const Wait& wait) {
    const bool has_start =
        wait.start == call.start || (wait.start < call.start && call.opening != trace::Opening::called);
    return wait.thread == call.thread && wait.function == call.function && has_start &&
           std::min(wait.end, span.last) == call.end;
  };
  const auto first =
      std::ranges::lower_bound(waits, std::tuple(call.thread, call.end, uint64_t{0}), {}, place_of);
  return {first, std::find_if_not(first, waits.end(), is_of_call)};
}

/// For those that end within `span`.
void find_other_calls(TraceView& view, std::span<Wait> waits, TimeSpan span = {}) {
  std::vector<CallsQuery> queries;
  for (Wait& wait : waits)
    if (wait.end >= span.first && wait.end <= span.last && !std::exchange(wait.has_other_calls, true) &&
        wait.other != Wait::nobody)
      queries.push_back({wait.other, wait.other_start, wait.other_end, &wait.other_calls});
  find_calls_at(view, std::move(queries));
}

struct ShownWaits {
  void enter(const Call&) {}
  void leave(const Call& call) {
    if (call.duration() < trace::shortest_wait && call.start != span.first && call.end != span.last) return;
    std::ranges::copy(waits_of(call, candidates, span), std::back_inserter(shown));
  }

  TimeSpan span;
  std::span<Wait> candidates = {};
  std::vector<Wait> shown = {};
};

std::vector<Wait> keep_shown(TraceView& view, std::vector<Wait> waits) {
  ShownWaits visitor{view.options().range.resolve(view.catalog())};
  for (auto first = waits.begin(); first != waits.end();) {
    const auto end = std::ranges::upper_bound(first, waits.end(), first->thread, {}, &Wait::thread);
    visitor.candidates = {first, end};
    walk_thread(view, first->thread, visitor, {.ending_before = first->start, .starting_after = end[-1].end});
    first = end;
  }
  return std::move(visitor.shown);
}

} // namespace

std::vector<WaitPage> wait_pages(const TraceView& view) {
  std::vector<WaitPage> pages;
  if (!view.catalog().waits || view.options().compensate) return pages;
  uint64_t count = waits_per_page;
  for (const trace::WaitBlocks::Place& block : view.catalog().waits->places()) {
    if (count >= waits_per_page) {
      pages.push_back({{&block, 0}, {.first_start = UINT64_MAX, .first_end = UINT64_MAX}});
      count = 0;
    }
    auto& [blocks, summary] = pages.back();
    blocks = {blocks.data(), blocks.size() + 1};
    if (block.summary.waits == 0) continue;
    count += block.summary.waits;
    summary.first_start = std::min(summary.first_start, block.summary.first_start);
    summary.first_end = std::min(summary.first_end, block.summary.first_end);
    summary.last_end = std::max(summary.last_end, block.summary.last_end);
  }
  return pages;
}

void for_each_wait(TraceView& view, const std::function<void(const Wait&)>& visit) {
  const std::vector<WaitPage> pages = wait_pages(view);
  Progress progress("Reading the waits", pages.size());
  for (const WaitPage& page : pages) {
    std::vector<Wait> waits = read_page(view, page);
    if (view.selection().affects_known_functions()) waits = keep_shown(view, std::move(waits));
    find_other_calls(view, waits);
    std::ranges::for_each(waits, visit);
    progress.advance(1);
  }
}

WaitFinder::WaitFinder(TraceView& view)
    : view_(view), span_(view.options().range.resolve(view.catalog())), pages_(wait_pages(view)) {}

WaitFinder::LoadedPage& WaitFinder::load(const WaitPage& page) {
  if (loaded_[0].page != &page) std::swap(loaded_[0], loaded_[1]);
  if (loaded_[0].page != &page) {
    loaded_[0] = {};
    loaded_[0] = {&page, read_page(view_, page)};
  }
  return loaded_[0];
}

std::span<const Wait> WaitFinder::find(const Call& call) {
  found_.clear();
  if (view_.functions().is_event(call.function)) return found_;
  for (const WaitPage& page : pages_) {
    const uint64_t earliest = call.end == span_.last ? page.summary.first_start : page.summary.first_end;
    if (call.end < earliest || call.end > page.summary.last_end) continue;
    LoadedPage& loaded = load(page);
    const std::span<const Wait> waits = waits_of(call, loaded.waits, span_);
    if (!waits.empty() && !waits.front().has_other_calls) {
      const uint64_t end = waits.front().end;
      find_other_calls(view_, loaded.waits, {end - std::min(end, loaded.reach), end + loaded.reach});
      loaded.reach = 4 * std::min(loaded.reach, trace::format::max_time / 4);
    }
    found_.insert(found_.end(), waits.begin(), waits.end());
  }
  return found_;
}

} // namespace tracer::analysis
