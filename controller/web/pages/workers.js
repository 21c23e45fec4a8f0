// The workers that are connected.
import { call } from '../scripts/api.js';
import { h } from '../scripts/dom.js';
import { live } from '../scripts/live.js';
import { taskLink } from '../scripts/tasks.js';
import { badge, card, chips, empty, facts, heading, notice, prose } from '../scripts/widgets.js';

/** @param {WorkerStatus} worker */
function state({ sandboxProblem, draining, busySlots }) {
  if (sandboxProblem) return badge('fail', 'No sandbox');
  if (draining) return badge('warn', 'Draining');
  return busySlots > 0 ? badge('busy', 'Working') : badge('pass', 'Ready');
}

/** @param {WorkerStatus} worker */
function workerCard(worker) {
  const { name, slots, busySlots, labels, taskIds, sandboxProblem } = worker;
  return card(
    [name, state(worker)],
    h(
      'div',
      'padded',
      sandboxProblem && notice('fail', prose(sandboxProblem)),
      h(
        'div',
        'meter',
        h('i', { class: 'busy', '--share': busySlots }),
        h('i', { class: 'idle', '--share': slots - busySlots }),
      ),
      facts([
        ['Slots', `${busySlots} of ${slots} in use`],
        ['Labels', labels.length > 0 ? chips(labels) : 'none'],
        [
          'At work on',
          taskIds.length > 0 &&
            h(
              'span',
              'chips',
              taskIds.map((id) => (id.startsWith('task_') ? taskLink(id) : h('code', {}, id))),
            ),
        ],
      ]),
    ),
  );
}

/** @type {import('./index.js').Render} */
export function workersPage(visit) {
  const load = async () => {
    const { version, workers } = await call('GetServerStatus', {}, visit.signal);
    return { version, workers };
  };
  return live(visit, load, ({ version, workers }) => [
    heading(
      'Workers',
      `They run judges, coders and tests for every project. The controller is version ${version}.`,
    ),
    workers.length > 0
      ? h('div', 'grid', workers.map(workerCard))
      : empty(
          'workers',
          'No worker is connected',
          'Tasks wait until one is. `snodo doctor` says what is wrong.',
        ),
  ]);
}
