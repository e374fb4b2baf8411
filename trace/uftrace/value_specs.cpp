#include "trace/uftrace/value_specs.h"

#include "binary/demangle.h"
#include "utils/text.h"

#include <re2/re2.h>

#include <algorithm>
#include <fnmatch.h>

namespace tracer::trace::uftrace {
namespace {

constexpr size_t max_values = 256;
constexpr size_t max_value_size = 4096;

std::string short_name(std::string_view symbol) { return binary::demangle(symbol, binary::Demangle::simple); }

bool is_spec(std::string_view item) {
  static const RE2 spec(R"(((fp)?arg\d+|retval)([/%].*)?)");
  return RE2::FullMatch({item.data(), item.size()}, spec);
}

/// `NAME[/FORMAT[SIZE][:TYPE]][%LOCATION]`. The size is in bits, but a struct's is in bytes.
ValueSpec parse_spec(std::string_view item, size_t word_size) {
  std::string_view typed = take_until(item, '%');
  const std::string_view name = take_until(typed, '/');
  std::string_view format = take_until(typed, ':');
  ValueSpec spec{.format = name.starts_with("fp") ? 'f' : 'd',
                 .type = std::string(typed),
                 .place = item.empty() ? std::string(name) : "%" + lowercase(item)};
  if (!format.empty() && !leading_number(format)) {
    spec.format = format.front();
    format.remove_prefix(1);
  }
  const size_t usual_size = spec.format == 'c' ? 1 : spec.format == 'f' ? sizeof(double) : word_size;
  const auto given = leading_number(format);
  const uint64_t size = !given ? usual_size : spec.format == 't' ? *given : *given / 8;
  spec.size = static_cast<size_t>(std::min<uint64_t>(size, max_value_size));
  return spec;
}

bool is_for_module(std::string_view items, const SymbolTable& module, const Symbol& symbol) {
  return std::ranges::all_of(split(items, ','), [&](std::string_view item) {
    return is_spec(item) || file_name(module.path()).starts_with(item) ||
           (symbol.is_library_call && lowercase(item) == "plt");
  });
}

/// A later spec for the same place replaces an earlier one, except that a pattern's never replaces a name's.
void merge(std::vector<ValueSpec>& specs, ValueSpec spec) {
  const auto same = std::ranges::find(specs, spec.place, &ValueSpec::place);
  if (same == specs.end() && specs.size() < max_values)
    specs.push_back(std::move(spec));
  else if (same != specs.end() && (spec.is_exact || !same->is_exact))
    *same = std::move(spec);
}

} // namespace

ValueSpecs::ValueSpecs(const Folder& folder, Side side)
    : side_(side), word_size_(folder.word_size()), is_automatic_(folder.fact("auto-args:") == "1") {
  for (std::string_view items : split(folder.fact(side == Side::arguments ? "argauto:" : "retauto:"), ';')) {
    const std::string symbol = short_name(take_until(items, '@'));
    well_known_[symbol] = items;
  }
  const bool has_globs = folder.fact("pattern_type:") == "glob";
  for (std::string_view items : split(folder.fact(side == Side::arguments ? "argspec:" : "retspec:"), ';')) {
    const std::string pattern = short_name(take_until(items, '@'));
    if (pattern.empty()) continue;
    Rule& rule = rules_.emplace_back();
    rule.items = items;
    rule.is_exact =
        pattern.find_first_of(".?*+^$|()[]{}") == std::string::npos || pattern.starts_with("operator");
    if (rule.is_exact)
      rule.matches = [pattern](const std::string& name) { return name == pattern; };
    else if (has_globs)
      rule.matches = [pattern](const std::string& name) {
        return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
      };
    else
      rule.matches = [regex = std::make_shared<RE2>(pattern, RE2::Quiet)](const std::string& name) {
        return RE2::PartialMatch(name, *regex);
      };
  }
}

std::vector<ValueSpec> ValueSpecs::parse(std::string_view items) const {
  if (items.starts_with('@')) items.remove_prefix(1);
  std::vector<ValueSpec> specs;
  for (const std::string_view item : split(items, ','))
    if (is_spec(item) && item.starts_with("retval") == (side_ == Side::result) && specs.size() < max_values)
      specs.push_back(parse_spec(item, word_size_));
  return specs;
}

std::vector<ValueSpec> ValueSpecs::find(const SymbolTable& module, const Symbol& symbol) const {
  const std::string name = short_name(symbol.name);
  const DebugFacts facts = module.debug_facts(symbol);
  std::vector<ValueSpec> automatic = parse(side_ == Side::arguments ? facts.arguments : facts.result);
  if (const auto known = well_known_.find(name); automatic.empty() && known != well_known_.end())
    automatic = parse(known->second);

  std::vector<ValueSpec> specs;
  for (const Rule& rule : rules_) {
    if (!rule.matches(name) || !is_for_module(rule.items, module, symbol)) continue;
    std::vector<ValueSpec> given = parse(rule.items);
    if (given.empty()) given = automatic;
    for (ValueSpec& spec : given) {
      spec.is_exact = rule.is_exact;
      merge(specs, std::move(spec));
    }
  }
  return specs.empty() && is_automatic_ ? automatic : specs;
}

} // namespace tracer::trace::uftrace
