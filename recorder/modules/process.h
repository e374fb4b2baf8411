// One traced process, from fork or exec to its end or its next exec. Takes its messages and answers them.
#pragma once

#include "recorder/modules/patch_session.h"
#include "recorder/stacks/fibers.h"

namespace tracer::recorder {

class Process {
public:
  /// `parent` is the process that it was forked from, with its messages served, or null.
  Process(Host& host, Planner& planner, trace::Omissions& omissions, uint32_t slot, uint32_t pid,
          const Process* parent);
  Process(const Process&) = delete;

  uint32_t slot() const { return slot_; }
  uint32_t pid() const { return pid_; }
  std::vector<Edge>& edges() { return space_.edges(); }
  const AddressSpace& space() const { return space_; }
  Fibers& fibers() { return fibers_; }

  /// Takes all waiting messages. Returns the threads that they announce.
  std::vector<abi::Message::Thread> serve();

private:
  void take_or_stop_tracing(const abi::Message& message);
  void take(const abi::Message& message);
  void start(const abi::Message::Started& started);
  void inherit(const abi::Message::Forked& fork);

  void take_maps_text(const abi::Message::MapsText& piece);
  bool refresh_modules();
  void update_modules(const std::vector<Mapping>& mappings);
  void bind_hooks();
  abi::Site site_for_runtime(const LoadedModule& loaded, const arch::HookSite& site);
  void order_sites(LoadedModule& loaded);
  void answer_with_site(const abi::Message::UnknownSite& request);
  void send_answer();

  Host& host_;
  Planner& planner_;
  trace::Omissions& omissions_;
  uint32_t slot_;
  uint32_t pid_;
  abi::Channel& channel_;
  uint32_t received_ = 0;
  bool is_first_message_ = true;
  AddressSpace space_;
  Fibers fibers_;
  uint64_t thunk_hook_ = 0;
  std::string maps_text_; ///< As the process has sent it.
  bool has_maps_text_ = false;

  Answer answer_;
  uint32_t answer_count_ = 0; ///< Since the exec, so those to its parent before the fork count too.
  PatchSession patch_session_{planner_.patches(), planner_.values(), space_, answer_, omissions_};
  std::optional<HookRemover> hook_remover_;
};

} // namespace tracer::recorder
