// A traced process on a board. Its edges are defined here, and its requests go to the desk.
//
// If one can't, the process goes on *alone*, for good, and so do its children: the code that it had is traced
// as before, and what it loads is not.
#pragma once

#include "recorder/modules/answer.h"
#include "recorder/relay/board_plan.h"

namespace tracer::recorder::remote {

class BoardProcess final : public TracedProcess, AddressNames {
public:
  BoardProcess(BoardPlan& plan, Host& host, uint32_t number, uint32_t slot, uint32_t pid,
               std::shared_ptr<BoardProcess> parent);
  ~BoardProcess() override { plan_.forget_process(number_, pid_, is_known_to_desk_); }

  std::vector<Edge>& edges() override { return edges_; }
  const AddressNames& names() const override { return *this; }

  // One of these two answers a request that has gone to the desk.
  void take_reply(Reply& reply);
  void go_on_alone();

private:
  struct Checkpoint {
    uint32_t answer_count;
    CodeMap code;
  };

  std::string_view name_at(uint64_t address) const override { return plan_.name_at(code_, address); }
  void take_message(const abi::Message& message) override;
  bool has_new_orders() override;
  std::vector<OpenCall> find_open_calls(const StackCopy& stack) override {
    return plan_.take_open_calls(stack.tid);
  }
  void inherit(const abi::Message::Forked& fork);
  bool is_alone() const { return is_alone_ || plan_.has_lost_desk() || (parent_ && parent_->is_alone()); }
  void take_backlogs(std::vector<Backlog>& backlogs);
  void follow_libraries(Answer& orders);
  void answer(std::string_view orders, bool expects_report);

  BoardPlan& plan_;
  Host& host_;
  uint32_t number_;
  std::shared_ptr<BoardProcess> parent_; ///< Until the desk knows this one.
  std::vector<Edge> edges_{1};
  CodeMap code_;
  std::deque<Checkpoint> checkpoints_; ///< For forked children, as in `AddressSpace`.
  uint32_t answer_count_ = 0;
  CullPolicy::Seen seen_for_culling_;

  std::vector<abi::Message> backlog_;
  abi::Message request_{};
  std::set<std::string> unplanned_files_; ///< Those that have been reported.
  bool is_known_to_desk_ = false;
  bool is_alone_ = false;
};

} // namespace tracer::recorder::remote
