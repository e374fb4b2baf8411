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
  probe,       ///< An instant, from -E. Its label is `PROVIDER:NAME`, and users see that alone.
  read,        ///< An instant right after an entry. Its label is what `read=` has asked for.
  diff,        ///< The same right before the exit, with the change since then.
  watch,       ///< An instant, from -W. Its label is `cpu` or `var`.
  wait,        ///< Lasts while the thread waits for the recorder.
  overwritten, ///< A gap, whose calls a flight ring dropped. In older traces it has no duration.
  off,         ///< A gap, in which tracing was off.
  lost,        ///< A gap, whose records were dropped or damaged.
  await,       ///< Under --async: lasts while a future waits to be polled. Its label says where.
  unknown,     ///< From a later release. Must stay last.
};

/// What the duration of a pseudo function's call stands for.
enum class PseudoTime : uint8_t {
  none,    ///< It is an instant.
  off_cpu, ///< The program's own time, in which the thread didn't run.
  wait,    ///< Our time.
  pending, ///< A future's own time, in which it wasn't polled.
  gap,     ///< Time about which the trace says nothing.
};

struct PseudoDescription {
  std::string_view name;
  PseudoTime time = PseudoTime::none;
  bool has_label = false; ///< The name is a prefix, and each label after it makes a function of its own.
};

constexpr PseudoDescription describe(PseudoKind kind) {
  using enum PseudoKind;
  switch (kind) {
  case schedule: return {"linux:schedule", PseudoTime::off_cpu};
  case preempted: return {"linux:schedule (pre-empted)", PseudoTime::off_cpu};
  case mark: return {"mark"};
  case counter: return {.name = "counter:", .has_label = true};
  case probe: return {.name = "probe:", .has_label = true};
  case read: return {.name = "read:", .has_label = true};
  case diff: return {.name = "diff:", .has_label = true};
  case watch: return {.name = "watch:", .has_label = true};
  case wait: return {"tracer:wait", PseudoTime::wait};
  case overwritten: return {"earlier calls were overwritten", PseudoTime::gap};
  case off: return {"tracing was off", PseudoTime::gap};
  case lost: return {"calls were lost", PseudoTime::gap};
  case await: return {"await ", PseudoTime::pending, true};
  case none:
  case unknown: break;
  }
  return {};
}

/// Whether its duration must never count as a function's self time, even where a filter hides it.
constexpr bool is_wait_or_gap(PseudoKind kind) {
  return describe(kind).time == PseudoTime::wait || describe(kind).time == PseudoTime::gap;
}

/// Whether it is about the call around it, and so passes -t and -C if that does.
constexpr bool goes_with_call(PseudoKind kind) {
  return kind == PseudoKind::read || kind == PseudoKind::diff || kind == PseudoKind::watch;
}

/// Whether it is an instant whose arguments are to be read as text.
constexpr bool is_like_mark(PseudoKind kind) {
  return kind == PseudoKind::mark || kind == PseudoKind::probe || goes_with_call(kind);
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

/// The name that users see. `name` must be of that kind.
constexpr std::string_view shown_pseudo_name(PseudoKind kind, std::string_view name) {
  return kind == PseudoKind::probe ? pseudo_label(kind, name) : name;
}

} // namespace tracer::trace
