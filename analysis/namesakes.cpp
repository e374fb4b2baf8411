#include "analysis/namesakes.h"

#include <unordered_map>

namespace tracer::analysis {

std::vector<trace::FunctionId> first_namesakes(const TraceView& view) {
  const Functions& functions = view.functions();
  std::unordered_map<std::string, trace::FunctionId> firsts;
  std::vector<trace::FunctionId> namesakes;
  namesakes.reserve(functions.size());
  for (trace::FunctionId id = 0; id < functions.size(); ++id) {
    std::string key = functions.name(id) + '\0' + view.shown_source_line(id);
    namesakes.push_back(firsts.try_emplace(std::move(key), id).first->second);
  }
  return namesakes;
}

} // namespace tracer::analysis
