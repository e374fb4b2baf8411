#include "analysis/caveats.h"

#include "trace/futures.h"
#include "utils/text.h"
#include "utils/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace tracer::analysis {
namespace {

std::string first_few(std::vector<std::string> items) {
  constexpr size_t most = 5;
  if (const size_t count = items.size(); count > most) {
    items.resize(most);
    items.push_back(fmt::format("and {} more", count - most));
  }
  return join(items, ", ");
}

} // namespace

std::vector<std::string> list_culled(const trace::Catalog& catalog, const Functions& functions) {
  std::vector<std::string> items;
  for (const auto& [function, time] : catalog.culled) {
    const uint64_t elapsed = time - std::min(time, catalog.first_time);
    items.push_back(functions.name(function) +
                    (catalog.has_times() ? " from " + format_duration(elapsed) : ""));
  }
  return items;
}

std::string culling_notice(const trace::Catalog& catalog, const Functions& functions) {
  if (catalog.culled.empty()) return "";
  return fmt::format("culled, so that their later calls are missing and their time is their callers': {}",
                     first_few(list_culled(catalog, functions)));
}

bool makes_counts_partial(const trace::LeftOut& omission) {
  constexpr std::string_view kinds[] = {"calls", "records", "threads", "processes", "the rest of the run"};
  return std::ranges::count(kinds, omission.kind) > 0;
}

std::string partial_counts_notice(const trace::Catalog& catalog) {
  std::set<std::string> reasons;
  for (const trace::LeftOut& omission : catalog.left_out)
    if (makes_counts_partial(omission)) reasons.insert(fmt::format("{} ({})", omission.kind, omission.cause));
  if (reasons.empty()) return "";
  return fmt::format("counts are partial, since the recording left out {}",
                     first_few({reasons.begin(), reasons.end()}));
}

std::string futures_notice(const trace::Catalog& catalog) {
  if (catalog.is_async || !has_futures(catalog)) return "";
  return "this trace has futures or coroutines, and each of their polls counts as a call. With `--async`, "
         "each is one call, with its waits";
}

std::string overhead_notice(const std::vector<Row>& rows) {
  constexpr uint64_t least_worth_saying = 10'000;
  std::vector<std::string> names;
  for (const Row& row : rows)
    if (row.overhead >= least_worth_saying && *row.overhead > row.total_time / 2) names.push_back(row.name);
  if (names.empty()) return "";
  return fmt::format("mostly the cost of tracing, which --compensate subtracts: {}",
                     first_few(std::move(names)));
}

} // namespace tracer::analysis
