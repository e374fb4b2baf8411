#include "cmds/shared/fields.h"

#include "utils/error.h"
#include "utils/text.h"

#include <algorithm>

namespace tracer::cmds {

size_t find_field(std::string_view typed, const std::vector<std::string>& known) {
  std::string name = lowercase(trim(typed));
  std::ranges::replace(name, '_', '-');
  const auto found = std::ranges::find(known, name);
  if (found == known.end()) fail("there is no '{}': choose from {}", typed, list_alternatives(known));
  return static_cast<size_t>(found - known.begin());
}

std::vector<std::string> expand_field_list(std::string_view typed, std::string_view defaults,
                                           const std::vector<std::string>& known) {
  std::string list = lowercase(trim(typed));
  if (list == "none") return {};
  if (list == "all") return known;
  if (list.starts_with('+')) list = fmt::format("{},{}", defaults, list.substr(1));
  std::vector<std::string> names;
  for (const auto name : split(list, ','))
    if (std::ranges::count(names, trim(name)) == 0) names.emplace_back(trim(name));
  return names;
}

void refuse_async_field(std::string_view name) {
  if (name.starts_with("busy") || name == "polls") fail("'{}' is about futures, so it needs --async", name);
}

using analysis::Metric;

MetricNames::MetricNames(analysis::Grouping grouping, bool has_times, std::string averaged, bool is_async)
    : averaged_(std::move(averaged)), has_times_(has_times),
      by_thread_(grouping == analysis::Grouping::thread), is_async_(is_async),
      metrics_(metrics_for(grouping, is_async)) {
  for (const Metric* metric : metrics_) names_.emplace_back(metric->name);
}

void MetricNames::add(std::span<const Metric> metrics) {
  for (const Metric& metric : metrics) {
    metrics_.push_back(&metric);
    names_.emplace_back(metric.name);
  }
}

std::vector<const Metric*> MetricNames::fields(const std::optional<std::string>& typed) const {
  const char* times = is_async_ ? "total,max,busy,busy-max," : "total,self,";
  const std::string usual = fmt::format("{}{}{}", has_times_ ? times : "", is_async_ ? "polls," : "",
                                        by_thread_ ? "tid,func" : "call");
  const std::string defaults = averaged_.empty() ? usual : "avg,min,max";
  std::vector<const Metric*> found;
  for (const std::string& name : expand_field_list(typed.value_or(defaults), defaults, names_))
    if (std::ranges::count(found, find(name)) == 0) found.push_back(find(name));
  return found;
}

analysis::SortKeys MetricNames::sort_keys(const std::optional<std::string>& typed) const {
  const char* usual = has_times_ ? "total" : "call";
  const std::string list = lowercase(typed.value_or(averaged_.empty() ? usual : "avg"));
  analysis::SortKeys keys;
  for (const auto word : split(list, ',')) {
    const bool by_name = trim(word) == "name" || (trim(word) == "func" && !by_thread_);
    keys.push_back(by_name ? nullptr : find(std::string(trim(word))));
  }
  return keys;
}

const Metric* MetricNames::find(std::string name) const {
  if (name == "call" || name == "calls") name = by_thread_ ? "func" : "call";
  if (!is_async_) refuse_async_field(name);
  const std::string prefixed = (averaged_.empty() ? "total" : averaged_) + "-" + name;
  return metrics_[find_field(std::ranges::count(names_, prefixed) > 0 ? prefixed : name, names_)];
}

} // namespace tracer::cmds
