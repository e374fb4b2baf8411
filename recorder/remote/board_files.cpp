#include "recorder/remote/board_files.h"

#include "utils/disk_cache.h"
#include "utils/progress.h"
#include "utils/text.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>

namespace tracer::recorder::remote {
namespace {

std::string version_of(const FileFacts& file) {
  return digest_of(fmt::format("{} {} {}", file.size, file.modified, file.build_id));
}

/// A file of debug information has the build id too, but no code.
bool is_same_build(const std::string& path, const std::string& build_id) {
  const auto file = binary::ElfFile::try_open(path);
  const binary::Section* code = file ? file->section(".text") : nullptr;
  return code && !code->bytes.empty() && file->build_id() == build_id;
}

} // namespace

std::string BoardFiles::copy_of(const std::string& name, const FileFacts& file) {
  if (!file.is_elf) return "";
  const auto [copy, is_new] = copies_.try_emplace(name + version_of(file));
  if (is_new) copy->second = find_on_desk(name, file);
  if (is_new && copy->second.empty()) copy->second = fetch(name, file);
  return copy->second;
}

std::string BoardFiles::find_on_desk(const std::string& name, const FileFacts& file) const {
  if (file.build_id.empty()) return "";
  for (const std::string& path : {sysroot_ + name, fmt::format("{}/lib/{}", sysroot_, file_name(name)), name})
    if (is_same_build(path, file.build_id)) return path;
  return "";
}

/// The cache holds one version of each of a board's paths.
std::string BoardFiles::fetch(const std::string& name, const FileFacts& file) {
  const std::string cache = DiskCache::usual_folder("boards");
  const std::string folder = fmt::format("{}/{}", cache, digest_of(board_.options().host + ':' + name));
  std::string path = fmt::format("{}/{}", folder, version_of(file));
  if (is_regular_file(path)) return path;

  const std::string temporary = fmt::format("{}.{}", path, getpid());
  Fd target;
  if (std::error_code ignored; !cache.empty()) {
    std::filesystem::remove_all(folder, ignored);
    std::filesystem::create_directories(folder, ignored);
    target = try_open_file(temporary, O_RDWR | O_CREAT | O_TRUNC, 0700);
  }
  if (!target) target.reset(memfd_create("module", MFD_CLOEXEC));
  download(file, target, temporary);
  if (rename(temporary.c_str(), path.c_str()) == 0) return path;
  return fmt::format("/proc/self/fd/{}", unnamed_copies_.emplace_back(std::move(target)).get());
}

void BoardFiles::download(const FileFacts& file, const Fd& target, const std::string& target_name) {
  Progress progress(fmt::format("fetching {}:{}", board_.options().host, file.path), file.size);
  for (uint64_t offset = 0; offset < file.size; offset += file_piece_size) {
    const auto piece = board_.ask<std::string>(FrameKind::read_file, file.path, offset);
    if (piece.size() != std::min<uint64_t>(file.size - offset, file_piece_size))
      fail("{}:{} changed while it was being fetched", board_.options().host, file.path);
    write_all(target.get(), piece, target_name);
    progress.advance(piece.size());
  }
}

} // namespace tracer::recorder::remote
