// Finds the paths of calls whose time has grown, and the one that is responsible for each.
#include "analysis/runs/path_times.h"
#include "analysis/runs/verdict.h"
#include "trace/select/standard_library.h"
#include "utils/text.h"
#include "utils/units.h"

#include <fmt/format.h>

#include <map>

namespace tracer::analysis {
namespace {

using Cost = PathTimes::Cost;

/// A path that both traces have.
struct SharedPath {
  NodeId base;
  NodeId other;
  size_t caller; ///< Its index. The root is the first, and its own caller.
  bool is_renamed = false;
  std::optional<NodeId> new_callee = {}; ///< The largest, if it is large enough to matter.
  Paired explained = {};                 ///< The time of the paths beneath it that have regressed.
};

class PathComparison {
public:
  PathComparison(TraceView& base, TraceView& other, Tolerance tolerance, bool by_self_time)
      : base_(base), other_(other), tolerance_(tolerance),
        judged_(by_self_time ? &Cost::self : &Cost::total) {
    // The times of tiny functions follow the caches and the tracer more than the program.
    constexpr double least_share_of_run = 0.01;
    if (tolerance_.amount == 0)
      tolerance_.amount = static_cast<uint64_t>(least_share_of_run *
                                                trimmed_mean(base_.samples(CallGraph::root, &Cost::total)));
    for (size_t index = 0; index < paths_.size(); index++) match_callees(index);
    sum_functions();
  }

  Verdict conclude() {
    Judge judge(tolerance_, paths_.size() + functions_.size());
    std::map<size_t, std::vector<size_t>> blamed; // With the paths that have regressed because of each.
    for (size_t index = paths_.size(); index-- > 0;)
      if (has_regressed(index, judge)) blamed[find_responsible(index)].push_back(index);
    std::vector<Growth> regressions;
    regressions.reserve(blamed.size());
    for (const auto& [index, symptoms] : blamed) regressions.push_back(describe(index, symptoms));
    add_scattered_regressions(judge, regressions);
    return judge.conclude(std::move(regressions));
  }

private:
  struct FunctionTime {
    Paired time;
    size_t paths = 0;
  };

  Paired samples(size_t index, uint64_t Cost::*part) const {
    return {base_.samples(paths_[index].base, part), other_.samples(paths_[index].other, part)};
  }

  bool may_exceed_amount(const Samples& times) const {
    return trimmed_mean(times) > static_cast<double>(tolerance_.amount);
  }

  /// A callee that is new, or too small to matter, is left to be judged as part of its caller.
  void match_callees(size_t caller) {
    const auto add = [&](size_t base, size_t other, bool is_renamed) {
      const SharedPath path{static_cast<NodeId>(base), static_cast<NodeId>(other), caller, is_renamed};
      if (may_exceed_amount(other_.samples(path.other, &Cost::total))) paths_.push_back(path);
    };
    const std::vector<NodeId> earlier = base_.graph().children(paths_[caller].base);
    std::map<std::string_view, NodeId> unmatched;
    for (const NodeId node : earlier) unmatched.emplace(base_.name(node), node);
    std::vector<Unmatched> added;
    for (const NodeId node : other_.graph().children(paths_[caller].other)) {
      if (const auto twin = unmatched.extract(other_.name(node)))
        add(twin.mapped(), node, false);
      else
        added.push_back({node, trimmed_mean(other_.samples(node, &Cost::calls))});
    }
    std::vector<Unmatched> gone;
    for (const NodeId node : earlier)
      if (unmatched.contains(base_.name(node)))
        gone.push_back({node, trimmed_mean(base_.samples(node, &Cost::calls))});
    std::map<size_t, double> new_times;
    for (const Unmatched& callee : added)
      new_times[callee.index] = trimmed_mean(other_.samples(static_cast<NodeId>(callee.index), &Cost::total));
    for (const auto& [base, other] : find_renames(gone, added)) {
      add(base, other, true);
      new_times.erase(other);
    }
    const auto largest =
        std::ranges::max_element(new_times, {}, [](const auto& entry) { return entry.second; });
    if (largest != new_times.end() && largest->second > static_cast<double>(tolerance_.amount))
      paths_[caller].new_callee = static_cast<NodeId>(largest->first);
  }

  void sum_functions() {
    for (NodeId node = 1; node < other_.graph().size(); node++) {
      FunctionTime& function = functions_[other_.name(node)];
      function.time.add({{}, other_.samples(node, judged_)});
      function.paths++;
    }
    std::erase_if(functions_, [&](const auto& entry) {
      return entry.second.paths == 1 || !may_exceed_amount(entry.second.time.other);
    });
    for (NodeId node = 1; node < base_.graph().size(); node++)
      if (const auto found = functions_.find(base_.name(node)); found != functions_.end())
        found->second.time.add({base_.samples(node, judged_), {}});
    std::erase_if(functions_, [](const auto& entry) { return entry.second.time.base.empty(); });
  }

