// What `doctor` has found, in sections.
#pragma once

#include "utils/output.h"

namespace tracer::cmds::doctor {

enum class Verdict : uint8_t {
  ok,
  limited, ///< Recording works, but something will be missing or slow.
  broken,
};

class Findings {
public:
  void begin_section(std::string title);
  void add(Verdict verdict, std::string_view topic, std::string text, std::string cure = "");

  bool has_broken() const;
  void print(Output& out, bool color) const;

private:
  struct Finding {
    Verdict verdict;
    std::string_view topic;
    std::string text;
    std::string cure;
  };
  struct Section {
    std::string title;
    std::vector<Finding> findings;
  };

  std::vector<Section> sections_;
};

} // namespace tracer::cmds::doctor
