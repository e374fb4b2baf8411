#include "analysis/diff.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace tracer::analysis {
namespace {

double sort_value(const RowPair& pair, const Metric& key, const DiffOrder& order) {
  const Change change = pair.change(key);
  if (order.column == DiffOrder::Column::base) return static_cast<double>(change.base.value_or(0));
  if (order.column == DiffOrder::Column::other) return static_cast<double>(change.other.value_or(0));
  const bool is_percent = order.percent && key.unit == Metric::Unit::nanoseconds;
  const double size = is_percent ? std::abs(change.percent()) : static_cast<double>(change.amount());
  return order.absolute || change.is_growth() ? size : -size;
}

} // namespace

uint64_t Change::amount() const {
  return is_growth() ? other.value_or(0) - base.value_or(0) : base.value_or(0) - other.value_or(0);
}

double Change::percent() const {
  if (base.value_or(0) == 0) return is_growth() ? INFINITY : 0;
  const double size = 100 * static_cast<double>(amount()) / static_cast<double>(*base);
  return is_growth() || size == 0 ? size : -size;
}

Change RowPair::change(const Metric& metric) const {
  return {base ? metric.value(*base) : std::nullopt, other ? metric.value(*other) : std::nullopt};
}

bool Tolerance::is_exceeded_by(const Change& change) const {
  return change.percent() > percent && change.amount() > amount;
}

std::vector<RowPair> pair_rows(const std::vector<Row>& base, const std::vector<Row>& other,
                               const SortKeys& keys, const DiffOrder& order) {
  std::vector<RowPair> pairs;
  std::unordered_map<std::string_view, size_t> indexes;
  for (const Row& row : base) {
    indexes.emplace(row.name, pairs.size());
    pairs.push_back({&row, nullptr});
  }
  for (const Row& row : other) {
    if (const auto found = indexes.find(row.name); found != indexes.end())
      pairs[found->second].other = &row;
    else
      pairs.push_back({nullptr, &row});
  }
  std::ranges::sort(pairs, [&](const RowPair& a, const RowPair& b) {
    for (const Metric* key : keys) {
      if (!key) break;
      const double first = sort_value(a, *key, order);
      const double second = sort_value(b, *key, order);
      if (first != second) return first > second;
    }
    return a.either().name < b.either().name;
  });
  return pairs;
}

} // namespace tracer::analysis
