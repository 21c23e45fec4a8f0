// One task: where it stands, what is asked of the reader, and all that has happened to it.
import { call } from '../scripts/api.js';
import { changesPanel } from '../scripts/changes.js';
import { decisionForm } from '../scripts/decision.js';
import { h } from '../scripts/dom.js';
import { adviceRow, questionRow, verdictRow } from '../scripts/findings.js';
import { cost, short, word } from '../scripts/format.js';
import { icon } from '../scripts/icons.js';
import { region } from '../scripts/live.js';
import { logPanel } from '../scripts/log.js';
import {
  changeOf,
  changeSize,
  standing,
  stateOf,
  targetOf,
  taskBadge,
  titleOf,
  usageOf,
} from '../scripts/tasks.js';
import { timelinePanel } from '../scripts/timeline.js';
import { address, ago, byline, card, facts, heading, notice, prose } from '../scripts/widgets.js';

const STEPS = ['Spec judged', 'Coded', 'Change judged', 'Delivered'];

/** @param {Task} task */
function stepper(task) {
  const state = stateOf(task);
  const coding = state === 'coding' || task.halt?.phase === 'execute';
  const passed =
    ['queued', 'delivering', 'unmerged', 'completed', 'landed'].includes(state) ||
    task.stage === 'STAGE_RETEST';
  const reached = passed ? 3 : coding ? 1 : task.stage === 'STAGE_PROPOSAL' ? 0 : 2;
  // A task that stays on its own branch has passed, and is not delivered.
  const now = state === 'completed' && !task.publication ? 'idle' : standing(task)[0];
  return h(
    'ol',
    'steps',
    STEPS.map((name, i) => {
      const tone = i < reached ? 'pass' : i === reached ? now : 'idle';
      return h('li', { class: tone, 'aria-current': i === reached && 'step' }, icon(tone), name);
    }),
  );
}

/** @param {Task} task */
function ending(task) {
  const state = stateOf(task);
  const request = task.publication?.requestUrl ?? '';
  if (state === 'landed')
    return notice(
      'pass',
      'Landed as ',
      h('code', {}, short(changeOf(task)?.commit ?? '')),
      ' on ',
      h('code', {}, targetOf(task.checkout)),
      '.',
    );
  if (state === 'completed') {
    return notice(
      'pass',
      task.mock ? 'The dry run passed' : 'Passed',
      '. The change is on ',
      h('code', {}, task.branch),
      '. ',
      /^https?:\/\//.test(request) &&
        h('a', { href: request, rel: 'noreferrer' }, 'Open its pull request'),
    );
  }
  if (state === 'unmerged')
    return notice(
      'warn',
      h('strong', {}, 'Passed, but not delivered'),
      h('div', 'said', prose(task.deliveryProblem)),
    );
  return (
    state === 'halted' &&
    task.halt &&
    notice(
      'fail',
      h('div', 'said', task.halt.reason),
      h('div', 'said muted', prose(task.halt.hint)),
    )
  );
}

/**
 * The questions first, and then what the other validators of that round said.
 * @param {Task} task
 */
function findings(task) {
  /** @type {Record<string, Round | undefined>} */
  const rounds = {
    STAGE_CHANGE: task.review,
    STAGE_HANDOFF: task.handoff,
    STAGE_RETEST: task.retest,
  };
  const asked = task.pendingDecisions;
  const judging = stateOf(task) === 'judging';
  const others = ((task.stage in rounds ? rounds[task.stage] : task.proposal)?.verdicts ?? [])
    .filter(({ validatorId }) => !asked.some((question) => question.validatorId === validatorId))
    .filter(({ severity }) => judging || word(severity, 'SEVERITY'));
  return (
    asked.length + others.length > 0 &&
    card(
      'Findings',
      h(
        'div',
        'padded',
        asked.map(questionRow),
        asked.length > 0 && adviceRow(task),
        others.map((verdict) => verdictRow(verdict, word(verdict.severity, 'SEVERITY'))),
      ),
    )
  );
}

