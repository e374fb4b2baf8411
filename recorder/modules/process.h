// One traced process, from fork or exec to its end or its next exec. Takes its messages and answers them.
#pragma once

#include "recorder/modules/address_space.h"
#include "recorder/modules/answer.h"
#include "recorder/modules/culling.h"
#include "recorder/session/context.h"
#include "recorder/stacks/fibers.h"

namespace tracer::recorder {

class Process {
public:
  /// `parent` is the process that it was forked from, with its messages served, or null.
  Process(Context& context, uint32_t slot, uint32_t pid, const Process* parent);

  uint32_t slot() const { return slot_; }
  uint32_t pid() const { return pid_; }
  std::vector<Edge>& edges() { return space_.edges(); }
  const AddressSpace& space() const { return space_; }
  Fibers& fibers() { return fibers_; }

  /// Takes all waiting messages. Returns the threads that they announce.
  std::vector<abi::Message::Thread> serve();

  /// Whether a thread that was off the CPU for this time was waiting to hear about a site. Ask in time order.
  bool was_waiting_for_answer(uint32_t tid, uint64_t start, uint64_t end);

private:
  void take_or_give_up(const abi::Message& message);
  void take(const abi::Message& message);
  void start(const abi::Message::Started& started);

  void update_modules(const std::vector<Mapping>& mappings);
  void answer_with_sites(const abi::Message::UnknownSite& request);
  void take_report(const abi::Message::Report& report);
  void plan_next_patches();
  void apply_patches(uint64_t area);
  void send_answer();

  Context& context_;
  uint32_t slot_;
  uint32_t pid_;
  abi::Channel& channel_;
  uint32_t received_ = 0;
  AddressSpace space_;
  Fibers fibers_;
  Culling culling_;
  uint64_t thunk_hook_ = 0;

  Answer answer_;
  std::set<std::pair<uint32_t, uint64_t>> answer_times_; ///< By thread.
  std::unique_ptr<arch::PatchPlan> plan_;                ///< Waits for its area.
  bool awaits_patch_report_ = false;
  size_t patched_module_ = 0; ///< The index of the module that the last plan was for.
};

} // namespace tracer::recorder
