// Answers a board's questions. The usual `Planner` and `Process` do that, as if the processes were here. This
// adds what the board needs to know of each site that they give to the runtime, as if that had been called.
#pragma once

#include "recorder/modules/process.h"
#include "recorder/remote/protocol.h"
#include "recorder/remote/trace_namer.h"

namespace tracer::recorder::remote {

class DeskPlanner {
public:
  DeskPlanner(const Program& program, const RecordOptions& options, Host& board);

  /// What the planner has set in the session's memory.
  const std::vector<SessionWord>& session_words() const { return session_words_; }
  Reply answer(const Question& question);
  StackReply answer(const StackQuestion& question);

  const Symbols& symbols() const { return symbols_; }
  Planner& planner() { return planner_; }
  /// It takes every function that has a site for one that was called.
  const select::Selection& selection() const { return selection_; }
  /// The modules' ids, for a later run.
  const trace::Numbering::Table& module_numbering() { return writer_.numbering().modules; }

private:
  /// What a `ModuleMap` has.
  struct MapParts {
    bool functions = false;
    bool starts = false;
    bool names = false;
    bool names_for_locks = false; ///< Of the variables, and a few functions.

    bool operator==(const MapParts&) const = default;
  };
  struct SentMap {
    uint32_t number = 0;
    std::optional<MapParts> parts = {};
  };

  Process& process_for(const Backlog& backlog);
  void pass_messages(Process& process, std::span<const abi::Message> messages);
  void follow_orders(AddressSpace& space, Reply& reply);
  PlannedSite plan_site(AddressSpace& space, const abi::Site& site);
  void map_modules(AddressSpace& space, Reply& reply);
  ModuleMap map_of(AddressSpace& space, const LoadedModule& loaded, const MapParts& parts);
  void take_record(uint64_t type, std::string_view fields);
  PlanNews take_news();

  Host& board_;
  SharedMemory& memory_ = board_.memory();
  std::vector<uint32_t> session_before_;
  std::vector<SessionWord> session_words_;
  PlanNews news_;
  select::Selection selection_;
  trace::BlockStream blocks_;
  trace::Writer writer_; ///< Of what it gets, some goes to the board.
  trace::Omissions omissions_{writer_};
  Planner planner_;

  std::map<uint32_t, std::unique_ptr<Process>> processes_;
  std::map<PlannedId, std::vector<trace::LeftOut>> if_called_;
  std::map<std::string, uint32_t> edge_numbers_; ///< By their packed contents.
  std::map<const Module*, SentMap> maps_;
  bool has_cyg_sites_ = false;
  PlannedId functions_sent_ = 0;
  uint32_t programs_sent_ = 0;
  Symbols symbols_;
};

} // namespace tracer::recorder::remote
