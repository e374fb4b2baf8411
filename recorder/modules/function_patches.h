// -P: which functions of each module get a hook that the compiler didn't give them.
#pragma once

#include "arch/patch_plan.h"
#include "recorder/modules/function_registry.h"
#include "trace/omissions.h"
#include "trace/select/pattern.h"

namespace tracer::recorder {

struct FunctionPatchOptions {
  struct Rule {
    bool patches = true; ///< False for -U.
    std::string text;    ///< `PATTERN[@MODULE]`
  };

  std::vector<Rule> rules; ///< The last that matches a function decides.
  uint32_t min_size = 0;
};

/// Fails if a pattern is not valid, or if there is nothing for the other options to apply to.
void check_patch_options(const FunctionPatchOptions& options, select::Syntax syntax);

class FunctionPatches {
public:
  FunctionPatches(const FunctionPatchOptions& options, select::Syntax syntax, FunctionRegistry& functions,
                  trace::Omissions& omissions);

  bool names_a_module() const;

  /// Null if none of the module's functions is patched. Each module is planned once, and its refusals
  /// reported. Rules that name no module apply if it `is_main`.
  const arch::PatchPlan* plan(Module& module, bool is_main);

  /// How many functions were patched and refused. Empty without -P.
  std::string summary() const;
  /// About rules that matched nothing.
  std::vector<std::string> warnings() const;

private:
  struct Rule {
    FunctionPatchOptions::Rule typed;
    select::Pattern pattern;
    std::string module;
    bool has_matched = false;
  };

  bool is_wanted(const binary::Function& function, std::span<Rule* const> rules) const;
  bool is_too_small(const Module& module, const binary::Function& function);

  std::vector<Rule> rules_;
  uint32_t min_size_;
  FunctionRegistry& functions_;
  trace::Omissions& omissions_;
  std::map<const Module*, std::unique_ptr<arch::PatchPlan>> plans_;
  uint64_t patched_ = 0;
  uint64_t refused_ = 0;
};

} // namespace tracer::recorder
