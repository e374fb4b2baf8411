#pragma once

#include "utils/file.h"

namespace tracer {

/// Keeps what is slow to work out, in a private folder that may be deleted at any time. Whatever goes wrong
/// only means that something isn't found.
///
/// It uses no folder or file that another user could have written, and creates nothing in another user's
/// folder. So under `sudo -E`, root has no cache.
class DiskCache {
public:
  /// The entries that were used longest ago go when the folder has more than `capacity` bytes. With an empty
  /// `folder`, nothing is kept.
  DiskCache(std::string folder, uint64_t capacity) : path_(std::move(folder)), capacity_(capacity) {}

  /// `name` below $TRACER_CACHE, or else below tracer/ in the user's cache.
  static std::string usual_folder(std::string_view name);

  /// A key may be of any size.
  std::optional<std::string> find(std::string_view key) const;
  void keep(std::string_view key, std::string_view contents) const;

private:
  Fd open_folder() const;
  void make_room(int folder, uint64_t size) const;

  std::string path_;
  uint64_t capacity_;
};

/// 16 bytes that stand for these.
std::string digest(Bytes bytes);

} // namespace tracer
