#include "cmds/doctor/findings.h"

#include "utils/terminal.h"
#include "utils/text.h"

#include <algorithm>

namespace tracer::cmds::doctor {

void Findings::begin_section(std::string title) { sections_.push_back({std::move(title), {}}); }

void Findings::add(Verdict verdict, std::string_view topic, std::string text, std::string cure) {
  sections_.back().findings.push_back({verdict, topic, std::move(text), std::move(cure)});
}

bool Findings::has_broken() const {
  return std::ranges::any_of(sections_, [](const Section& section) {
    return std::ranges::count(section.findings, Verdict::broken, &Finding::verdict) > 0;
  });
}

void Findings::print(Output& out, bool color) const {
  constexpr std::string_view words[] = {"ok", "limited", "broken"};
  constexpr std::string_view colors[] = {ansi::green, ansi::yellow, ansi::red};
  const auto paint = [color](std::string_view code) { return color ? code : ""; };
  for (const Section& section : sections_) {
    out.print("{}{}{}{}\n", &section == sections_.data() ? "" : "\n", paint(ansi::bold),
              printable(section.title), paint(ansi::reset));
    for (const Finding& finding : section.findings) {
      const auto verdict = static_cast<size_t>(finding.verdict);
      std::string start = fmt::format("  {}{:9}{}{:17}", paint(colors[verdict]), words[verdict],
                                      paint(ansi::reset), finding.topic);
      const std::string text = finding.text + (finding.cure.empty() ? "" : "\ncure: " + finding.cure);
      for (const std::string_view line : split(text, '\n'))
        out.print("{}{}\n", std::exchange(start, std::string(2 + 9 + 17, ' ')), printable(line));
    }
  }
}

} // namespace tracer::cmds::doctor
