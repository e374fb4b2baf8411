// The board's side of remote/desk_planner.h. It needs the desk only when a process loads code.
#pragma once

#include "recorder/remote/link.h"

namespace tracer::recorder::remote {

class BoardProcess;

/// What is known of one process's code. It is cheap to copy.
struct CodeMap {
  std::vector<std::shared_ptr<const std::vector<PlannedSite>>> sites;
  std::vector<LoadedMap> modules;

  const PlannedSite* site_at(uint64_t address) const;
  void forget(binary::AddressRange range);
  bool operator==(const CodeMap&) const = default;
};

class BoardPlan final : public Plan {
public:
  BoardPlan(Link& link, const Launch& launch, Host& host, select::Selection& selection, trace::Writer& writer,
            trace::Omissions& omissions);

  FunctionTable& functions() override { return functions_; }
  ValueAttachments& attachments() override { return attachments_; }
  CullPolicy* cull_policy() override { return cull_policy_ ? &*cull_policy_ : nullptr; }
  std::shared_ptr<TracedProcess> new_process(uint32_t slot, uint32_t pid,
                                             const std::shared_ptr<TracedProcess>& parent) override;
  bool is_answer_on_its_way() const override { return !waiting_.empty(); }
  bool is_ready_for(const std::vector<StackCopy>& stacks) override;
  std::string why_undefined() const override;

  // For the relay.
  /// Call it for each frame from the desk.
  void hear_from_desk(FrameKind kind);
  void take_reply(Reply reply);
  void take_reply(StackReply reply);
  /// Lets the processes that wait go on without the desk, if that is gone, or has been silent for too long.
  void check_desk();
  const std::map<trace::FunctionId, PlannedId>& called() const { return called_; }

  // For the processes.
  binary::Machine machine() const { return machine_; }
  trace::Omissions& omissions() { return omissions_; }
  Edge edge_for(const CodeMap& code, const abi::Message::Edge& message);
  std::string_view name_at(const CodeMap& code, uint64_t address) const;
  std::vector<OpenCall> take_open_calls(uint32_t tid);
  bool has_desk() const { return !link_.is_closed() && !is_desk_silent_; }
  bool has_lost_desk() const { return link_.is_closed(); }
  void ask(BoardProcess& process, std::vector<Backlog> backlogs);
  void forget_process(uint32_t number, uint32_t pid, bool is_known_to_desk);

private:
  uint64_t patience() const;
  void take_news(PlanNews news);
  trace::FunctionId id_of(PlannedId planned);
  std::pair<const ModuleMap*, uint64_t> find_module(const CodeMap& code, uint64_t address) const;
  void identify_by_start(const CodeMap& code, const abi::Message::Edge& message, const PlannedSite* site,
                         Edge& edge);

  Link& link_;
  Host& host_;
  binary::Machine machine_;
  select::Selection& selection_;
  trace::Writer& writer_;
  trace::Omissions& omissions_;
  FunctionTable functions_{writer_, omissions_, selection_};
  ValueAttachments attachments_{writer_, word_size_of(machine_)};
  std::optional<CullPolicy> cull_policy_;

  std::deque<std::string> planned_functions_;
  std::vector<trace::FunctionId> ids_; ///< By `PlannedId`.
  std::map<trace::FunctionId, PlannedId> called_;
  std::map<std::pair<trace::ModuleId, uint64_t>, trace::FunctionId> nameless_;
  std::vector<Edge> edges_;
  std::map<uint32_t, ModuleMap> modules_;
  mutable std::string last_name_;

  uint32_t process_count_ = 0;
  std::map<uint32_t, BoardProcess*> waiting_; ///< For the desk, by their numbers.
  std::vector<uint32_t> ended_processes_;
  std::map<uint32_t, uint32_t> numbers_;                 ///< By pid, for the processes that the desk knows.
  std::map<uint32_t, std::vector<OpenCall>> open_calls_; ///< By tid, for the stacks that it has been sent.
  bool awaits_open_calls_ = false;
  uint64_t deadline_ = 0;
  bool has_planned_start_ = false;
  bool is_desk_silent_ = false;
};

} // namespace tracer::recorder::remote
