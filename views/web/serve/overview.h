// What takes a pass over the whole trace, and so is made in the background.
#pragma once

#include "views/web/serve/server.h"
#include "views/web/serve/source_index.h"

#include <condition_variable>
#include <mutex>

namespace tracer::views::web {

struct Overview {
  uint64_t version = 0;                       ///< Of the trace that it was made from. Zero before the first.
  std::shared_ptr<const std::string> data;    ///< The JSON of the offline page.
  std::shared_ptr<const SourceIndex> sources; ///< It comes later than the data, and is older meanwhile.
  uint64_t sources_version = 0;
  std::string failure; ///< Of the last attempt.
};

class OverviewMaker : public std::enable_shared_from_this<OverviewMaker> {
public:
  explicit OverviewMaker(ServeOptions options) : options_(std::move(options)) {}

  /// Asks for an overview of this version of the trace or a later one, and returns the latest that there is.
  Overview latest(uint64_t version);

private:
  [[noreturn]] void work();
  void make(uint64_t version);

  ServeOptions options_;
  bool has_warned_ = false;
  std::mutex mutex_; ///< For the rest.
  std::condition_variable is_wanted_;
  uint64_t wanted_version_ = 0;
  Overview latest_;
};

} // namespace tracer::views::web
