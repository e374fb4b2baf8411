#include "analysis/blind_spots.h"

#include "analysis/caveats.h"
#include "trace/process_end.h"
#include "trace/select/description.h"
#include "utils/signal_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <set>

namespace tracer::analysis {
namespace {

std::string describe_end(const trace::SessionEnd& end) {
  return end.signal ? fmt::format("was ended by {}", signal_name(static_cast<int>(end.signal)))
                    : fmt::format("exited with {}", end.exit_status);
}

/// A server is stopped with one of these when its work is done.
bool is_request_to_end(uint32_t signal) { return signal == SIGINT || signal == SIGTERM || signal == SIGHUP; }

/// Nothing if the trace doesn't say.
std::optional<std::string> filters_of(const trace::Catalog& catalog) {
  const auto found = std::ranges::find(catalog.properties, select::filters_property, &trace::Property::name);
  return found == catalog.properties.end() ? std::nullopt : std::optional(found->value);
}

bool hides_calls(const trace::LeftOut& omission, const trace::Catalog& counterpart) {
  // A static helper that both runs start is no part of what is compared.
  if (omission.kind == "programs")
    return !std::ranges::count(counterpart.left_out, omission.subject, &trace::LeftOut::subject);
  // These leave out the same part of each run, however long it takes.
  constexpr std::string_view even_causes[] = {"tracing was off", "they came before the C library was ready"};
  const bool is_in_both = std::ranges::count(even_causes, omission.cause) &&
                          std::ranges::count(counterpart.left_out, omission.cause, &trace::LeftOut::cause);
  return (makes_counts_partial(omission) || omission.kind == "events") && !is_in_both;
}

std::vector<std::string> blind_spots_of(const Measured& side, const trace::Catalog& counterpart) {
  const trace::Catalog& catalog = side.view.catalog();
  std::vector<std::string> reasons = side.view.problems();
  if (catalog.end && catalog.end->exit_status == trace::SessionEnd::unknown_status)
    reasons.emplace_back("it doesn't say how the program ended; record it without --keep-pid or --gdb");
  else if (catalog.end && catalog.end->signal && !is_request_to_end(catalog.end->signal))
    reasons.push_back("the program " + describe_end(*catalog.end));
  else if (const auto crash =
               std::ranges::find_if(catalog.process_ends, trace::is_crash, &trace::ProcessEnd::signal);
           crash != catalog.process_ends.end())
    reasons.push_back(describe_process_end(*crash));
  for (const trace::LeftOut& omission : catalog.left_out)
    if (hides_calls(omission, counterpart))
      reasons.push_back(fmt::format("it leaves out {}: {}", omission.kind, omission.cause));
  if (!catalog.culled.empty()) reasons.push_back(culling_notice(catalog, side.view.functions()));
  std::vector<std::string> patterns = side.view.selection().warnings();
  for (const trace::Property& property : catalog.properties)
    if (property.name == select::unmatched_property) patterns.push_back(property.value);
  for (std::string& unmatched : patterns)
    if (!unmatched.starts_with("-N") && !unmatched.starts_with("-H")) reasons.push_back(std::move(unmatched));
  if (std::ranges::all_of(side.rows, &Row::is_event))
    reasons.emplace_back(side.view.unfiltered_calls() ? "the filters leave none of its calls"
                                                      : "it has no calls to compare");
  std::set<std::string> seen; // Each run repeats them.
  std::erase_if(reasons, [&](const std::string& reason) { return !seen.insert(reason).second; });
  for (std::string& reason : reasons) reason = fmt::format("{}: {}", catalog.name, reason);
  return reasons;
}

} // namespace

std::vector<std::string> find_blind_spots(const Measured& base, const Measured& other) {
  const trace::Catalog& first = base.view.catalog();
  const trace::Catalog& second = other.view.catalog();
  std::vector<std::string> reasons = blind_spots_of(base, second);
  std::ranges::move(blind_spots_of(other, first), std::back_inserter(reasons));
  if (reasons.empty() && first.end && second.end && describe_end(*first.end) != describe_end(*second.end))
    reasons.push_back(fmt::format("the program {} in {}, but {} in {}", describe_end(*first.end), first.name,
                                  describe_end(*second.end), second.name));
  if ((first.runs() > 1) != (second.runs() > 1))
    reasons.push_back(fmt::format("only {} has several runs; record both with --repeat",
                                  first.runs() > 1 ? first.name : second.name));
  if (const auto a = filters_of(first), b = filters_of(second); a && b && a != b)
    reasons.push_back(fmt::format("they were recorded with different filters: {} in {}, but {} in {}", *a,
                                  first.name, *b, second.name));
  return reasons;
}

} // namespace tracer::analysis
