// Where a board's trace goes.
//
//    usually         writer --> link
//    --ring          writer --> kept file --(after each snapshot, as fast as it will go)--> link
//    --background    writer --> kept file
#pragma once

#include "recorder/relay/kept_file.h"
#include "recorder/remote/link.h"

namespace tracer::recorder::remote {

class Outlet {
public:
  Outlet(Link& link, const Launch& launch);

  /// Null unless the trace `is_kept`.
  KeptFile* kept() { return kept_ ? &*kept_ : nullptr; }

  /// The writer's sink.
  void write(std::string_view block);
  /// Lets all that has been written cross, though there has been no snapshot.
  void release() { is_due_ = true; }
  /// Gives the link what it has room for.
  void pump();
  /// Gives it everything, so that the next frame comes after that.
  void send_all();

  bool has_sent_all() const { return !is_due_ && (sent_ == released_ || !has_reader()); }
  /// Whether more calls would only pile up.
  bool is_congested() const { return !kept_ && link_.backlog() > largest_backlog; }
  /// How much the kept file has grown since the last snapshot.
  uint64_t bytes_held() const { return kept_ ? kept_->size() - released_ : 0; }

private:
  static constexpr size_t largest_backlog = 256 << 10;

  bool has_reader() const { return !is_background_ && !link_.is_closed(); }
  void send_while_below(size_t backlog);

  Link& link_;
  bool is_background_;
  std::optional<KeptFile> kept_;
  bool is_due_ = false;
  uint64_t released_ = 0;
  uint64_t sent_ = 0;
};

} // namespace tracer::recorder::remote
