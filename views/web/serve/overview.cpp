#include "views/web/serve/overview.h"

#include "utils/terminal.h"
#include "views/web/page.h"

#include <unistd.h>

#include <thread>

namespace tracer::views::web {

Overview OverviewMaker::latest(uint64_t version) {
  const std::lock_guard lock(mutex_);
  // It may be in the middle of a long pass when the process ends, so nothing waits for it.
  if (wanted_version_ == 0) std::thread([self = shared_from_this()] { self->work(); }).detach();
  wanted_version_ = version;
  is_wanted_.notify_one();
  return latest_;
}

void OverviewMaker::work() {
  constexpr int niceness = 10;
  // On Linux that is only this thread and those that it starts. So zooming and the traced program come first.
  [[maybe_unused]] const int priority = nice(niceness);
  for (uint64_t version = 0;;) {
    std::unique_lock lock(mutex_);
    is_wanted_.wait(lock, [&] { return wanted_version_ != version; });
    version = wanted_version_;
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    try {
      make(version);
    } catch (const std::exception& error) {
      lock.lock();
      latest_.failure = error.what();
      lock.unlock();
    }
    // A trace that keeps growing would otherwise keep the processors busy.
    std::this_thread::sleep_for(std::chrono::steady_clock::now() - start);
  }
}

void OverviewMaker::make(uint64_t version) {
  const auto view = options_.open(options_.path).view;
  const auto other = options_.other_path.empty() ? nullptr : options_.open(options_.other_path).view;
  Page page = make_page_data(*view, other.get());
  if (!std::exchange(has_warned_, true))
    for (const std::string& warning : page.warnings) warn("{}", warning);

  std::unique_lock lock(mutex_);
  latest_.version = version;
  latest_.data = std::make_shared<std::string>(std::move(page.text));
  latest_.failure.clear();
  lock.unlock();
  auto sources = std::make_shared<SourceIndex>(*view);
  lock.lock();
  latest_.sources = std::move(sources);
  latest_.sources_version = version;
}

} // namespace tracer::views::web
