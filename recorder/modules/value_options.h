// Which values to record, as the user gave them with -a, -A and -R.
#pragma once

#include "binary/values/spec.h"
#include "trace/select/rules.h"

namespace tracer::recorder {

struct ValueRule {
  enum class Part : uint8_t { arguments, result };

  Part part;
  select::Rule functions;          ///< It has no actions.
  std::vector<values::Spec> specs; ///< None: whatever the function's signature says.
  /// A condition needs these values. Its specs are only for a function with no signature.
  bool is_for_condition = false;
};

struct ValueOptions {
  bool all = false;
  bool locks = true; ///< What it takes to tell who blocked whom.
  bool follows_pointers = true;
  std::vector<ValueRule> rules;
};

/// Reads `PATTERN[@ITEM,...][;...]`, where an item is a `values::Spec` or a module.
std::vector<ValueRule> parse_value_rules(ValueRule::Part part, std::string_view text);

} // namespace tracer::recorder
