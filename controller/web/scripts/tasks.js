// How a task is named and summed up, wherever it appears.
import { h } from './dom.js';
import { label, number, text, word } from './format.js';
import { address, badge } from './widgets.js';

/** @typedef {import('./widgets.js').Tone} Tone */

/** @type {Record<string, [Tone, string]>} By a task's state, or the first word of a job's outcome. */
const STANDINGS = {
  judging: ['busy', 'Judging'],
  retesting: ['busy', 'Retesting'],
  rewriting: ['busy', 'Rewording'],
  coding: ['busy', 'Coding'],
  queued: ['busy', 'In its lane'],
  delivering: ['busy', 'Landing'],
  escalated: ['warn', 'Needs a decision'],
  escalate: ['warn', 'Escalated'],
  rejected: ['fail', 'Rejected'],
  blocker: ['fail', 'Blocked'],
  unmerged: ['warn', 'Not delivered'],
  completed: ['pass', 'Passed'],
  landed: ['pass', 'Landed'],
  validated: ['pass', 'Validated'],
};

/** @type {(name: string) => [Tone, string]} */
const standingOf = (name) =>
  STANDINGS[name] ?? [name.endsWith('_error') ? 'fail' : 'idle', label(name)];

/** @param {Job} job */
const outcomeOf = (job) => job.outcome.split(':')[0];

/** @param {Job} job */
export const jobBadge = (job) =>
  job.endTime ? badge(...standingOf(outcomeOf(job))) : badge('busy', 'Running');

/** @param {Task} task */
export const latestJob = (task) => task.jobs[task.jobs.length - 1];

/** @param {Task} task */
export const stateOf = (task) => word(task.state, 'TASK_STATE');

/** @param {Task} task */
export function standing(task) {
  const state = stateOf(task);
  if (state === 'judging' && task.stage === 'STAGE_RETEST') return standingOf('retesting');
  if (state !== 'halted') return standingOf(state);
  const outcome = outcomeOf(latestJob(task));
  return standingOf(outcome === 'escalate' ? 'rejected' : outcome);
}

/** @param {Task} task */
export const taskBadge = (task) => badge(...standing(task));

/** @param {Task} task */
export const titleOf = (task) => latestJob(task).title;

/** @param {string} id */
export const taskAddress = (id) => address('tasks', id);

/** @param {string} id */
export const taskLink = (id) => h('a', { href: taskAddress(id), class: 'mono' }, id);

/** @param {Task} task The change as it would land now. */
export const changeOf = (task) => task.landing ?? task.change;

/** @param {{insertions: number | Int64, deletions: number | Int64}} change */
export function changeSize({ insertions, deletions }) {
  return h(
    'span',
    'size',
    h('span', 'added', `+${number(insertions)}`),
    ' ',
    h('span', 'removed', `−${number(deletions)}`),
  );
}

/** @param {Checkout} checkout */
export const targetOf = ({ remote, branch }) => (remote ? `${remote.name}/` : '') + text(branch);

/** @param {Task} task */
export const usageOf = (task) => task.jobs.flatMap((job) => job.usage);

/**
 * @param {string} severity `pass`, `warn`, `blocker` or empty.
 * @returns {Tone}
 */
export const toneOf = (severity) =>
  severity === 'blocker' ? 'fail' : severity === 'warn' || severity === 'pass' ? severity : 'idle';
