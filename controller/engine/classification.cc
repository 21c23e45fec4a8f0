#include "controller/engine/classification.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include "common/base/text.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr size_t kSpecBytesShown = 2000;
constexpr int kSamplesKept = 3;

bool IsOpen(const v1::Wave& wave, const v1::RunSettings& settings, absl::Time now) {
  return now - FromProto(wave.create_time()) < absl::Hours(24) * settings.wave_max_age_days() &&
         now - FromProto(wave.update_time()) < absl::Hours(24) * settings.wave_max_idle_days();
}

std::optional<v1::Wave> ChooseWave(Draft& draft, const v1::Classification& answer) {
  const Context& context = draft.context();
  for (const v1::Wave& wave : context.waves) {
    if (wave.id() == answer.wave_id() && IsOpen(wave, draft.task().settings(), context.now))
      return wave;
  }
  if (answer.wave_id() != "new") return std::nullopt;
  uint32_t latest = 0;
  if (!context.waves.empty() && !absl::SimpleHexAtoi(context.waves.front().id().substr(2), &latest))
    return std::nullopt;
  v1::Wave wave;
  wave.set_id(absl::StrFormat("w_%04x", latest + 1));
  wave.set_feature_description(FirstLine(Scrub(draft.task(), answer.feature_description()), 200));
  *wave.mutable_create_time() = ToProto(context.now);
  draft.Emit("wave_created",
             {{"wave_id", wave.id()}, {"feature_description", wave.feature_description()}});
  return wave;
}

}  // namespace

void StartClassifier(Draft& draft) {
  const v1::RunSettings& settings = draft.task().settings();
  if (!settings.has_classifier_model()) return;
  v1::Step& step = draft.StartStep(v1::STEP_KIND_CLASSIFY);
  v1::ClassifyWork& work = *step.mutable_classify();
  GiveModel(settings.classifier_model(), step, *work.mutable_model());
  work.set_spec(Head(draft.task().spec(), kSpecBytesShown));
  for (const v1::Wave& wave : draft.context().waves) {
    if (IsOpen(wave, settings, draft.context().now)) *work.add_open_waves() = wave;
  }
}

void OnClassifierFinished(Draft& draft, const v1::StepResult& result) {
  const v1::Classification& answer = result.classification();
  v1::Classification& kept = *draft.task().mutable_classification();
  kept.set_flow_type(answer.flow_type().empty() ? "feature"
                                                : FirstLine(ToUtf8(answer.flow_type()), 20));
  kept.set_task_summary(FirstLine(Scrub(draft.task(), answer.task_summary()), 200));
  if (std::optional<v1::Wave>& wave = draft.next().wave = ChooseWave(draft, answer)) {
    kept.set_wave_id(wave->id());
    kept.set_feature_description(wave->feature_description());
    if (wave->sample_summaries_size() < kSamplesKept)
      wave->add_sample_summaries(kept.task_summary());
    *wave->mutable_update_time() = ToProto(draft.context().now);
  }
  draft.Emit("task_classified", {{"flow_type", kept.flow_type()},
                                 {"wave_id", TextOrNull(kept.wave_id())},
                                 {"task_summary", TextOrNull(kept.task_summary())}});
}

}  // namespace snodo
