#include "trace/source.h"

#include "trace/thread_reader.h"
#include "trace/uftrace/convert.h"
#include "utils/error.h"
#include "utils/file.h"

#include <cerrno>
#include <sys/stat.h>

namespace tracer::trace {
namespace {

class FileSource : public StoredSource {
public:
  FileSource(std::unique_ptr<Input> input, const std::string& name) : file_(std::move(input), name) {}

  /// For a trace that was converted from another format, and should pass for the original.
  FileSource(uftrace::Conversion converted, const std::string& name)
      : FileSource(std::move(converted.trace), name) {
    file_.index.catalog.format = converted.format;
    file_.index.catalog.size = converted.size;
    file_.index.catalog.saved_filters = converted.saved_filters;
    conversion_problems_ = std::move(converted.problems);
  }

  OpenFile& file() override { return file_; }
  const Catalog& catalog() const override { return file_.index.catalog; }

  FunctionId add_pseudo_function(PseudoKind kind) override {
    return trace::add_pseudo_function(file_.index.catalog, kind);
  }

  std::unique_ptr<EventReader> read_thread(ThreadId thread, const ReadHints& hints) override {
    return std::make_unique<ThreadReader>(file_, thread, hints);
  }

  std::vector<std::string> problems() const override {
    std::vector<std::string> problems = file_.index.damage.sentences();
    problems.insert(problems.end(), conversion_problems_.begin(), conversion_problems_.end());
    if (file_.index.cut_bytes > 0)
      problems.push_back(fmt::format("the file is truncated: its last {} bytes are part of a block, and "
                                     "whatever was recorded from there on is missing, so counts are partial",
                                     file_.index.cut_bytes));
    else if (!catalog().end)
      problems.emplace_back(
          "the trace has no end: it is truncated, still being recorded, or its recorder was "
          "killed, so later calls are missing and counts are partial");
    return problems;
  }

private:
  OpenFile file_;
  std::vector<std::string> conversion_problems_;
};

} // namespace

std::unique_ptr<Source> open_source(const std::string& path) {
  struct stat status = {};
  if (path != "-" && stat(path.c_str(), &status) != 0 && errno == ENOENT)
    fail("there is no trace at {}; make one with `tracer record PROGRAM`, or name another with -d{}", path,
         is_regular_file("uftrace.data/info") ? ", as in `-d uftrace.data`" : "");
  if (S_ISDIR(status.st_mode)) return std::make_unique<FileSource>(uftrace::convert(path), path);
  return std::make_unique<FileSource>(file_input(path), path);
}

std::unique_ptr<Source> open_source_in_memory(std::string bytes, const std::string& name) {
  return std::make_unique<FileSource>(memory_input(std::move(bytes)), name);
}

} // namespace tracer::trace
