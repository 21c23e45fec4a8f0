// A panel of validators of known accuracy, whose votes go through the real policy code.
#pragma once

#include <map>
#include <random>
#include <utility>

#include "snodo/v1/protocol.pb.h"

namespace snodo {

struct Panel {
  int validators = 3;
  // The chance that an honest one passes good work, and that it blocks bad work.
  double accuracy = 0.8;
  // The chance that the honest ones all cast one vote.
  double correlation = 0;
  // Of `validators`, those that pass all bad work and block all good work.
  int dishonest = 0;
};

// How many tasks had each number of passes and of warnings. The other votes were blockers.
using Splits = std::map<std::pair<int, int>, int>;

Splits CastVotes(const Panel& panel, bool good_work, int trials, std::mt19937_64& random);

// Fractions of the tasks.
struct Fates {
  double halted = 0;
  double escalated = 0;
  double proceeded = 0;
};

Fates Decide(const Splits& splits, int validators, v1::Policy policy, const v1::Fraction& quorum);

// The exact chance that no validator blocks bad work.
double ChanceOfMiss(const Panel& panel);

}  // namespace snodo
