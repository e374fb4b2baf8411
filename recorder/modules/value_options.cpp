#include "recorder/modules/value_options.h"

#include "utils/error.h"
#include "utils/text.h"

namespace tracer::recorder {
namespace {

void add_item(ValueRule& rule, std::string_view item) {
  const bool is_for_result = rule.part == ValueRule::Part::result;
  if (const auto spec = values::parse_spec(item)) {
    if ((spec->kind == values::Spec::result) != is_for_result)
      fail("'{}' belongs to {}", item, is_for_result ? "-A" : "-R");
    return rule.specs.push_back(*spec);
  }
  if (item.empty() || !rule.functions.module.empty() || item.find_first_of("/%") != std::string_view::npos)
    fail("'{}' is neither a value nor the one module: write as in {}@{}", item, rule.functions.pattern,
         is_for_result ? "retval/x" : "arg1,arg2/s,fparg1");
  rule.functions.module = item;
}

} // namespace

std::vector<ValueRule> parse_value_rules(ValueRule::Part part, std::string_view text) {
  std::vector<ValueRule> rules;
  for (const std::string_view each : select::split_rules(text)) {
    const size_t at = each.find('@');
    const std::string pattern(trim(each.substr(0, at)));
    if (pattern.empty()) fail("'{}' has no pattern; . stands for every function", each);
    rules.push_back({part, {part == ValueRule::Part::result ? "-R" : "-A", pattern, "", {}}, {}});
    if (at == std::string_view::npos) continue;
    for (const std::string_view item : split(each.substr(at + 1), ',')) add_item(rules.back(), trim(item));
  }
  return rules;
}

} // namespace tracer::recorder
