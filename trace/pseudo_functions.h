// What happens to a thread besides its calls is stored as calls of pseudo functions. The manual calls these
// "events". The file has only their names, so this is the one place that turns a name into a kind and back.
//
// To add a kind, put it before `unknown`, and build: each switch that must handle it then warns.
// List its name in docs/trace-format.md.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tracer::trace {

enum class PseudoKind : uint8_t {
  none,        ///< A real function.
  schedule,    ///< Lasts while the thread sleeps or is blocked.
  preempted,   ///< Lasts while the thread could run, but has no CPU.
  mark,        ///< An instant. Its arguments are the quoted text.
  counter,     ///< An instant. Its label is the counter's name, and its arguments are the number.
  overwritten, ///< An instant, before which the flight ring dropped calls.
  unknown,     ///< From a later release. Must stay last.
};

struct PseudoDescription {
  std::string_view name;
  bool has_label;  ///< The name is a prefix, and each label after it makes a function of its own.
  bool is_off_cpu; ///< Its duration is time in which the thread didn't run.
};

constexpr PseudoDescription describe(PseudoKind kind) {
  using enum PseudoKind;
  switch (kind) {
  case schedule: return {.name = "linux:schedule", .has_label = false, .is_off_cpu = true};
  case preempted: return {.name = "linux:schedule (pre-empted)", .has_label = false, .is_off_cpu = true};
  case mark: return {.name = "mark", .has_label = false, .is_off_cpu = false};
  case counter: return {.name = "counter:", .has_label = true, .is_off_cpu = false};
  case overwritten:
    return {.name = "earlier calls were overwritten", .has_label = false, .is_off_cpu = false};
  case none:
  case unknown: break;
  }
  return {};
}

/// The name that the file stores.
inline std::string pseudo_name(PseudoKind kind, std::string_view label = {}) {
  return std::string(describe(kind).name).append(label);
}

constexpr PseudoKind pseudo_kind_named(std::string_view name) {
  for (auto number = static_cast<int>(PseudoKind::none) + 1;; ++number) {
    const auto kind = static_cast<PseudoKind>(number);
    if (kind == PseudoKind::unknown) return kind;
    const PseudoDescription description = describe(kind);
    if (description.has_label ? name.starts_with(description.name) : name == description.name) return kind;
  }
}

/// `name` must be of that kind.
constexpr std::string_view pseudo_label(PseudoKind kind, std::string_view name) {
  return name.substr(describe(kind).name.size());
}

} // namespace tracer::trace
