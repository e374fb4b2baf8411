#include "recorder/kernel/kernel_stack.h"

#include <algorithm>
#include <span>

namespace tracer::recorder {
namespace {

using Kind = KernelStep::Kind;

/// `sys_write` for that call's handler on any machine, and nothing for another function.
std::string_view system_call_name(std::string_view function) {
  for (const std::string_view prefix : {"__x64_", "__ia32_", "__arm64_", "__se_", "__do_", "compat_"})
    if (function.starts_with(prefix)) function.remove_prefix(prefix.size());
  return function.starts_with("sys_") ? function : "";
}

/// These run after the handler, and before the tracepoint that ends a system call.
bool follows_handler(std::string_view function) {
  return function.starts_with("syscall_exit") || function.starts_with("syscall_trace_exit") ||
         function == "__audit_syscall_exit";
}

bool handles_page_faults(std::string_view function) {
  return std::ranges::count(page_fault_handlers, function) > 0;
}

} // namespace

void KernelStack::begin_system_call(uint64_t time, bool is_wanted) {
  lose_track();
  last_time_ = time;
  is_in_system_call_ = true;
  awaits_handler_ = is_wanted;
}

void KernelStack::end_system_call(uint64_t time) {
  pop_down_to(0, time, Kind::leave);
  is_in_system_call_ = awaits_handler_ = false;
}

void KernelStack::begin_interrupt(uint64_t time, KernelSymbol kind) {
  if (depth_ == 0 || is_in_kernel()) return;
  push(time, kind.name, {.function = kind.start, .level = interrupt_level});
  steps_.back().is_interrupt = true;
}

void KernelStack::end_interrupt(uint64_t time, KernelSymbol kind) {
  if (!calls_.empty() && calls_.front().level == interrupt_level && calls_.front().function == kind.start)
    pop_down_to(0, time, Kind::leave);
}

void KernelStack::lose_track() {
  pop_down_to(0, last_time_, Kind::lost_exit);
  is_in_system_call_ = awaits_handler_ = false;
}

/// How many of the open calls are still under way when `call` starts.
size_t KernelStack::count_callers(const Call& call) const {
  for (size_t count = calls_.size(); count > 0; count--) {
    const Call& open = calls_[count - 1];
    if (open.function == call.caller) return count;
    if (open.caller != call.caller) continue;
    // A function that is jumped to has the return address of the one that jumped.
    size_t first = count - 1;
    while (first > 0 && calls_[first - 1].return_address == open.return_address) first--;
    const auto chain = std::span(calls_).subspan(first, count - first);
    const bool is_tail_call = open.return_address == call.return_address &&
                              std::ranges::find(chain, call.function, &Call::function) == chain.end();
    return is_tail_call ? count : first;
  }
  return calls_.size(); // Its caller is one that the kernel doesn't trace.
}

void KernelStack::call(uint64_t time, KernelSymbol function, uint64_t return_address, KernelSymbol caller) {
  if (follows_handler(function.name)) return end_system_call(time);
  if (!is_in_system_call_ && !calls_.empty()) {
    if (function.name == page_fault_unlock && handles_page_faults(caller.name))
      return pop_down_to(0, time, Kind::leave);
    if (function.start == calls_.front().function) lose_track(); // The last fault has ended in another way.
  }
  const Call call{function.start, return_address, caller.start};
  pop_down_to(count_callers(call), time, Kind::leave);
  push(time, calls_.empty() ? outermost_name(function.name) : function.name, call);
}

void KernelStack::enter(uint64_t time, KernelSymbol function, int32_t level) {
  while (!calls_.empty() && calls_.back().level >= level)
    pop_down_to(calls_.size() - 1, last_time_, Kind::lost_exit);
  push(time, calls_.empty() ? outermost_name(function.name) : function.name,
       {.function = function.start, .level = level});
}

void KernelStack::leave(uint64_t time, int32_t level) {
  while (!calls_.empty() && calls_.back().level > level)
    pop_down_to(calls_.size() - 1, last_time_, Kind::lost_exit);
  if (!calls_.empty() && calls_.back().level == level) pop_down_to(calls_.size() - 1, time, Kind::leave);
}

/// Empty for a function that only leads to a handler.
std::string_view KernelStack::outermost_name(std::string_view function) {
  if (!is_in_system_call_) return handles_page_faults(function) ? page_fault_handlers[0] : "";
  const std::string_view name = awaits_handler_ ? system_call_name(function) : "";
  if (!name.empty()) awaits_handler_ = false;
  return name;
}

void KernelStack::push(uint64_t time, std::string_view name, const Call& call) {
  constexpr size_t deepest = 256;
  if ((calls_.empty() && name.empty()) || calls_.size() == deepest) return;
  calls_.push_back(call);
  last_time_ = time;
  if (calls_.size() <= depth_)
    steps_.push_back({time, tid_, Kind::enter, static_cast<uint32_t>(calls_.size()), name, call.function});
}

void KernelStack::pop_down_to(size_t count, uint64_t time, Kind kind) {
  for (; calls_.size() > count; calls_.pop_back()) {
    last_time_ = time;
    if (calls_.size() <= depth_) steps_.push_back({time, tid_, kind, static_cast<uint32_t>(calls_.size())});
  }
}

} // namespace tracer::recorder
