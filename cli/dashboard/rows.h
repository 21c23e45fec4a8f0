// Rows and cells that several panels show.
#pragma once

#include "cli/dashboard/panes/pane.h"
#include "cli/dashboard/sources.h"

namespace snodo::dashboard {

inline constexpr std::string_view kNoTasks =
    "No tasks yet. Start one with: snodo run \"what to do\"";

Tone ToneOf(v1::Severity severity);
// How long ago, in its largest unit: `now`, `5m`, `3h`, `12d`.
Span Age(const google::protobuf::Timestamp& time);
Span TitleOf(const v1::Task& task);

List SessionList(const Answer<v1::ListSessionsResponse>& sessions);
Row TaskRow(const v1::Task& task);

}  // namespace snodo::dashboard
