// Answers the messages of one traced process, from its modules.
#pragma once

#include "recorder/modules/patch_session.h"

namespace tracer::recorder {

class Process final : public TracedProcess {
public:
  /// `parent` is the process that it was forked from, with its messages served, or null.
  Process(Host& host, Planner& planner, trace::Omissions& omissions, uint32_t slot, uint32_t pid,
          const Process* parent);

  std::vector<Edge>& edges() override { return space_.edges(); }
  const AddressNames& names() const override { return space_; }
  AddressSpace& space() { return space_; }
  std::vector<OpenCall> find_open_calls(const StackCopy& stack) override;

private:
  void take_message(const abi::Message& message) override;
  void prefetch(const abi::Message::Edge& message) override;
  bool has_new_orders() override { return hook_remover_ && hook_remover_->has_new_work(); }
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
  AddressSpace space_;
  RuntimeEntries entries_;
  std::string maps_text_; ///< As the process has sent it.
  bool has_maps_text_ = false;

  Answer answer_;
  uint32_t answer_count_ = 0; ///< Since the exec, so those to its parent before the fork count too.
  PatchSession patch_session_{planner_, space_, answer_, omissions_};
  std::optional<HookRemover> hook_remover_;
};

} // namespace tracer::recorder
