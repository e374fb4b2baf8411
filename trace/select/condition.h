// A test of a call's values, as it follows `if:`. docs/man/tracer-filters.md has the syntax.
//
// It needs nothing but the call's attachments and their layouts, so it also runs on a board.
#pragma once

#include "binary/values/lookup.h"
#include "trace/select/rules.h"

#include <atomic>
#include <functional>

namespace tracer::select {

class Condition {
public:
  using Finder = std::function<values::Found(const values::Operand&)>;

  /// Fails if `text` is none.
  explicit Condition(std::string_view text);
  ~Condition();

  /// Nothing if that depends on a value that isn't there.
  std::optional<bool> test(const Finder& find) const;
  bool needs_result() const;
  /// What to record of a function whose types are unknown.
  std::vector<values::Spec> specs() const;

private:
  struct Node;
  class Parser;

  std::optional<bool> test(size_t index, const Finder& find) const;

  std::vector<Node> nodes_; ///< Each after its operands.
};

/// The stages of all threads share one, and note here what they came across.
struct ConditionalRule {
  explicit ConditionalRule(Rule given) : rule(std::move(given)) {
    if (!rule.condition.empty()) condition.emplace(rule.condition);
  }

  /// Empty if all is well.
  std::string warning() const;

  Rule rule;
  std::optional<Condition> condition; ///< Nothing if it has only `late=`.
  std::atomic<bool> has_lacked_value = false;
  std::atomic<bool> has_been_decided = false;
  std::atomic<bool> has_waited_too_long = false;
};

} // namespace tracer::select
