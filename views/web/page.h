// `tracer view`: a trace as one HTML file. page/data.js describes the data in it.
#pragma once

#include "analysis/trace_view.h"

namespace tracer::views::web {

struct Page {
  std::string text;
  std::vector<std::string> warnings; ///< Taken from the views. The page shows them too.
};

/// How to make another page of the same trace, for the page to offer.
struct Recipe {
  std::vector<std::string> command = {"tracer", "view"}; ///< Without -r and -o.
  std::string page_name;                                 ///< How the name of its file should start.
};

/// `other` is the trace to compare with, or null. The page is under 10 MB, whatever the traces.
Page make_page(analysis::TraceView& view, analysis::TraceView* other, const Recipe& recipe);

/// The same in two parts, for a server: the JSON, and a page that asks for it.
Page make_page_data(analysis::TraceView& view, analysis::TraceView* other);
std::string make_served_page();

} // namespace tracer::views::web
