// The tasks that have passed and wait to land, by branch.
import { call } from '../scripts/api.js';
import { h } from '../scripts/dom.js';
import { count, text } from '../scripts/format.js';
import { live } from '../scripts/live.js';
import { changeSize, targetOf, taskAddress, taskBadge, titleOf } from '../scripts/tasks.js';
import { byline, card, empty, heading, rowLink, table } from '../scripts/widgets.js';

/** @param {Task} task */
function place({ lane }) {
  if (lane?.setAside) return `set aside until its turn: ${lane.setAside}`;
  return lane?.front
    ? 'its turn has come'
    : lane?.behind
      ? `built on ${lane.behind}`
      : 'waits for its turn';
}

/** @param {{tasks: Task[]}} lane */
function laneCard({ tasks }) {
  const { checkout } = tasks[0];
  return card(
    [
      h('code', {}, targetOf(checkout)),
      byline(count(tasks.length, 'task'), !checkout.remote && text(checkout.path)),
    ],
    table(
      [
        ['Place', (task) => h('span', 'place', tasks.indexOf(task) + 1)],
        [
          'Task',
          (task) => [
            rowLink(taskAddress(task.id), titleOf(task)),
            byline(h('code', {}, task.id), place(task)),
          ],
          'main',
        ],
        ['State', taskBadge],
        ['Change', ({ change }) => change && changeSize(change), 'number wide'],
      ],
      tasks,
    ),
  );
}

/** @type {import('./index.js').Render} */
export async function lanesPage(visit) {
  return [
    heading('Lanes', 'Work that has passed, in the order that it will land'),
    await live(
      visit,
      () => call('ListLanes', { projectId: visit.project().id }, visit.signal),
      ({ lanes }) =>
        lanes.length > 0
          ? lanes.map(laneCard)
          : empty(
              'lanes',
              'Nothing is waiting to land',
              'When tasks pass together, each is tested here on top of the one ahead.',
            ),
    ),
  ];
}
