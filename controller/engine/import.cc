#include "controller/engine/import.h"

#include "common/task/payload.h"
#include "controller/engine/coding.h"
#include "controller/engine/rounds.h"

namespace snodo {

void JudgeImport(Draft& draft) {
  const v1::Import& import = draft.task().imported();
  draft.Emit("change_imported", {{"head_sha", import.source().head()},
                                 {"merge_base_sha", import.source().merge_base()},
                                 {"commit", import.change().commit()},
                                 {"change_size", ChangeSizeJson(import.change())}});
  TakeChange(draft, import.change());
  StartRound(draft, v1::STAGE_CHANGE);
}

}  // namespace snodo
