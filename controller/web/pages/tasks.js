// A project's tasks, the latest first.
import { call } from '../scripts/api.js';
import { h } from '../scripts/dom.js';
import { cost } from '../scripts/format.js';
import { live } from '../scripts/live.js';
import { changeSize, taskAddress, taskBadge, titleOf, usageOf } from '../scripts/tasks.js';
import { address, ago, byline, empty, heading, pager, rowLink, table } from '../scripts/widgets.js';

function finder() {
  const input = h('input', {
    type: 'search',
    placeholder: 'An id, or words of a spec',
    'aria-label': 'Find a task',
  });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const text = input.value.trim();
    location.hash = /^(task|j)_[0-9a-f]+$/.test(text)
      ? taskAddress(text)
      : address('audit', '', { type: 'task_submitted', text });
  };
  return h('form', { role: 'search', onsubmit }, input);
}

/** @param {Task[]} tasks */
const tasksTable = (tasks) =>
  table(
    [
      [
        'Task',
        (task) => [
          rowLink(taskAddress(task.id), titleOf(task)),
          byline(
            h('code', {}, task.id),
            task.submitter,
            task.plan && `plan ${task.plan.plan}`,
            task.mock && 'dry run',
            task.inquiry && 'inquiry',
          ),
        ],
        'main',
      ],
      ['State', taskBadge],
      ['Change', (task) => task.change && changeSize(task.change), 'number wide'],
      ['Cost', (task) => cost(usageOf(task)), 'number wide'],
      ['Updated', (task) => ago(task.updateTime), 'number wide'],
    ],
    tasks,
  );

/** @type {import('./index.js').Render} */
export async function tasksPage(visit) {
  const request = { projectId: visit.project().id, pageToken: visit.query.get('from') ?? '' };
  return [
    heading('Tasks', 'The latest first', finder()),
    await live(
      visit,
      () => call('ListTasks', request, visit.signal),
      ({ tasks, nextPageToken }) => [
        tasks.length > 0
          ? h('div', 'card', tasksTable(tasks))
          : empty('tasks', 'No tasks', 'Start one with `snodo run "what to do"`.'),
        pager('tasks', visit.query, nextPageToken),
      ],
    ),
  ];
}
