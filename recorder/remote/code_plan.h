// What the desk works out ahead, so that a board can make sense of any edge by itself.
//
// Functions have the desk's numbers here. One gets its id in the trace from the board, at its first call.
#pragma once

#include "recorder/modules/plan.h"
#include "utils/packing.h"

namespace tracer::recorder::remote {

/// A function's number on the desk.
using PlannedId = uint32_t;

struct PlannedFunction {
  FunctionTable::Entry entry; ///< It has a symbol only if the board's own files show that.
  select::Actions actions;
  std::vector<trace::LeftOut> left_out; ///< To be told if it is ever called.
};

struct PlannedSite {
  uint64_t address = 0;
  PlannedId function = 0;
  CodeId code = 0;
  uint32_t edge = 0;           ///< Which of the `PlanNews::edges` has all else.
  bool may_be_inlined = false; ///< If -finstrument-functions passes a function other than its own.
};

/// An address that -finstrument-functions may pass.
struct FunctionStart {
  uint64_t address = 0;
  PlannedId function = 0;
  bool is_plt_entry = false;
};

struct NamedAddress {
  uint64_t address = 0;
  uint64_t size = 0;
  std::string name;
};

/// The lists are sorted by link-time address, and empty unless the recording needs them.
struct ModuleMap {
  uint32_t number = 0;
  binary::AddressRange thread_local_destroyer;
  std::vector<binary::AddressRange> functions;
  std::vector<binary::AddressRange> unwind_ranges; ///< For the code that is in none of those.
  std::optional<trace::ModuleId> id;               ///< Only with `starts`, or for call sites.
  std::vector<FunctionStart> starts;
  std::vector<NamedAddress> names;
};

struct LoadedMap {
  uint32_t module = 0; ///< Its `ModuleMap::number`.
  uint64_t bias = 0;
  binary::AddressRange addresses;
  binary::AddressRange area;
  std::string device;
  uint64_t inode = 0;

  bool operator==(const LoadedMap&) const = default;
};

struct PlannedProgram {
  values::CallValues values;
  values::CaptureProgram steps;
};

struct EncodedRecord {
  uint64_t type = 0;
  std::string fields;
};

/// What is new for the whole recording. Items are numbered in the order in which they come.
struct PlanNews {
  std::vector<std::string> functions; ///< Packed `PlannedFunction`s, since most are never called.
  std::vector<Edge> edges;
  std::vector<PlannedProgram> programs;
  std::vector<ModuleMap> modules; ///< One may come again, with more.
  std::vector<trace::LeftOut> left_out;
  std::vector<EncodedRecord> records; ///< Others for the trace, such as the modules'.
};

/// The messages of one process that the desk hasn't had.
struct Backlog {
  uint32_t process = 0; ///< Counts from 1.
  uint32_t parent = 0;
  uint32_t pid = 0;
  std::vector<abi::Message> messages;
};

/// A process has made a request: see abi/channel.h.
struct Question {
  std::vector<uint32_t> ended_processes;
  std::vector<PlannedId> to_cull;
  std::vector<Backlog> backlogs; ///< Its ancestors' first. Its own ends with the request.
};

struct Reply {
  PlanNews news;
  uint32_t process = 0;
  std::string orders;
  bool expects_report = false;
  bool has_more_orders = false;
  // What those orders change.
  std::vector<binary::AddressRange> forgotten;
  std::vector<std::vector<PlannedSite>> sites; ///< Each list is sorted, and of one module.
  std::vector<LoadedMap> modules;              ///< All of them, sorted.
  std::vector<uint32_t> culled_edges;
};

/// The threads of a process that we have attached to.
struct StackQuestion {
  uint32_t process = 0;
  std::vector<StackCopy> stacks;
};

struct StackReply {
  PlanNews news;
  std::map<uint32_t, std::vector<OpenCall>> open_calls; ///< By tid. Their functions are `PlannedId`s.
};

} // namespace tracer::recorder::remote

template <>
inline constexpr tracer::Packing tracer::packing_of<tracer::abi::Message> = Packing::whole;
template <>
inline constexpr size_t tracer::packing::member_count<tracer::values::CaptureProgram> = 3;
