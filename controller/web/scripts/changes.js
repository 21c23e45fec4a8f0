// A task's latest change.
import { call } from './api.js';
import { diffView } from './diff.js';
import { fill, h } from './dom.js';
import { count, text } from './format.js';
import { changeOf } from './tasks.js';
import { empty, failure, notice } from './widgets.js';

const LINES_FETCHED_FIRST = 20_000;

/** @param {import('./live.js').Visit} visit */
export function changesPanel(visit) {
  const element = h('div', 'stack');
  /** @type {string | undefined} */
  let shown;
  let omitted = 0;
  let limit = 0;

  /**
   * @param {string} taskId
   * @param {number} maxLines 0 for as many as the controller gives.
   */
  async function load(taskId, maxLines) {
    try {
      const { commit, diff, omittedLines } = await call(
        'GetTaskDiff',
        { taskId, maxLines },
        visit.signal,
      );
      fill(
        element,
        Number(omittedLines) > 0 &&
          notice(
            'warn',
            `${count(omittedLines, 'more line')} of this change ${maxLines ? 'are not shown yet. ' : 'do not fit in a page.'}`,
            maxLines > 0 &&
              h('button', { class: 'link', onclick: () => load(taskId, 0) }, 'Show them'),
          ),
        diffView(text(diff)),
      );
      shown = commit;
      omitted = Number(omittedLines);
      limit = maxLines;
    } catch (error) {
      fill(element, failure(error));
      shown = undefined;
    }
  }

  return {
    element,
    /** @param {Task} task Whether this shows the task's present commit, or that it has none. */
    shows: (task) => shown === (changeOf(task)?.commit ?? ''),
    omittedLines: () => omitted,
    /** @param {Task} task */
    async update(task) {
      // Whoever decides is shown all that there is.
      const wanted = task.pendingDecisions.length > 0 ? 0 : LINES_FETCHED_FIRST;
      if (this.shows(task) && !(omitted > 0 && limit > wanted)) return;
      if (changeOf(task)) return load(task.id, wanted);
      omitted = 0;
      fill(
        element,
        empty('audit', 'No change', 'The diff appears here once a coder has made one.'),
      );
      shown = '';
    },
  };
}
