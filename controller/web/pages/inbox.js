// The tasks that wait for a person.
import { call } from '../scripts/api.js';
import { h } from '../scripts/dom.js';
import { adviceRow, questionRow } from '../scripts/findings.js';
import { live } from '../scripts/live.js';
import { changeOf, changeSize, targetOf, taskAddress, titleOf } from '../scripts/tasks.js';
import { ago, byline, empty, heading, pager, rowLink } from '../scripts/widgets.js';

/** @param {Task} task */
function decisionCard(task) {
  const change = task.stage === 'STAGE_PROPOSAL' ? undefined : changeOf(task);
  return h(
    'article',
    'card row decision',
    h(
      'h2',
      {},
      rowLink(taskAddress(task.id), titleOf(task)),
      change ? changeSize(change) : h('span', 'chip', 'before coding'),
    ),
    byline(
      task.submitter,
      ago(task.updateTime),
      `into ${targetOf(task.checkout)}`,
      h('code', {}, task.id),
    ),
    task.pendingDecisions.map(questionRow),
    adviceRow(task),
  );
}

/** @type {import('./index.js').Render} */
export async function inboxPage(visit) {
  const request = {
    projectId: visit.project().id,
    withPendingDecisions: true,
    pageToken: visit.query.get('from') ?? '',
  };
  return [
    heading('Inbox', 'Tasks that wait for a person'),
    await live(
      visit,
      () => call('ListTasks', request, visit.signal),
      ({ tasks, nextPageToken }) => [
        tasks.length > 0
          ? tasks.map(decisionCard)
          : empty(
              'pass',
              'Nothing to decide',
              'A task comes here when a judge has a doubt, or when it needs an approval.',
            ),
        pager('inbox', visit.query, nextPageToken),
      ],
    ),
  ];
}
