// A version of the protocol as a picture of its modes and gates, beside its history.
import { call } from '../scripts/api.js';
import { h } from '../scripts/dom.js';
import { count, label, short, text, word } from '../scripts/format.js';
import { live } from '../scripts/live.js';
import { modeGraph } from '../scripts/modes.js';
import {
  address,
  ago,
  badge,
  byline,
  card,
  chips,
  empty,
  heading,
  notice,
  pager,
  rowLink,
} from '../scripts/widgets.js';

/** @typedef {import('../scripts/dom.js').Child} Child */

/** @type {Record<string, string>} */
const DELIVERIES = {
  local_merge: 'Onto the submitter’s branch',
  merge_queue: 'Onto the remote’s branch, by the merge queue',
  push_branch: 'Pushed as a branch of its own',
  change_request: 'As a pull or merge request',
};

/**
 * @param {string} name
 * @param {string} kind
 * @param {Child[]} lines
 */
function rule(name, kind, lines) {
  return h(
    'details',
    'rule',
    h(
      'summary',
      { 'data-row': true },
      h('span', {}, name, kind !== name && h('small', 'muted', kind)),
    ),
    h(
      'ul',
      {},
      lines.filter(Boolean).map((line) => h('li', {}, line)),
    ),
  );
}

/** @param {Validator} validator */
function validatorRule({ id, type, criteria, tooling, model, severityCap }) {
  const command = tooling?.testCommand ?? tooling?.command;
  const cap = word(severityCap, 'SEVERITY');
  return rule(id, type, [
    ...criteria,
    command && h('code', {}, command),
    model && `Judged by ${model}`,
    cap && `At worst a ${cap}`,
    criteria.length === 0 && !command && `A validator of type ${type}`,
  ]);
}

/** @param {Rules} rules */
function pipeline({ mode, validators, constraints, protectedPaths, execution }) {
  /** @type {(kind: string, title: string, ...content: Child[]) => HTMLElement} */
  const stage = (kind, title, ...content) => h('li', kind, h('h3', {}, title), ...content);
  /** @param {string} phase */
  const judges = (phase) =>
    validators.filter((validator) => validator.phase === phase).map(validatorRule);
  /** @type {(title: string, rules: HTMLElement[]) => HTMLElement} */
  const gate = (title, rules) =>
    stage('gate', title, rules.length > 0 ? rules : h('p', 'muted', 'No rules'));
  const limits = constraints.map(({ id, description, predicate, scopePaths }) =>
    rule(id, 'constraint', [
      description || label(word(predicate, 'PREDICATE')),
      scopePaths.length > 0 && chips(scopePaths),
    ]),
  );
  if (protectedPaths.length > 0)
    limits.push(rule('protected paths', 'constraint', [chips(protectedPaths)]));
  const handoff = judges('PHASE_MODE_TRANSITION');
  return h(
    'ol',
    'pipeline',
    gate('Gate on the spec', judges('PHASE_PRE_EXECUTE')),
    stage(
      'work',
      'Work',
      chips(mode.tools),
      mode.coder && h('p', 'muted', 'Coder: ', h('code', {}, mode.coder)),
    ),
    gate('Gate on the change', [...limits, ...judges('PHASE_POST_EXECUTE')]),
    handoff.length > 0 && gate('Gate on hand-off', handoff),
    stage(
      'work',
      'Delivery',
      h(
        'p',
        {},
        DELIVERIES[word(execution.delivery, 'DELIVERY')] ??
          'Stays on its own branch until it is landed',
      ),
      execution.approvals > 0 && h('p', 'muted', `After ${count(execution.approvals, 'approval')}`),
    ),
  );
}

/**
 * @param {ProtocolVersion[]} versions
 * @param {number} shown
 * @param {string} from The token of their page.
 */
