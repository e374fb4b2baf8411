#include "recorder/modules/function_patches.h"

#include "binary/go_code.h"
#include "recorder/modules/function_registry.h"
#include "utils/error.h"
#include "utils/units.h"

#include <algorithm>

namespace tracer::recorder {
namespace {

std::string describe(const FunctionPatchOptions::Rule& rule) {
  return fmt::format("{} {}", rule.patches ? "-P" : "-U", rule.text);
}

select::Pattern pattern_of(const FunctionPatchOptions::Rule& rule, select::Syntax syntax) try {
  const std::string pattern = rule.text.substr(0, rule.text.rfind('@'));
  if (pattern.empty() || rule.text.ends_with('@'))
    fail("give a pattern, with or without a library: `.` is every function, and `.@libz` every one in libz");
  return {pattern, syntax};
} catch (const Error& error) {
  fail("{}: {}", describe(rule), error.what());
}

} // namespace

void check_patch_options(const FunctionPatchOptions& options, select::Syntax syntax) {
  for (const FunctionPatchOptions::Rule& rule : options.rules) pattern_of(rule, syntax);
}

FunctionPatches::FunctionPatches(const FunctionPatchOptions& options, select::Syntax syntax,
                                 FunctionRegistry& functions, trace::Omissions& omissions)
    : min_size_(options.min_size), functions_(functions), omissions_(omissions) {
  for (const FunctionPatchOptions::Rule& rule : options.rules) {
    const size_t at = rule.text.rfind('@');
    rules_.push_back(
        {rule, pattern_of(rule, syntax), at == std::string::npos ? "" : rule.text.substr(at + 1)});
  }
}

bool FunctionPatches::names_a_module() const {
  return std::ranges::any_of(rules_, [](const Rule& rule) { return !rule.module.empty(); });
}

bool FunctionPatches::is_wanted(const binary::Function& function, std::span<Rule* const> rules) const {
  std::optional<std::string> name;
  bool is_patched = false;
  for (Rule* rule : rules) {
    if (function.name.empty() || !rule->pattern.matches(function.name)) {
      if (!name) name = display_name(function.name, function.address);
      if (!rule->pattern.matches(*name)) continue;
    }
    rule->has_matched = true;
    is_patched = rule->typed.patches;
  }
  return is_patched;
}

/// -Z hides it in any case, but a filter or a trigger on it must still act.
bool FunctionPatches::is_too_small(const Module& module, const binary::Function& function) {
  return function.size < min_size_ &&
         !functions_.actions_of(&module, function.address).has(~abi::SiteActions::hide);
}

const arch::PatchPlan* FunctionPatches::plan(Module& module, bool is_main) {
  std::vector<Rule*> rules;
  for (Rule& rule : rules_)
    if (rule.module.empty() ? is_main
                            : select::names_module(rule.module, module.path()) ||
                                  select::names_module(rule.module, module.file().dynamic().soname))
      rules.push_back(&rule);
  if (rules.empty() || is_never_patched(module.file_name())) return nullptr;
  const auto [entry, is_new] = plans_.try_emplace(&module);
  if (!is_new) return entry->second.get();

  auto plan = std::make_unique<arch::PatchPlan>(module.file());
  const binary::GoCode go(module.file());
  uint64_t go_functions = 0;
  const auto is_patched = [&](const binary::Function& function) {
    if (!is_wanted(function, rules) || is_too_small(module, function)) return false;
    const bool is_go = go.contains(function.address);
    go_functions += is_go;
    return !is_go;
  };
  for (const arch::Refusal& refusal : plan->add_functions(is_patched, module.plans())) {
    omissions_.add({"patches", 1, display_name(refusal.function.name, refusal.function.address),
                    std::string(refusal.reason), ""});
    refused_++;
  }
  if (go_functions > 0)
    omissions_.add({"patches", go_functions, std::string(module.file_name()),
                    "it is Go code, whose runtime moves stacks and checks return addresses", ""});
  refused_ += go_functions;
  if (plan->empty()) return nullptr;
  patched_ += plan->function_count();
  module.set_patched();
  return (entry->second = std::move(plan)).get();
}

std::string FunctionPatches::summary() const {
  if (rules_.empty()) return {};
  return fmt::format("patched {} and refused {}", format_count(patched_, "function"),
                     refused_ == 0 ? "none" : format_count(refused_));
}

std::vector<std::string> FunctionPatches::warnings() const {
  std::vector<std::string> warnings;
  for (const Rule& rule : rules_)
    if (!rule.has_matched)
      warnings.push_back(fmt::format("{} matched no function in {}", describe(rule.typed),
                                     rule.module.empty() ? "the program. For one in a library, add @LIBRARY"
                                                         : "a loaded module of that name"));
  return warnings;
}

} // namespace tracer::recorder
