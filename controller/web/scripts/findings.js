// What validators, agents and councils have said of a task.
import { h } from './dom.js';
import { count, word } from './format.js';
import { icon } from './icons.js';
import { toneOf } from './tasks.js';
import { address } from './widgets.js';

/** @typedef {import('./dom.js').Child} Child */

/**
 * @param {import('./widgets.js').Tone} tone
 * @param {string} who
 * @param {Child} note
 * @param {Child[]} said
 */
export function finding(tone, who, note, ...said) {
  return h(
    'div',
    `finding ${tone}`,
    icon(tone),
    h('div', {}, h('div', 'finding-head', h('strong', {}, who), h('span', 'muted', note)), ...said),
  );
}

/** @param {string} words */
export const quoted = (words) => words && h('div', 'said', words);

/**
 * @param {string} title
 * @param {string} words
 */
export const aside = (title, words) =>
  h('div', 'suggestion', h('strong', {}, title), quoted(words));

/**
 * @param {Pick<Verdict, 'validatorId' | 'justification' | 'error' | 'skipped' | 'authorized'>} verdict
 * @param {string} severity Empty while it is awaited.
 * @param {string} [note]
 */
export function verdictRow(
  { validatorId, justification, error, skipped, authorized },
  severity,
  note = '',
) {
  const outcome = error ? 'error' : skipped ? 'skipped' : severity || 'judging';
  return finding(
    skipped ? 'idle' : severity ? toneOf(severity) : 'busy',
    validatorId,
    [outcome, authorized && 'approved by a person', note].filter(Boolean).join(' · '),
    quoted(justification),
  );
}

/** @param {PendingDecision} question */
export function questionRow(question) {
  const ruling = word(question.proposedRuling, 'RULING');
  if (question.proposedModel) {
    return finding(
      'info',
      question.scope,
      `an agent proposes the model ${question.proposedModel}`,
      quoted(question.proposalReason),
    );
  }
  const wanted = question.approvalsWanted;
  return finding(
    wanted ? 'info' : 'warn',
    question.validatorId,
    wanted ? `${count(wanted, 'more approval')} wanted` : 'warn',
    quoted(question.finding),
    (ruling || question.proposalReason) &&
      aside(`An agent proposes ${ruling || 'this'}`, question.proposalReason),
  );
}

/**
 * Advice on earlier questions is not shown.
 * @param {Task} task
 */
export function adviceRow({ advice, decisionEtag }) {
  if (advice?.decisionEtag !== decisionEtag) return null;
  return finding(
    'info',
    'A council advises',
    `${advice.status} · ${Math.round(advice.confidence * 100)}% confident · it decides nothing`,
    quoted(advice.decision),
    advice.dissent.map((dissent) => aside('Dissent', dissent)),
    h('a', { href: address('councils', advice.deliberationId) }, 'Read the transcript'),
  );
}
