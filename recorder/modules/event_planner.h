// Finds the SDT probes of -E and the variables of -W in each module.
#pragma once

#include "recorder/modules/address_space.h"
#include "recorder/modules/answer.h"
#include "recorder/modules/event_options.h"

namespace tracer::recorder {

class EventPlanner {
public:
  /// Fails if a pattern is not valid.
  EventPlanner(const EventOptions& options, select::Syntax syntax, binary::SymbolSearch search,
               trace::Omissions& omissions);

  /// Whether there is any probe or variable to look for. Both may be in any library, and both read memory.
  bool has_requests() const { return !probes_.empty() || !variables_.empty(); }

  void add_probes(const Module& module, arch::PatchPlan& plan);
  /// For the modules that haven't had theirs.
  void order_watches(Answer& answer, AddressSpace& space);

  /// A sentence for each option that has matched nothing.
  std::vector<std::string> warnings() const;

private:
  struct ProbeRule {
    select::Pattern pattern;
    bool has_matched = false;
  };
  struct VariableRule {
    std::string name;
    bool has_matched = false;
  };
  struct Watch {
    std::string symbol;
    binary::AddressRange addresses;
    abi::Label label;
  };

  const std::vector<Watch>& watches_in(const Module& module);
  void leave_out(const trace::LeftOut& omission);

  std::vector<ProbeRule> probes_;
  std::vector<VariableRule> variables_;
  binary::SymbolSearch search_;
  trace::Omissions& omissions_;
  std::set<std::string> probe_names_; ///< For suggestions.
  std::set<std::string> left_out_;    ///< So that each process doesn't tell of them again.
  std::map<const Module*, std::vector<Watch>> watches_;
};

} // namespace tracer::recorder
