// All that the later stages know of modules and symbols. They also run on a board, which has neither: there a
// `BoardPlan` has what the `Planner` on the desk has worked out ahead.
#pragma once

#include "recorder/modules/cull_policy.h"
#include "recorder/modules/function_table.h"
#include "recorder/modules/value_attachments.h"
#include "recorder/stacks/fibers.h"
#include "recorder/system/host.h"
#include "recorder/system/stack_copy.h"

namespace tracer::recorder {

/// For a hook that is called from code that we can't read.
abi::Recipe recipe_without_exit(binary::Machine machine);

/// A call that was under way when we attached.
struct OpenCall {
  Edge edge;
  uint64_t sp; ///< That it will return with.
};

/// One traced process, from fork or exec to its end or its next exec: the recorder's end of its channel.
class TracedProcess {
public:
  TracedProcess(SharedMemory& memory, uint32_t slot, uint32_t pid)
      : channel_(memory.slot(slot).channel), pid_(pid), slot_(slot) {}
  virtual ~TracedProcess() = default;
  TracedProcess(const TracedProcess&) = delete;

  uint32_t slot() const { return slot_; }
  uint32_t pid() const { return pid_; }
  Fibers& fibers() { return fibers_; }
  virtual std::vector<Edge>& edges() = 0;
  virtual const AddressNames& names() const = 0;

  /// Takes all waiting messages. Returns the threads that they announce.
  std::vector<abi::Message::Thread> serve();
  /// Those that the thread had open, outermost first.
  std::vector<Frame> frames_in(const StackCopy& stack);

protected:
  /// Outermost first.
  virtual std::vector<OpenCall> find_open_calls(const StackCopy& stack) = 0;
  /// Any but those that announce a thread.
  virtual void take_message(const abi::Message& message) = 0;
  /// An edge that is among the next few messages, or what a thread has written of it so far.
  virtual void prefetch(const abi::Message::Edge& /*message*/) {}
  /// Whether the process should ask for orders now.
  virtual bool has_new_orders() = 0;
  void send_page(std::string_view orders, bool expects_report);

  abi::Channel& channel_;
  uint32_t pid_;
  bool is_first_message_ = true;

private:
  uint32_t slot_;
  uint32_t received_ = 0;
  Fibers fibers_;
  std::map<trace::FunctionId, uint32_t> open_edges_; ///< See `abi::first_injected_edge`.
};

class Plan {
public:
  virtual ~Plan() = default;

  virtual FunctionTable& functions() = 0;
  virtual ValueAttachments& attachments() = 0;
  /// Null without --cull.
  virtual CullPolicy* cull_policy() = 0;
  /// `parent` is the one of these that it was forked from, with its messages served, or null.
  virtual std::shared_ptr<TracedProcess> new_process(uint32_t slot, uint32_t pid,
                                                     const std::shared_ptr<TracedProcess>& parent) = 0;

  /// Whether a process waits for one that `serve` couldn't give at once. The plan sees to it that one comes.
  virtual bool is_answer_on_its_way() const { return false; }
  /// Whether `frames_in` can be asked for these. If not, ask again later: their threads' events must wait.
  virtual bool is_ready_for(const std::vector<StackCopy>& /*stacks*/) { return true; }
  /// Why nothing is known of some edges.
  virtual std::string why_undefined() const {
    return "their process was forked long after its parent had ended";
  }
};

} // namespace tracer::recorder
