// Turns pages and lines into FTXUI's elements. Under NO_COLOR, only weight and reversal are used.
#pragma once

#include <ftxui/dom/elements.hpp>

#include "cli/dashboard/panes/page.h"

namespace snodo::dashboard {

// `right` is shown whole at the right edge, and `left` in the room that remains.
ftxui::Element DrawBar(const Line& left, const Line& right, int width);

ftxui::Element DrawPage(const Page& page, int width, int height);

}  // namespace snodo::dashboard
