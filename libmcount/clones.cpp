#include "libmcount/clones.h"

#include "libmcount/filter.h"
#include "libmcount/lifecycle.h"

#include <errno.h>
#include <linux/mman.h>
#include <linux/sched.h>

namespace tracer::runtime {
namespace {

/// They are never unmapped, so that readers need no lock.
struct Task {
  Task* next;
  uint32_t tid; ///< Zero until its first event.
  ThreadState state;
};

Task* tasks;

bool has_ended(const Task& task) { return task.tid && syscall(SYS_kill, task.tid, 0) == -ESRCH; }

/// A task that had the same stack has ended too. Null if there is no memory.
Task* add_task(uintptr_t stack_top, const ProcessLock&) {
  Task* chosen = nullptr;
  for (Task* task = tasks; task; task = task->next) {
    if (task->state.given_stack_top == stack_top || has_ended(*task)) {
      store(task->state.given_stack_top, uintptr_t{0});
      store(task->tid, 0U);
    }
    if (!task->state.given_stack_top) chosen = task;
  }
  if (!chosen) {
    const long memory = map_memory(0, sizeof(Task), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
    if (failed(memory)) return nullptr;
    chosen = reinterpret_cast<Task*>(memory);
    chosen->next = tasks;
    publish(tasks, chosen);
  }
  __builtin_memset(&chosen->state, 0, sizeof chosen->state);
  publish(chosen->state.given_stack_top, stack_top);
  return chosen;
}

void move_out_of_tls(ThreadState& shared, const ProcessLock& lock) {
  Task* task = add_task(shared.stack.top, lock);
  if (!task) return;
  shared.given_stack_top = shared.stack.top;
  __builtin_memcpy(&task->state, &shared, sizeof shared);
  task->tid = current_tid();
  shared.writer.stretch_start_for_assembly = shared.writer.cursor + TRACER_STRETCH;
  shared.writer.silent_top = 0;
  stop_dropping(shared.writer);
  shared.is_shared = true;
}

} // namespace

/// A task with a new id is known by its stack. If that is another's, it is a child of fork or vfork, and
/// carries on with its parent's state as usual.
ThreadState& state_of_clone() {
  const uint32_t tid = current_tid();
  const uintptr_t sp = address_of(__builtin_dwarf_cfa());
  Task* nearest = load(tasks);
  for (Task* task = nearest; task; task = task->next) {
    if (load(task->tid) == tid) return task->state;
    const uintptr_t top = load(task->state.given_stack_top);
    const uintptr_t nearest_top = load(nearest->state.given_stack_top);
    if (top && (!nearest_top || top - sp < nearest_top - sp)) nearest = task;
  }
  swap_shared(nearest->tid, 0, tid);
  return nearest->state;
}

bool has_bare_clones;

void expect_clone(uintptr_t flags, uintptr_t stack_top, uintptr_t sp) {
  if (!(flags & CLONE_VM)) return;
  if (!(flags & CLONE_VFORK)) store(has_bare_clones, true);
  if (flags & CLONE_SETTLS) return;
  if (flags & CLONE_VFORK) return expect_vfork(sp);

  const Uninterrupted uninterrupted;
  if (!stack_top || !prepare_thread(uninterrupted)) return;
  const ProcessLock lock(uninterrupted);
  if (ThreadState& thread = state_by_tls(); !thread.is_shared) move_out_of_tls(thread, lock);
  add_task(stack_top, lock);
}

} // namespace tracer::runtime
