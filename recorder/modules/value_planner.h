// Decides which values are recorded for each function, and finds them.
#pragma once

#include "arch/value_locator.h"
#include "binary/symbol_file.h"
#include "binary/values/debug_info.h"
#include "recorder/modules/lock_functions.h"
#include "recorder/modules/value_options.h"
#include "trace/omissions.h"

#include <set>

namespace tracer::recorder {

/// The function that a site is for.
struct Callee {
  const Module* module = nullptr;       ///< Where the site is.
  binary::Function function = {};       ///< For a library call, only its name.
  const arch::HookSite* hook = nullptr; ///< Null for a thunk.
  bool is_library_call = false;
  const Module* provider = nullptr; ///< Of a library call, if that is known.
  std::optional<LockFunction> lock = {};
  bool has_errno = true; ///< False if the process has several C libraries, each with its own.
};

class ValuePlanner {
public:
  struct Plan {
    std::optional<values::CallValues> values =
        {}; ///< As the site's hook finds them. Nothing if there are none.
    std::optional<trace::LeftOut> left_out = {}; ///< To be told if the function is ever called.
  };

  ValuePlanner(const ValueOptions& options, select::Syntax syntax, binary::SymbolSearch search,
               trace::Omissions& omissions);

  bool is_active() const { return all_ || !rules_.empty(); }
  /// Goes by the name alone, so it is quick enough for every function.
  bool may_want(const Callee& callee);
  Plan plan(const Callee& callee);

  /// A sentence for each rule that has matched nothing.
  std::vector<std::string> warnings() const;

private:
  struct Rule : ValueRule {
    select::Pattern pattern;
    bool has_matched = false;
  };
  struct Choice {
    bool is_wanted = false;
    std::vector<values::Spec> specs;
    std::vector<values::Spec> for_conditions;

    bool needs_signature() const { return is_wanted && specs.empty(); }
  };
  struct Reader {
    std::optional<arch::ValueLocator> locator;
    std::optional<std::unique_ptr<values::DebugInfo>> debug_info; ///< Null if it has none.
  };

  Choice choice_for(ValueRule::Part part, const Callee& callee, const std::string& name);
  arch::ValueLocator& locator_for(const Module& module);
  values::DebugInfo* debug_info_of(const Module& module);
  std::optional<values::Signature> signature_of(const Callee& callee);
  values::CallValues place(const values::Signature& signature, const Callee& callee);

  bool all_;
  bool follows_pointers_;
  std::vector<Rule> rules_;
  binary::SymbolSearch search_;
  trace::Omissions& omissions_;
  std::map<const Module*, Reader> readers_;
  std::set<const Module*> without_registers_; ///< Those built with -finstrument-functions.
  std::set<std::string> names_;               ///< For suggestions.
};

} // namespace tracer::recorder
