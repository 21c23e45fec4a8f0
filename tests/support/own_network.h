// Moves a test into a network that has only loopback, for outside programs with fixed ports.
//
//   if (!EnterOwnNetwork()) return;
#pragma once

namespace snodo::test {

// Runs the current test again in new namespaces, and returns false with its result recorded. In
// that second run it returns true. Every process that the test starts ends with it.
bool EnterOwnNetwork();

}  // namespace snodo::test
