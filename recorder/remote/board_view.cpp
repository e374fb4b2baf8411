#include "recorder/remote/board_view.h"

#include "utils/terminal.h"

namespace tracer::recorder::remote {

std::vector<Mapping> BoardView::read_mappings(uint32_t pid) {
  std::vector<Mapping> mappings;
  for (auto& [mapping, file, is_session] : board_.ask<std::vector<MappedCode>>(FrameKind::mappings, pid)) {
    // Readers look for source lines where the trace says that a module was.
    if (std::string original = board_.original_of(mapping.path); !original.empty())
      mapping.path = std::move(original);
    if (mapping.is_executable) files_[{mapping.device, mapping.inode}] = std::move(file);
    if (is_session) mapping.inode = static_cast<uint32_t>(memory().id());
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

std::string BoardView::path_to_open(uint32_t /*pid*/, const Mapping& mapping) {
  const FileFacts& file = files_[{mapping.device, mapping.inode}];
  if (std::string path = board_.original_of(file.path); !path.empty()) return path;
  try {
    return deployment_.files.copy_of(mapping.path, file);
  } catch (const LinkLost&) {
    throw;
  } catch (const Error& error) {
    warn("{} will have no names or exits: {}", mapping.path, error.what());
    return "";
  }
}

} // namespace tracer::recorder::remote