function history(versions, shown, from) {
  return h(
    'ol',
    'versions',
    versions.map(({ protocolHash, appliedBy, applyTime, loosenings }, i) =>
      h(
        'li',
        { class: 'row', 'aria-current': i === shown && 'true' },
        h(
          'div',
          {},
          rowLink(
            address('protocol', '', { version: protocolHash, at: applyTime, from }),
            h('code', {}, short(protocolHash)),
          ),
          loosenings.length > 0 && badge('warn', 'Loosens'),
        ),
        byline(i === 0 && !from && 'current', appliedBy, ago(applyTime)),
      ),
    ),
  );
}

/** @param {import('../scripts/live.js').Visit} visit */
async function load({ project, query, signal }) {
  const projectId = project().id;
  const pageToken = query.get('from') ?? '';
  const [{ protocolHash, source }, { versions, nextPageToken }] = await Promise.all([
    call('GetProtocol', { projectId, protocolHash: query.get('version') ?? '' }, signal),
    call('ListProtocols', { projectId, pageSize: 20, pageToken }, signal),
  ]);
  if (!protocolHash) return null;
  // A version may have been applied more than once.
  const shown = versions.findIndex(
    (version) =>
      version.protocolHash === protocolHash &&
      version.applyTime === (query.get('at') ?? version.applyTime),
  );
  const earlier =
    shown < 0
      ? undefined
      : (versions[shown + 1] ??
        (nextPageToken
          ? (
              await call(
                'ListProtocols',
                { projectId, pageSize: 1, pageToken: nextPageToken },
                signal,
              )
            ).versions[0]
          : undefined));
  const described = await call(
    'DescribeProtocol',
    { projectId, protocolHash, earlierHash: earlier?.protocolHash ?? '' },
    signal,
  );
  const superseded =
    query.has('version') && (pageToken !== '' || versions[0]?.protocolHash !== protocolHash);
  return {
    ...described,
    protocolHash,
    source,
    versions,
    shown,
    superseded,
    pageToken,
    nextPageToken,
  };
}

/** @type {import('./index.js').Render} */
export function protocolPage(visit) {
  return live(
    visit,
    () => load(visit),
    (data) => {
      if (!data)
        return [
          heading('Protocol'),
          empty(
            'protocol',
            'No protocol yet',
            'An administrator of the project gives it one with `snodo protocol apply`.',
          ),
        ];
      const { protocol, rules, differences } = data;
      return [
        heading(
          'Protocol',
          byline(
            protocol.name,
            `version ${protocol.version}`,
            h('code', {}, short(data.protocolHash)),
            `disagreement policy: ${word(rules[0].policy, 'POLICY')}`,
          ),
        ),
        data.superseded &&
          notice(
            'info',
            'This is an earlier version. ',
            h('a', { href: address('protocol') }, 'Show the current one'),
          ),
        h(
          'div',
          'split slim',
          h(
            'div',
            'stack',
            protocol.modes.some((mode) => mode.transitions.length > 0) &&
              card('Modes', modeGraph(protocol)),
            rules.map((each) =>
              card(
                [
                  each.mode.name || each.mode.id,
                  each.mode.id === protocol.initialMode && h('span', 'chip', 'initial mode'),
                  h('span', 'byline', each.mode.description),
                ],
                pipeline(each),
              ),
            ),
            differences.length > 0 &&
              card(
                'Changes from the version before',
                h(
                  'ul',
                  'padded differences',
                  differences.map((change) =>
                    h(
                      'li',
                      {},
                      h('code', {}, change.text),
                      change.loosens && badge('warn', 'May admit more'),
                    ),
                  ),
                ),
              ),
            h(
              'details',
              'file',
              h('summary', {}, h('span', 'path', 'protocol.yml')),
              h('pre', 'source', text(data.source)),
            ),
          ),
          h(
            'aside',
            'stack',
            card('History', history(data.versions, data.shown, data.pageToken)),
            pager('protocol', visit.query, data.nextPageToken),
          ),
        ),
      ];
    },
  );
}
