#pragma once

#include "utils/output.h"
#include "views/web/subject.h"

#include <array>

namespace tracer::views::web {

/// The members of a function's JSON that say which it is.
void write_identity(Output& out, const analysis::TraceView& view, trace::FunctionId function);

/// The functions of both traces, paired by name. The rest of the page's data refers to them by index.
class FunctionList {
public:
  /// Beyond `limit`, those with the least time share one last entry.
  FunctionList(const Subjects& subjects, size_t limit, Notes& notes);

  uint32_t index_of(size_t subject, trace::FunctionId function) const {
    return indexes_[subject][subjects_[subject].profile.canonical_id(function)];
  }

  /// Whether a function of the first trace has an entry of its own.
  bool has_entry(trace::FunctionId function) const { return index_of(0, function) < entries_.size(); }

  void write(Output& out) const;

private:
  using Entry = std::array<const analysis::Row*, 2>; ///< By subject. One may be null.

  void write_entry(Output& out, const Entry& entry) const;

  const Subjects& subjects_;
  std::vector<Entry> entries_;
  std::array<std::vector<uint32_t>, 2> indexes_;
  std::array<analysis::Row, 2> rest_;
  bool has_rest_ = false;
};

} // namespace tracer::views::web
