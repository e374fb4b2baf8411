#include "views/web/page.h"

#include "trace/process_end.h"
#include "utils/error.h"
#include "utils/process.h"
#include "utils/text.h"
#include "views/text/info.h"
#include "views/web/assets.h"
#include "views/web/page_data.h"

#include <zlib.h>

#include <algorithm>

namespace tracer::views::web {
namespace {

constexpr size_t largest_page = 9'900'000;

/// How much the page holds. Only unusual data, such as long random names, needs a `divisor` above one.
struct Detail {
  explicit Detail(size_t divisor)
      : functions(20'000 / divisor), paths(100'000 / divisor), timeline{.long_calls = 150'000 / divisor,
                                                                        .notable_calls = 20'000 / divisor,
                                                                        .bursts = 150'000 / divisor,
                                                                        .value_bytes = 4'000'000 / divisor,
                                                                        .counters = 1000 / divisor,
                                                                        .counter_steps = 50'000 / divisor} {}

  size_t functions;
  size_t paths;
  analysis::TimelineLimits timeline;
};

/// zlib is what browsers can unpack by themselves.
std::string deflated(std::string_view text) {
  constexpr int level = 4;
  uLongf size = compressBound(text.size());
  std::string bytes(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(bytes.data()), &size, reinterpret_cast<const Bytef*>(text.data()),
                text.size(), level) != Z_OK)
    throw std::bad_alloc();
  bytes.resize(size);
  return bytes;
}

/// No text from the trace is in the page in any other form, so none can be taken for markup.
std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < group.size(); ++i)
      bits |= uint32_t{static_cast<uint8_t>(group[i])} << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i) text += i <= group.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

template <typename Lines>
void write_lines(Output& out, const Lines& lines) {
  constexpr size_t most_lines = 500;
  out.put('[');
  for (size_t i = 0; i < std::min(lines.size(), most_lines); ++i)
    out.print("{}{}", i > 0 ? "," : "", shown_text(lines[i]));
  out.write(lines.size() > most_lines ? R"(,"..."])" : "]");
}

void write_trace(Output& out, const Subject& subject) {
  const analysis::TraceView& view = subject.view;
  const trace::Catalog& catalog = view.catalog();
  std::string info;
  Output info_out(info);
  print_info(view, info_out);
  info_out.flush();
  out.print(R"({{"program":{},"path":{},"info":)", shown_text(program_name(catalog)),
            shown_text(shell_quoted({catalog.name})));
  write_lines(out, split(info, '\n'));
  const auto& crashes = subject.deaths.crashes();
  out.print(R"(,"crashes":{},"firstCrash":{})", crashes.size(),
            shown_text(crashes.empty() ? "" : describe_process_end(crashes.front())));
  out.put('}');
}

std::string make_data(const Subjects& subjects, const Detail& detail, const Recipe& recipe,
                      const std::vector<std::string>& warnings) {
  std::string json;
  Output out(json);
  Notes notes;
  const FunctionList functions(subjects, detail.functions, notes);
  out.write(R"({"traces":[)");
  for (const Subject& subject : subjects) {
    if (&subject != &subjects.front()) out.put(',');
    write_trace(out, subject);
  }
  out.print(R"(],"command":{},"pageName":{},"functions":)",
            json_string(printable(shell_quoted(recipe.command))),
            json_string(printable(shell_quoted({recipe.page_name}))));
  functions.write(out);
  out.write(R"(,"timeline":)");
  write_timeline(out, subjects.front(), functions, detail.timeline, notes);
  out.write(R"(,"graph":)");
  write_graph(out, subjects, functions, detail.paths, notes);
  out.write(R"(,"notes":)");
  write_lines(out, notes);
  out.write(R"(,"warnings":)");
  write_lines(out, warnings);
  out.put('}');
  out.flush();
  return json;
}

Subjects read_subjects(analysis::TraceView& view, analysis::TraceView* other,
                       std::vector<std::string>& warnings) {
  Subjects subjects;
  subjects.emplace_back(view);
  if (other) subjects.emplace_back(*other);
  for (Subject& subject : subjects)
    for (std::string& warning : subject.view.take_warnings()) warnings.push_back(std::move(warning));
  return subjects;
}

} // namespace

Page make_page_data(analysis::TraceView& view, analysis::TraceView* other) {
  Page page;
  const Subjects subjects = read_subjects(view, other, page.warnings);
  page.text = make_data(subjects, Detail(1), {}, page.warnings);
  return page;
}

std::string make_served_page() {
  constexpr std::string_view policy = "default-src 'none';";
  std::string html = fmt::format("{}\n<script>\n{}</script>\n", markup(), scripts());
  return html.insert(html.find(policy) + policy.size(), " connect-src 'self';");
}

Page make_page(analysis::TraceView& view, analysis::TraceView* other, const Recipe& recipe) {
  constexpr size_t greatest_divisor = 256;
  Page page;
  const Subjects subjects = read_subjects(view, other, page.warnings);
  for (size_t divisor = 1; divisor <= greatest_divisor; divisor *= 2) {
    const std::string data = base64(deflated(make_data(subjects, Detail(divisor), recipe, page.warnings)));
    page.text =
        fmt::format("{}\n<script id=\"data\" type=\"text/plain\">{}</script>\n<script>\n{}</script>\n",
                    markup(), data, scripts());
    if (page.text.size() <= largest_page) return page;
  }
  fail("{} has more text than a page can hold; show less of it with -F or -r", view.catalog().name);
}

} // namespace tracer::views::web
