// Structured logs.
#pragma once

namespace snodo {

// From now on each log entry is one line of JSON on standard error, with `time`, `level`, `source`
// and `message`. Call once.
void LogAsJson();

}  // namespace snodo
