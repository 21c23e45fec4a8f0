// What each panel shows.
#pragma once

#include "cli/dashboard/panes/page.h"
#include "cli/dashboard/sources.h"

namespace snodo::dashboard {

void ShowCockpit(Sources& sources, Page& page);
void ShowDecisions(Sources& sources, Page& page);
void ShowSessions(Sources& sources, Page& page);
void ShowLanes(Sources& sources, Page& page);
void ShowWorkers(Sources& sources, Page& page);
void ShowProtocol(Sources& sources, Page& page);
void ShowSettings(Sources& sources, Page& page);

}  // namespace snodo::dashboard
