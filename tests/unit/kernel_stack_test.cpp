#include "recorder/kernel/kernel_stack.h"

#include <doctest/doctest.h>

namespace tracer::recorder {
namespace {

/// As in `a(1 b(2 3) ?) `, with the time of each entry and exit, unless that is lost.
std::string kernel_outline(const std::vector<KernelStep>& steps) {
  std::string text;
  for (const KernelStep& step : steps)
    text += step.kind == KernelStep::Kind::enter
                ? std::string(step.name) + "(" + std::to_string(step.time) + " "
            : step.kind == KernelStep::Kind::leave ? std::to_string(step.time) + ") "
                                                   : "?) ";
  return text;
}

constexpr KernelSymbol dispatcher{100, "invoke_syscall"}, handler{200, "__arm64_sys_write"},
    outer{300, "outer"}, inner{400, "inner"}, other{500, "other"};

TEST_CASE("entries and their return addresses give the kernel's tree") {
  std::vector<KernelStep> steps;
  KernelStack stack(1, 9, steps);
  stack.begin_system_call(1, true);
  stack.call(2, dispatcher, 10, {0, ""});
  stack.call(3, handler, 110, {100, ""});
  for (uint64_t time = 4; time < 8; time += 2) { // A loop, whose callee ends in a jump.
    stack.call(time, outer, 210, {200, ""});
    stack.call(time + 1, inner, 210, {200, ""});
  }
  stack.call(8, other, 220, {200, ""});
  stack.call(9, inner, 910, {900, ""}); // Twice from a function that isn't traced.
  stack.call(10, outer, 920, {900, ""});
  stack.call(11, other, 120, {100, ""}); // The handler has returned.
  stack.end_system_call(12);
  CHECK(kernel_outline(steps) == "sys_write(3 outer(4 inner(5 6) 6) outer(6 inner(7 8) 8) "
                                 "other(8 inner(9 10) outer(10 11) 11) 11) ");
}

TEST_CASE("the kernel's calls keep to the depth, and to the program's own system calls") {
  std::vector<KernelStep> steps;
  KernelStack stack(1, 2, steps);
  for (const bool is_wanted : {false, true}) {
    stack.begin_system_call(1, is_wanted);
    stack.enter(2, handler, 5);
    stack.enter(3, outer, 6);
    stack.enter(4, inner, 7);
    stack.leave(5, 7);
    stack.enter(6, other, 6); // The exit before it is missing.
    stack.leave(7, 6);
    stack.lose_track();
    stack.leave(8, 5);
  }
  CHECK(kernel_outline(steps) == "sys_write(2 outer(3 ?) other(6 7) ?) ");
}

TEST_CASE("a page fault lasts until its handler unlocks, and an interrupt until its tracepoint") {
  constexpr KernelSymbol fault{600, "do_user_addr_fault"}, unlock{700, "up_read"}, timer{2, "local_timer"};
  std::vector<KernelStep> steps;
  KernelStack stack(1, 1, steps);
  stack.call(1, unlock, 910, {900, ""});
  stack.call(2, fault, 810, {800, ""});
  stack.call(3, unlock, 910, {900, ""}); // Before it waits for the disk.
  stack.begin_interrupt(4, timer);
  stack.end_interrupt(5, timer);
  stack.call(6, unlock, 610, fault);
  stack.call(7, fault, 810, {800, ""}); // It ends with a signal.
  stack.call(8, fault, 810, {800, ""});
  stack.call(9, unlock, 610, fault);
  stack.begin_interrupt(10, timer);
  stack.end_interrupt(11, timer);
  stack.call(11, {500, "do_mem_abort"}, 810, {800, ""});
  stack.call(11, {550, "do_page_fault"}, 510, {500, "do_mem_abort"});
  stack.call(12, unlock, 560, {550, "do_page_fault"});
  stack.begin_system_call(12, false);
  stack.call(13, fault, 810, {800, ""});
  stack.end_system_call(14);
  CHECK(kernel_outline(steps) ==
        "do_page_fault(2 6) do_page_fault(7 ?) do_page_fault(8 9) local_timer(10 11) do_page_fault(11 12) ");
  CHECK(!stack.is_in_kernel());
}

} // namespace
} // namespace tracer::recorder