/** @param {{spec: string, reworded?: string}} texts */
function specCard({ spec, reworded }) {
  /** @param {string} words */
  const passage = (words) => h('div', { class: 'said spec', tabindex: 0 }, words);
  return card(
    'Spec',
    h('div', 'padded', passage(spec), reworded && [h('h3', {}, 'Reworded as'), passage(reworded)]),
  );
}

/** @param {Task} task */
function details(task) {
  const change = changeOf(task);
  const { mode, protocolHash } = task.handoffRules ?? task.rules;
  return card(
    'Details',
    h(
      'div',
      'padded',
      facts([
        ['Mode', mode.id],
        [
          'Protocol',
          h(
            'a',
            { class: 'mono', href: address('protocol', '', { version: protocolHash }) },
            short(protocolHash),
          ),
        ],
        [
          'Plan',
          task.plan &&
            h(
              'a',
              { href: address('plans', task.plan.plan) },
              `${task.plan.plan} · ${task.plan.entry}`,
            ),
        ],
        [
          'Council',
          task.council &&
            h(
              'a',
              { href: address('councils', task.council.deliberationId) },
              task.council.deliberationId,
            ),
        ],
        ['Into', h('code', {}, targetOf(task.checkout))],
        ['Commit', change && h('code', { title: change.commit }, short(change.commit))],
        ['Lines', change && changeSize(change)],
        ['Cost', cost(usageOf(task))],
        ['Updated', ago(task.updateTime)],
      ]),
    ),
  );
}

/**
 * @param {[title: string, panel: HTMLElement][]} panels
 * @param {number} first
 */
function tabs(panels, first) {
  const bodies = panels.map(([title, panel]) =>
    h('div', { role: 'tabpanel', 'aria-label': title }, panel),
  );
  const buttons = panels.map(([title], i) =>
    h('button', { role: 'tab', onclick: () => choose(i) }, title),
  );
  /** @param {number} chosen */
  const choose = (chosen) =>
    buttons.forEach((button, i) => {
      button.ariaSelected = String(i === chosen);
      bodies[i].hidden = i !== chosen;
    });
  choose(first);
  return [h('div', { class: 'tabs', role: 'tablist' }, buttons), ...bodies];
}

/** @type {import('./index.js').Render} */
export async function taskPage(visit) {
  const load = async () => (await call('GetTask', { id: visit.argument }, visit.signal)).task;
  const first = await load();
  visit.enter(first.projectId);
  const [changes, timeline, log, decision] = [
    changesPanel(visit),
    timelinePanel(visit),
    logPanel(visit),
    decisionForm(visit),
  ];
  const top = region((/** @type {Task} */ task) => [
    heading(
      titleOf(task),
      [
        taskBadge(task),
        byline(
          h('code', {}, task.id),
          task.submitter,
          ago(task.createTime),
          task.mock && 'dry run',
        ),
      ],
      task.pendingDecisions.length > 0 &&
        h(
          'button',
          {
            class: 'button primary narrow',
            onclick: () => decision.element.querySelector('textarea')?.focus(),
          },
          'Decide',
        ),
    ),
    !task.inquiry && stepper(task),
    ending(task),
  ]);
  const [found, spec, side] = [region(findings), region(specCard), region(details)];

  /** @param {Task} task */
  async function show(task) {
    log.update(task);
    await Promise.all([changes.update(task), timeline.update(task)]);
    for (const part of [top, found, side]) part.show(task);
    spec.show({ spec: task.spec, reworded: task.rewrite?.authored });
    decision.update(task, changes);
  }
  await show(first);
  visit.onChange(async () => show(await load()));

  return [
    top.element,
    log.waiting,
    h(
      'div',
      'split',
      h(
        'div',
        'stack',
        found.element,
        spec.element,
        tabs(
          [
            ['Changes', changes.element],
            ['Timeline', timeline.element],
            ['Log', log.element],
          ],
          changeOf(first) ? 0 : 1,
        ),
      ),
      h('aside', 'stack', decision.element, side.element),
    ),
  ];
}
