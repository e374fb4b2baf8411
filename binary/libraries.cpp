// The order of the search is the one in ld.so(8). The folders of ld.so.conf stand in for ld.so.cache.
#include "binary/libraries.h"

#include "utils/file.h"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace tracer::binary {
namespace {

using Folders = std::vector<std::string>;

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const size_t length = std::min(text.find_first_of(separators), text.size());
    if (length > 0) parts.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return parts;
}

void append(Folders& folders, const Folders& more) {
  folders.insert(folders.end(), more.begin(), more.end());
}

std::string origin_of(const ElfFile& file) {
  std::error_code ignored;
  return std::filesystem::canonical(file.path(), ignored).parent_path();
}

Folders expand_path_list(std::string_view list, const ElfFile& owner) {
  Folders folders = split(list, ":");
  for (std::string& folder : folders)
    for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"})
      if (const size_t at = folder.find(token); at != std::string::npos)
        folder.replace(at, token.size(), origin_of(owner));
  return folders;
}

std::vector<std::string> matching_files(const std::string& pattern) {
  glob_t matches{};
  std::vector<std::string> paths;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only GLOB_TILDE makes it unsafe
  if (glob(pattern.c_str(), 0, nullptr, &matches) == 0)
    paths.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  return paths;
}

Folders configured_folders(const std::string& sysroot) {
  Folders folders;
  std::vector<std::string> files{sysroot + "/etc/ld.so.conf"};
  for (size_t i = 0; i < files.size(); i++) {
    for (const std::string& line : split(try_read_file(files[i]).value_or(""), "\n")) {
      const auto words = split(line.substr(0, line.find('#')), " \t");
      if (words.size() == 1) folders.push_back(words[0]);
      if (words.size() != 2 || words[0] != "include") continue;
      for (const std::string& path :
           matching_files(sysroot + (words[1].starts_with('/') ? "" : "/etc/") + words[1]))
        if (std::ranges::find(files, path) == files.end()) files.push_back(path);
    }
  }
  return folders;
}

Folders system_folders(const ElfFile& program, const std::string& sysroot) {
  const std::string triple(describe(program.machine()).triple);
  Folders folders = configured_folders(sysroot);
  append(folders, {"/lib/" + triple, "/usr/lib/" + triple, "/lib64", "/usr/lib64", "/lib", "/usr/lib",
                   "/usr/local/lib"});
  return folders;
}

class LibraryFinder {
public:
  LibraryFinder(const ElfFile& program, const LibrarySearch& search)
      : program_(program), sysroot_(search.sysroot),
        library_path_(expand_path_list(search.library_path, program)),
        system_(system_folders(program, search.sysroot)) {}

  NeededLibraries run() {
    add_needs_of(program_, {});
    for (size_t i = 0; i < result_.found.size(); i++) add_needs_of(result_.found[i], inherited_rpaths_[i]);
    return std::move(result_);
  }

private:
  /// Both arguments may move as libraries are added, so all that is needed of them is taken first.
  void add_needs_of(const ElfFile& file, const Folders& inherited) {
    const DynamicInfo& dynamic = file.dynamic();
    const bool has_runpath = !dynamic.runpath.empty();
    Folders rpath = has_runpath ? Folders() : expand_path_list(dynamic.rpath, file);
    append(rpath, inherited);
    Folders folders = has_runpath ? Folders() : rpath;
    append(folders, library_path_);
    append(folders, expand_path_list(dynamic.runpath, file));
    append(folders, system_);

    for (const std::string_view name : dynamic.needed) {
      if (!seen_.emplace(name).second) continue;
      if (auto library = find(std::string(name), folders)) {
        result_.found.push_back(std::move(*library));
        inherited_rpaths_.push_back(rpath);
      } else {
        result_.missing.emplace_back(name);
      }
    }
  }

  std::optional<ElfFile> find(const std::string& name, const Folders& folders) const {
    if (name.find('/') != std::string::npos) return open(name);
    for (const std::string& folder : folders)
      if (auto library = open(std::filesystem::path(folder) / name)) return library;
    return std::nullopt;
  }

  std::optional<ElfFile> open(const std::string& path) const {
    for (const std::string& candidate : {path.starts_with('/') ? sysroot_ + path : path, path})
      if (auto file = ElfFile::try_open(candidate); file && file->machine() == program_.machine())
        return file;
    return std::nullopt;
  }

  const ElfFile& program_;
  std::string sysroot_;
  Folders library_path_;
  Folders system_;
  std::set<std::string> seen_;
  NeededLibraries result_;
  std::vector<Folders> inherited_rpaths_; ///< For each library found, the DT_RPATHs of those that loaded it.
};

} // namespace

NeededLibraries find_needed_libraries(const ElfFile& program, const LibrarySearch& search) {
  return LibraryFinder(program, search).run();
}

} // namespace tracer::binary
