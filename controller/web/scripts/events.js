// Audit events as people read them.
import { h } from './dom.js';
import { label, short, text } from './format.js';

/** @typedef {import('./widgets.js').Tone} Tone */
/** @typedef {AuditEvent['data']} Data */

/** @param {Bytes} line */
export function parseEvent(line) {
  const source = text(line);
  try {
    const event = /** @type {AuditEvent} */ (JSON.parse(source));
    if (typeof event.event_type === 'string' && event.data instanceof Object) return event;
  } catch {
    // Shown as it is, below.
  }
  return {
    sequence: NaN,
    timestamp: '',
    event_type: 'malformed',
    event_hash: '',
    data: { line: source },
  };
}

/** @type {Record<string, string>} */
const STAGES = { pre_execute: 'Spec', post_execute: 'Change' };

/** @type {Record<string, (data: Data) => [tone: Tone, title: string, detail?: string]>} */
const STORIES = {
  task_submitted: (d) => ['idle', `Submitted by ${d.by}`, d.spec],
  task_retried: (d) => ['idle', `Retried by ${d.by}`],
  spec_authored: (d) => ['info', 'The spec was reworded', d.authored],
  validate: (d) => [
    d.outcome === 'passed' ? 'pass' : d.outcome === 'blocked' ? 'fail' : 'warn',
    `${STAGES[d.phase] ?? label(String(d.phase))}${d.commit ? ` ${short(String(d.commit))}` : ''} judged: ${d.outcome}`,
  ],
  dispatch: (d) => ['idle', `Coded by ${d.coder_model ?? d.coder}`],
  subtask_spawned: (d) => ['warn', `Sent back for fix ${d.depth}`],
  constraint_violation: (d) => ['fail', `Broke the constraint ${d.constraint_id}`],
  approval_requested: () => ['warn', 'Asked for approval'],
  decision_record_issued: (d) => [
    d.decision === 'proceed' ? 'pass' : 'fail',
    `${d.decision === 'proceed' ? 'Approved' : 'Rejected'} by ${d.resolved_by}: ${d.validator_id ?? d.scope}`,
    d.justification,
  ],
  halt: (d) =>
    d.halt_type === 'escalate' ? ['warn', 'Stopped for a person'] : ['fail', 'Halted', d.reason],
  task_complete: () => ['pass', 'Passed the gate'],
  task_merged: (d) => ['pass', `Landed ${short(String(d.merge_sha))} on ${d.target_branch}`],
  task_unmerged: (d) => ['warn', 'Not delivered', d.reason],
  branch_pushed: (d) => ['pass', `Pushed ${d.branch}`],
};

/** @param {Data} data */
function fieldsOf(data) {
  return Object.entries(data)
    .filter(
      ([name, value]) =>
        !['op', 'task_ref', 'session_id'].includes(name) && value !== null && value !== '',
    )
    .map(([name, value]) => {
      const shown = typeof value === 'string' ? value : JSON.stringify(value);
      return `${name}: ${/^[0-9a-f]{32,}$/.test(shown) ? short(shown) : shown.slice(0, 200)}`;
    })
    .join(' · ');
}

/**
 * Without a title, for a type that has no story of its own.
 * @param {AuditEvent} event
 */
export function storyOf({ event_type, data }) {
  // Events that were imported from another program's log may lack a story's fields.
  const told = Object.hasOwn(STORIES, event_type) ? STORIES[event_type](data) : undefined;
  const story = /\bundefined\b/i.test(told?.[1] ?? '') ? undefined : told;
  const [tone, title, detail] = story ?? ['idle', '', fieldsOf(data)];
  return { tone, title, detail: String(detail ?? '') };
}

export const STORY_TYPES = Object.keys(STORIES);

/** @param {AuditEvent} event */
export const eventSource = (event) => h('pre', 'source', JSON.stringify(event, null, 2));
