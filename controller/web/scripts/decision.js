// The form by which a person approves or rejects.
import { call } from './api.js';
import { fill, h } from './dom.js';
import { count, short, text } from './format.js';
import { region } from './live.js';
import { changeOf } from './tasks.js';
import { address, card, failure, notice, prose } from './widgets.js';

/**
 * What the form depends on.
 * @typedef {object} Situation
 * @property {string} taskId
 * @property {Int64} etag
 * @property {string} commit
 * @property {boolean} stale The questions are not those that the reader began with.
 * @property {boolean} unread The page does not show that commit.
 * @property {number} omittedLines Of its diff, which do not fit in a page.
 * @property {boolean} mayDecide
 * @property {string} unattendedIn The project's folder, if no CLI attends it on a laptop.
 * @property {boolean} needsPull It lands in a checkout, which a team server cannot reach.
 */

/** @param {import('./live.js').Visit} visit */
export function decisionForm(visit) {
  const reason = h('textarea', {
    id: 'reason',
    rows: 3,
    maxlength: 8000,
    placeholder: 'For the signed record',
  });
  const problem = h('div', 'region');
  const controls = h('fieldset', 'stack tight');
  /** @type {Int64 | undefined} The questions that the reader is taken to have read. */
  let read;
  let decided = false;

  /**
   * @param {Situation} situation
   * @param {boolean} approves
   */
  async function decide({ taskId, etag }, approves) {
    const justification = reason.value.trim();
    if (!approves && !justification) {
      fill(problem, notice('fail', 'Say why you reject it.'));
      return reason.focus();
    }
    const ruling = { requestId: crypto.randomUUID(), taskId, decisionEtag: etag, justification };
    fill(problem);
    controls.disabled = true;
    try {
      if (approves && !visit.team) await call('RelayApproval', ruling);
      else
        await call('DecideTask', {
          ...ruling,
          ruling: approves ? 'RULING_PROCEED' : 'RULING_REJECT',
        });
      reason.value = '';
      decided = true;
    } catch (error) {
      fill(problem, failure(error));
    }
    controls.disabled = false;
    visit.refresh();
  }

  /** @param {Situation} now */
  function draw(now) {
    if (!now.mayDecide) return notice('info', 'You may view this project. A member of it decides.');
    const acknowledge = () => {
      [read, decided] = [now.etag, false];
      visit.refresh();
    };
    fill(
      controls,
      now.stale &&
        notice(
          'warn',
          decided
            ? 'Your decision is recorded, and more is asked. Read it again. '
            : 'This has changed since you opened it. Read it again. ',
          h('button', { class: 'link', onclick: acknowledge }, 'I have'),
        ),
      now.unattendedIn &&
        notice(
          'warn',
          'An approval needs your keys and your checkout. Leave this running:',
          h('code', 'block', 'snodo dashboard --web'),
          h('div', 'muted small', `in ${now.unattendedIn}`),
        ),
      h('label', { for: 'reason' }, 'Reason'),
      reason,
      problem,
      h(
        'div',
        'buttons',
        h(
          'button',
          {
            id: 'approve',
            class: 'button primary',
            onclick: () => decide(now, true),
            disabled: now.stale || now.unread || Boolean(now.unattendedIn),
          },
          'Approve',
        ),
        h(
          'button',
          {
            id: 'reject',
            class: 'button danger',
            onclick: () => decide(now, false),
            disabled: now.stale,
          },
          'Reject',
        ),
      ),
      h(
        'p',
        'muted small',
        now.unread
          ? 'The diff is not shown, so it cannot be approved.'
          : now.commit
            ? ['An approval is for commit ', h('code', {}, short(now.commit)), ' alone.']
            : 'An approval lets the task go on.',
        now.omittedLines > 0 &&
          h(
            'strong',
            {},
            ` The last ${count(now.omittedLines, 'line')} of its diff are not shown.`,
          ),
        now.needsPull && prose(' It then lands when its submitter runs `snodo task pull`.'),
      ),
    );
    return controls;
  }

  const form = region((/** @type {Situation | number | null} */ now) => {
    if (now === null) return null;
    if (typeof now !== 'number') return card('Your decision', h('div', 'padded', draw(now)));
    return h(
      'a',
      { class: 'button', href: address('inbox') },
      `Back to the inbox${now ? ` (${now} waiting)` : ''}`,
    );
  });

  return {
    element: form.element,
    /**
     * @param {Task} task
     * @param {ReturnType<typeof import('./changes.js').changesPanel>} changes
     */
    update(task, changes) {
      const { attended, mayDecide, pendingCount } = visit.project();
      if (task.pendingDecisions.length === 0) return form.show(decided ? pendingCount : null);
      read ??= task.decisionEtag;
      const { path, subdirectory } = task.checkout;
      const focused = document.activeElement === reason;
      form.show({
        taskId: task.id,
        etag: task.decisionEtag,
        commit: task.stage === 'STAGE_PROPOSAL' ? '' : (changeOf(task)?.commit ?? ''),
        stale: read !== task.decisionEtag,
        unread: task.stage !== 'STAGE_PROPOSAL' && !changes.shows(task),
        omittedLines: changes.omittedLines(),
        mayDecide,
        unattendedIn:
          visit.team || attended ? '' : [path, subdirectory].filter(Boolean).map(text).join('/'),
        needsPull:
          visit.team &&
          (task.handoffRules ?? task.rules).execution.delivery === 'DELIVERY_LOCAL_MERGE',
      });
      if (focused) reason.focus();
    },
  };
}
