// Deliberations, and one as its decision and transcript.
import { call } from '../scripts/api.js';
import { h } from '../scripts/dom.js';
import { aside, finding, quoted } from '../scripts/findings.js';
import { cost, label, word } from '../scripts/format.js';
import { live } from '../scripts/live.js';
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
  prose,
  rowLink,
  table,
  usageTable,
} from '../scripts/widgets.js';

/** @type {Record<string, import('../scripts/widgets.js').Tone>} */
const TONES = {
  running: 'busy',
  consensus: 'pass',
  reconciled: 'warn',
  failed: 'fail',
  cancelled: 'idle',
};
/** @type {Record<string, string>} The stages after the first, in order. */
const DISCUSSION = {
  review: 'Reviews',
  synthesize: 'Synthesis',
  ratify: 'Ratification',
  reconcile: 'Reconciliation',
};

/** @param {{stage: Enum}} staged */
const stageOf = ({ stage }) => word(stage, 'COUNCIL_STAGE');

/** @param {number} confidence */
const sure = (confidence) => `${Math.round(confidence * 100)}% confident`;

/** @param {Deliberation} deliberation */
function statusBadge({ status }) {
  const name = word(status, 'DELIBERATION_STATUS');
  return badge(TONES[name] ?? 'idle', label(name));
}

/** @type {import('./index.js').Render} */
export async function councilsPage(visit) {
  const request = {
    projectId: visit.project().id,
    pageSize: 50,
    pageToken: visit.query.get('from') ?? '',
  };
  return [
    heading('Councils', 'Questions that several agents have decided as equals'),
    await live(
      visit,
      () => call('ListDeliberations', request, visit.signal),
      ({ deliberations, nextPageToken }) => [
        deliberations.length === 0
          ? empty('councils', 'No deliberations', 'Start one with `snodo council run`.')
          : h(
              'div',
              'card',
              table(
                [
                  [
                    'Problem',
                    ({ id, problem, seats }) => [
                      rowLink(address('councils', id), problem),
                      byline(h('code', {}, id), seats.map(({ name }) => name).join(', ')),
                    ],
                    'main',
                  ],
                  ['State', statusBadge],
                  ['Started', ({ createTime }) => ago(createTime), 'number wide'],
                ],
                deliberations,
              ),
            ),
        pager('councils', visit.query, nextPageToken),
      ],
    ),
  ];
}

/** @param {Statement} statement */
function statementRow(statement) {
  const { participant, objections, confidence } = statement;
  if (statement.error)
    return finding('fail', participant, 'gave no usable reply', quoted(statement.error));
  const votes = stageOf(statement) === 'ratify';
  return finding(
    objections.some(({ blocker }) => blocker) ? 'warn' : votes ? 'pass' : 'info',
    participant,
    votes
      ? statement.accepts
        ? 'accepts'
        : 'rejects'
      : confidence !== undefined && sure(confidence),
    quoted(statement.text),
    objections.map(({ id, about, blocker, text }) =>
      aside(votes ? `Reason ${id}` : `${blocker ? 'Blocker' : 'Finding'} ${id}, on ${about}`, text),
    ),
    statement.rejoinders.map(({ objectionId, resolved, text }) =>
      aside(`${objectionId}: ${resolved ? 'resolved' : 'left open'}`, text),
    ),
  );
}

/**
 * Nothing for a stage that was not reached.
 * @param {Deliberation} deliberation
 * @param {string} stage
 * @param {string} title
 */
function stageCard(deliberation, stage, title) {
  const given = deliberation.statements
    .filter((statement) => stageOf(statement) === stage)
    .sort((a, b) => a.participant.localeCompare(b.participant));
  const awaited =
    stageOf(deliberation) === stage ? Object.values(deliberation.openSteps).sort() : [];
  const spent = deliberation.usage
    .filter((part) => stageOf(part) === stage)
    .map(({ usage }) => usage);
  return (
    given.length + awaited.length > 0 &&
    card(
      [title, spent.length > 0 && byline(`cost ${cost(spent)}`)],
      h(
        'div',
        'padded',
        given.map(statementRow),
        awaited.map((name) => finding('busy', name, 'at work')),
      ),
    )
  );
}

/** @param {Deliberation} deliberation */
function decisionCard({ decision, confidence, synthesizer, dissent }) {
  return card(
    ['Decision', byline(`by ${synthesizer}`, sure(confidence))],
    h(
      'div',
      'padded',
      quoted(decision),
      dissent.map(({ participant, objection, answer }) =>
        finding(
          'warn',
          participant,
          'dissents',
          quoted(objection.text),
          answer && aside('Answer', answer),
        ),
      ),
    ),
  );
}

/** @param {Deliberation} deliberation */
function transcript(deliberation) {
  const { id, problem, error, taskId, advisedTaskId, usage } = deliberation;
  const [title, ...rest] = problem.split('\n');
  const brief = title.length <= 120;
  const detail = (brief ? rest.join('\n') : problem).trim();
  return [
    heading(brief ? title : 'Deliberation', [
      statusBadge(deliberation),
      byline(
        h('code', {}, id),
        deliberation.submitter,
        ago(deliberation.createTime),
        taskId && h('a', { href: taskAddress(taskId) }, 'Its task'),
        advisedTaskId &&
          h('a', { href: taskAddress(advisedTaskId) }, 'The task that it advises on'),
      ),
    ]),
    detail && h('div', 'said spec', detail),
    error &&
      notice('fail', quoted(error), prose(`Go on from there with \`snodo council resume ${id}\`.`)),
    h(
      'div',
      'grid halves',
      stageCard(deliberation, 'plan', 'First positions'),
      deliberation.decision && decisionCard(deliberation),
    ),
    ...Object.entries(DISCUSSION).map(([stage, name]) => stageCard(deliberation, stage, name)),
    usage.length > 0 && card('Cost', usageTable(usage.map((part) => part.usage))),
  ];
}

/** @type {import('./index.js').Render} */
export function councilPage(visit) {
  const request = { projectId: visit.project().id, deliberationId: visit.argument };
  return live(
    visit,
    () => call('GetDeliberation', request, visit.signal),
    ({ deliberation }) => transcript(deliberation),
  );
}