  /// Its callees must have been judged. Only the growth that their regressions don't explain counts.
  bool has_regressed(size_t index, Judge& judge) {
    SharedPath& path = paths_[index];
    const Paired time = samples(index, judged_);
    const Change change = time.change();
    Paired rest = time;
    if (judged_ == &Cost::total) rest.add(path.explained, -1);
    // If its caller hasn't grown too, the two names were different functions.
    const bool is_same_function =
        !path.is_renamed || judge.is_beyond_limit(samples(path.caller, &Cost::total).change(), change);
    const bool is_regression = is_same_function && judge.is_regression(rest, change, [&] {
      return Growth{name_path(index), change};
    });
    if (index != 0) paths_[path.caller].explained.add(is_regression ? time : path.explained);
    return is_regression;
  }

  bool is_library(size_t index) const {
    const trace::FunctionInfo& info = other_.functions().info(other_.graph()[paths_[index].other].function);
    return info.kind == trace::FunctionKind::library_call || select::is_standard_library(info.symbol);
  }

  /// Whether more of its growth comes from the number of its calls than from the time of each.
  bool is_called_more(size_t index) const {
    const double calls = 1 + samples(index, &Cost::calls).change().percent() / 100;
    const double time = 1 + samples(index, judged_).change().percent() / 100;
    return calls > 1 && calls > time / calls;
  }

  size_t find_responsible(size_t index) const {
    while (paths_[index].caller != 0 && (is_library(index) || is_called_more(index)))
      index = paths_[index].caller;
    return index;
  }

  std::string name_of(size_t index) const {
    const SharedPath& path = paths_[index];
    const std::string& name = other_.name(path.other);
    return path.is_renamed ? fmt::format("{} (was {})", name, base_.name(path.base)) : name;
  }

  std::string name_path(size_t index) const {
    if (index == 0) return "the whole program";
    constexpr size_t most_callers = 8;
    std::vector<std::string> names;
    for (; index != 0 && names.size() <= most_callers; index = paths_[index].caller)
      names.push_back(name_of(index));
    if (index != 0) names.emplace_back("...");
    std::ranges::reverse(names);
    return join(names, " > ");
  }

  Growth describe(size_t index, const std::vector<size_t>& symptoms) const {
    const auto amount = [&](size_t path) { return samples(path, judged_).change().amount(); };
    const size_t worst = std::ranges::max(symptoms, {}, amount);
    // A caller may have saved elsewhere what these have cost it, or have been judged by its self time.
    Paired time;
    for (const size_t symptom : symptoms) time.add(samples(symptom, judged_));
    if (symptoms.back() == index && judged_ == &Cost::total) time = samples(index, judged_);
    if (const std::optional<NodeId> callee = paths_[index].new_callee; worst == index)
      return {name_path(index), time.change(), callee ? "with new calls of " + other_.name(*callee) : ""};
    const Change calls = samples(worst, &Cost::calls).change();
    std::string remark = fmt::format("in {}", name_of(worst));
    if (is_called_more(worst))
      remark +=
          fmt::format(", with {} for {}", format_count(*calls.other, "call"), format_count(*calls.base));
    if (symptoms.size() > 1) remark += fmt::format(", and in {} more", symptoms.size() - 1);
    return {name_path(index), time.change(), remark};
  }

  /// A function may have too little time on each of its paths for any to show its growth.
  void add_scattered_regressions(Judge& judge, std::vector<Growth>& regressions) const {
    if (!regressions.empty()) return; // Those are more exact, and may be the same growth.
    for (const auto& [name, function] : functions_) {
      const Growth growth{std::string(name), function.time.change(),
                          "on " + format_count(function.paths, "path")};
      if (judge.is_regression(function.time, growth.change, [&] { return Growth(growth); }))
        regressions.push_back(growth);
    }
  }

  PathTimes base_;
  PathTimes other_;
  Tolerance tolerance_;
  uint64_t Cost::*judged_;
  std::vector<SharedPath> paths_ = {
      {CallGraph::root, CallGraph::root, 0}};          ///< A caller comes before its callees.
  std::map<std::string_view, FunctionTime> functions_; ///< Those of both traces that are on several paths.
};

} // namespace

Verdict judge_paths(TraceView& base, TraceView& other, const Tolerance& tolerance, bool by_self_time) {
  return PathComparison(base, other, tolerance, by_self_time).conclude();
}

} // namespace tracer::analysis
