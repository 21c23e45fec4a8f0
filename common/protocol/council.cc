#include "common/protocol/council.h"

namespace snodo {
namespace {

v1::Validator Review(const std::string& stance, const std::string& reviewer,
                     std::initializer_list<const char*> criteria) {
  v1::Validator validator;
  validator.set_id(absl::StrCat(kCouncilPrefix, stance, ":", reviewer));
  validator.set_type(stance + "_review");
  validator.set_phase(v1::PHASE_POST_EXECUTE);
  // With a cap declared, a blocker goes back to the coder.
  validator.set_severity_cap(v1::SEVERITY_BLOCKER);
  for (const char* criterion : criteria) validator.add_criteria(criterion);
  return validator;
}

}  // namespace

std::vector<CouncilReview> ReviewsOf(const v1::CouncilLink& link) {
  std::vector<CouncilReview> reviews;
  for (const std::string& name : link.reviewers()) {
    reviews.push_back(
        {name,
         Review("peer", name,
                {"The change does all that the council decided, and nothing that it did not",
                 "The change is correct, fits the code around it, and is tested as that is"})});
    reviews.push_back(
        {name,
         Review("adversary", name,
                {"You have tried to break the change, with hostile and extreme inputs, odd orders "
                 "of events and failures of what it relies on, and found no way",
                 "The change opens no way to lose data, leak it, or get round a check"})});
  }
  return reviews;
}

void AddReviews(const v1::CouncilLink& link, v1::Rules& rules) {
  for (CouncilReview& review : ReviewsOf(link))
    *rules.add_validators() = std::move(review.validator);
  rules.set_policy(v1::POLICY_UNANIMOUS);
}

}  // namespace snodo
