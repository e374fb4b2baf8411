#include "analysis/statistics.h"

#include "analysis/statistics_builder.h"
#include "trace/futures.h"

#include <unordered_map>

namespace tracer::analysis {
namespace {

Row row_for(const TraceView& view, trace::FunctionId id, Grouping grouping) {
  const Functions& functions = view.functions();
  Row row;
  row.function = id;
  row.is_event = functions.is_event(id);
  row.is_await = functions.info(id).pseudo == trace::PseudoKind::await;
  if (grouping == Grouping::function) {
    row.name = functions.name(id);
    row.source_line = view.shown_source_line(id);
  } else if (grouping == Grouping::file && !functions.source(id).file.empty()) {
    row.name = functions.source(id).file;
  } else {
    row.name = functions.module_name(id);
    if (grouping == Grouping::file && !row.name.starts_with('[')) row.name = "[" + row.name + "]";
  }
  return row;
}

} // namespace

StatisticsBuilder::StatisticsBuilder(const TraceView& view, Grouping grouping, bool with_percentiles)
    : by_thread_(grouping == Grouping::thread), with_percentiles_(with_percentiles),
      has_branches_(view.catalog().is_async && !by_thread_),
      cost_(view.options().compensate ? std::nullopt : view.catalog().call_cost),
      value_costs_(view.catalog()) {
  std::unordered_map<std::string, uint32_t> indexes;
  if (grouping == Grouping::function) {
    indexes.reserve(view.functions().size());
    tallies_.reserve(view.functions().size());
  }
  for (trace::FunctionId id = 0; id < view.functions().size(); ++id) {
    slots_.push_back({0, view.functions().pseudo_time(id)});
    if (by_thread_) continue;
    Row row = row_for(view, id, grouping);
    const auto [index, is_new] = indexes.try_emplace(row.name + '\0' + row.source_line, tallies_.size());
    if (is_new) tallies_.push_back({.row = std::move(row)});
    slots_.back().tally = index->second;
    tallies_[index->second].row.code_size += view.functions().info(id).size;
  }
  if (!by_thread_) return;
  for (const trace::ThreadInfo& thread : view.catalog().threads) {
    Row& row = tallies_.emplace_back().row;
    row.name = thread.name;
    row.tid = thread.tid;
  }
}

void StatisticsBuilder::add_future(const Call& call, trace::StoredValues stored) {
  const auto summary = trace::FutureSummary::decode(stored);
  if (!summary) return;
  Tally& tally = tally_of(call);
  tally.row.polls += summary->polls;
  tally.row.busy_max = std::max(tally.row.busy_max, summary->busy_time);
  if (tally.open_calls == 1) tally.row.busy_time += summary->busy_time;
}

std::vector<Row> StatisticsBuilder::take_rows() {
  std::vector<Row> rows;
  rows.reserve(tallies_.size());
  for (Tally& tally : tallies_) {
    const uint64_t entries = tally.row.samples + tally.non_samples;
    if (entries == 0) continue;
    Row& row = rows.emplace_back(std::move(tally.row));
    row.calls = entries - tally.reopenings;
    row.self_time = row.self.sum + tally.non_sample_self_time;
    if (!cost_ || row.is_event) continue;
    const uint64_t added_ps = (tally.outermost_calls + tally.calls_beneath) * cost_->inside_ps +
                              tally.calls_beneath * cost_->outside_ps + tally.values_ps;
    row.overhead = std::min(added_ps / 1000, row.total_time);
  }
  return rows;
}

std::vector<Row> gather_statistics(TraceView& view, Grouping grouping, bool with_percentiles) {
  StatisticsBuilder builder(view, grouping, with_percentiles);
  walk_by_thread(view, builder);
  return builder.take_rows();
}

} // namespace tracer::analysis
