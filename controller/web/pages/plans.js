// Plans, and one plan as its waves.
import { call } from '../scripts/api.js';
import { h } from '../scripts/dom.js';
import { count, label, sum, word } from '../scripts/format.js';
import { icon } from '../scripts/icons.js';
import { live } from '../scripts/live.js';
import { logLine, logView } from '../scripts/log.js';
import { taskAddress } from '../scripts/tasks.js';
import {
  address,
  ago,
  badge,
  byline,
  card,
  empty,
  heading,
  notice,
  pager,
  rowLink,
  table,
} from '../scripts/widgets.js';

/** @typedef {import('../scripts/widgets.js').Tone} Tone */

/** @type {Record<string, Tone>} By an entry's status, in the order of a progress bar. */
const STATUSES = {
  completed: 'pass',
  in_progress: 'busy',
  unmerged: 'warn',
  blocked: 'fail',
  errored: 'fail',
  pending: 'idle',
};
/** @type {Record<string, Tone>} The phases in which a run is over. */
const ENDINGS = { completed: 'pass', failed: 'fail', cancelled: 'idle' };

/** @param {Plan} plan */
function planBadge(plan) {
  const phase = word(plan.phase, 'PLAN_PHASE');
  return badge(ENDINGS[phase] ?? 'busy', label(phase));
}

/** @param {Record<string, number>} statuses */
function progressBar(statuses) {
  return [
    h(
      'div',
      'meter',
      Object.entries(STATUSES).map(
        ([status, tone]) =>
          statuses[status] > 0 &&
          h('i', {
            class: tone,
            '--share': statuses[status],
            title: `${statuses[status]} ${status}`,
          }),
      ),
    ),
    h(
      'span',
      'muted small',
      `${statuses.completed ?? 0} of ${count(sum(Object.values(statuses)), 'task')}`,
    ),
  ];
}

/** @type {import('./index.js').Render} */
export async function plansPage(visit) {
  const request = {
    projectId: visit.project().id,
    pageSize: 20,
    pageToken: visit.query.get('from') ?? '',
  };
  return [
    heading('Plans', 'Many tasks, run in waves'),
    await live(
      visit,
      () => call('ListRecentPlans', request, visit.signal),
      ({ plans, nextPageToken }) => [
        plans.length === 0
          ? empty('plans', 'No plans', 'A plan appears here once `snodo plan run` has started it.')
          : h(
              'div',
              'card',
              table(
                [
                  [
                    'Plan',
                    ({ plan }) => [
                      rowLink(address('plans', plan.key), plan.key),
                      h('div', 'muted clipped', plan.intent),
                    ],
                    'main',
                  ],
                  ['State', ({ plan }) => planBadge(plan)],
                  ['Progress', ({ statuses }) => progressBar(statuses), 'wide'],
                  ['Started', ({ plan }) => plan.startTime && ago(plan.startTime), 'number wide'],
                ],
                plans,
              ),
            ),
        pager('plans', visit.query, nextPageToken),
      ],
    ),
  ];
}

/** @param {PlanEntry} entry */
function entryCard({ key, status, taskId, detail }) {
  const name = word(status, 'PLAN_STATUS');
  const tone = STATUSES[name] ?? 'idle';
  return h(
    'li',
    `card finding ${tone}${taskId && ' row'}`,
    icon(tone),
    h(
      'div',
      {},
      taskId ? rowLink(taskAddress(taskId), key) : h('strong', {}, key),
      h('div', 'muted small clipped', detail || label(name)),
    ),
  );
}

/**
 * @param {string} title
 * @param {string} note
 * @param {PlanEntry[]} entries
 */
const column = (title, note, entries) =>
  h(
    'section',
    'wave',
    h('h2', {}, title, h('span', 'muted small', note)),
    h('ul', {}, entries.map(entryCard)),
  );

/** @param {Plan} plan */
function problems(plan) {
  const all = [...new Set([...plan.problems, plan.deliveryProblem])].filter(Boolean);
  return all.length > 0 && notice('warn', h('div', 'said', all.join('\n')));
}

/** @param {Plan} plan */
function waves(plan) {
  const entriesOf = (/** @type {number} */ wave) =>
    plan.entries.filter((entry) => entry.wave === wave);
  return h(
    'div',
    { class: 'waves', tabindex: 0 },
    plan.waves.map(({ id, dependsOn }) =>
      column(
        `Wave ${id}`,
        dependsOn.length > 0 ? `after ${dependsOn.join(', ')}` : '',
        entriesOf(id),
      ),
    ),
    entriesOf(0).length > 0 && column('Checks and delivery', '', entriesOf(0)),
  );
}

/** @type {import('./index.js').Render} */
export function planPage(visit) {
  const request = { projectId: visit.project().id, key: visit.argument };
  return live(
    visit,
    () => call('GetPlan', request, visit.signal),
    ({ plan }) => [
      heading(plan.key, [
        planBadge(plan),
        byline(plan.submitter, plan.startTime && ago(plan.startTime), h('code', {}, plan.branch)),
      ]),
      h('div', 'said', plan.intent),
      problems(plan),
      waves(plan),
      plan.log.length > 0 && card('Log', logView(plan.log.map(logLine))),
    ],
  );
}
