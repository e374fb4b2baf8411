// What the recorder knows of each edge that the runtime has announced.
#pragma once

#include "abi/channel.h"
#include "recorder/stacks/call_sink.h"
#include "recorder/stacks/lock_call.h"

#include <algorithm>
#include <array>

namespace tracer::recorder {

/// Stands for a function's machine code: the low bits of where that starts. Zero for none.
using CodeId = uint32_t;

/// In `Edge::flags`, beside `abi::EdgeFlag`s.
enum RecorderEdgeFlag : uint32_t {
  inlined = 1U << 8, ///< It has no stack frame of its own.
  returns_twice = 1U << 9,
  undefined = 1U << 10, ///< Nothing is known of it.
  probe = 1U << 11,     ///< The runtime's own empty function. Also `undefined`.
  library_call = 1U << 12,
  culled = 1U << 13, ///< Its function's hook has been removed, so later calls of that go unseen.
  destroys_thread_local = 1U << 14, ///< Called by the C library when a thread ends, or from `exit`.
  /// It has `no_exit`, but its sp is right. So it can stay open above its callees, until an event shows it
  /// gone.
  has_known_frame = 1U << 15,
  // Set only when it matters: see `StackTracker::look_up_caller`.
  caller_is_looked_up = 1U << 16,
  caller_has_hook = 1U << 17,
  may_be_dropped = 1U << 20, ///< The runtime filters, so some calls of its function may go unseen.
  lock_entry = 1U << 24,     ///< Its entries are `LockEvent`s too.
  lock_exit = 1U << 25,
};

/// A function together with one place that it is called from.
struct Edge {
  static constexpr uint32_t never = UINT32_MAX;

  struct Nesting {
    trace::FunctionId parent = never;
    uint32_t gap = never; ///< How far the parent's sp lies above this call's.
  };

  trace::FunctionId function = never;
  CodeId code = 0;             ///< Where its hook is: another function's code if it was inlined.
  CodeId caller = 0;           ///< Where it returns to, if that may be a traced function.
  uint32_t return_address = 0; ///< Its low bits.
  uint32_t flags = undefined;
  int32_t entry_offset = 0; ///< How far its frame's sp lies above the one in its entry event.
  uint32_t argument_program = 0;
  uint32_t result_program = 0;
  uint32_t callers_read = 0;  ///< That many callers lose their stubs, until it returns through its own.
  uint32_t call_site = never; ///< The id of a `trace::CallSite`, if its calls are to have one.

  // What the stack tracker has learnt, so that the next such call needs no search.
  int32_t exit_offset = 0; ///< How far the sp at the exit lies above that at the entry.
  UsualLayout argument_layout = {};
  UsualLayout result_layout = {};
  /// The latest first. An edge from untraced code, such as an allocator's, has several.
  std::array<Nesting, 4> usual_nestings{};

  LockCall lock = {};

  /// Adds what only the runtime knows. The calling function's code starts at zero unless it may be traced.
  void complete(const abi::Message::Edge& message, uint64_t caller_start, uint64_t caller_end) {
    return_address = static_cast<uint32_t>(message.return_address);
    flags |= message.flags & (inlined - 1);
    if (flags & abi::cyg_enter) flags &= ~may_be_dropped; // Those hooks drop nothing.
    // With -finstrument-functions the event has the sp that the function's callees return with.
    entry_offset = message.flags & abi::cyg_enter ? 1 : message.sp_offset;
    argument_program = message.argument_program;
    result_program = message.result_program;
    // No sp is odd, so none of its exits is usual until the tracker has seen that it ends a call.
    if (message.flags & abi::cyg_leave_by_jump) exit_offset = 1;
    // A fiber that is started by a return has its own address in the link register.
    const bool only_lies_before = flags & abi::made_up_return && caller_end == message.return_address;
    caller = flags & inlined ? code : only_lies_before ? 0 : static_cast<CodeId>(caller_start);
    if (lock.role == LockCall::Role::none || !argument_program) return;
    flags |= lock.needs_exit() ? lock_entry | lock_exit : lock_entry;
    if (!(flags & abi::tail_call)) lock.caller = caller_start;
  }

  bool is_usual(trace::FunctionId parent, std::unsigned_integral auto gap) const {
#pragma GCC unroll 4
    for (const Nesting& usual : usual_nestings) // NOLINT(readability-use-anyofallof): that stays a loop.
      if (usual.gap == gap && usual.parent == parent) [[likely]]
        return true;
    return false;
  }

  void learn(Nesting nesting) {
    if (is_usual(nesting.parent, nesting.gap)) return;
    std::shift_right(usual_nestings.begin(), usual_nestings.end(), 1);
    usual_nestings.front() = nesting;
  }

  void learn_that_it_starts_fibers() {
    flags |= abi::made_up_return;
    caller = 0;
  }
};

} // namespace tracer::recorder
