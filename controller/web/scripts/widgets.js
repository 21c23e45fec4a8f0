// The parts that several pages are made of.
import { messageOf } from './api.js';
import { h } from './dom.js';
import { age, cost, moment, number, sentence, sum } from './format.js';
import { icon } from './icons.js';

/** @typedef {import('./dom.js').Child} Child */
/** @typedef {'pass' | 'warn' | 'fail' | 'busy' | 'idle' | 'info'} Tone */

/**
 * @param {string} page
 * @param {string} [argument]
 * @param {Record<string, string>} [query] Empty values are left out.
 */
export function address(page, argument = '', query = {}) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#/${page}${argument && '/'}${encodeURIComponent(argument)}${search && '?'}${search}`;
}

/**
 * @param {Child} title
 * @param {Child} [subtitle]
 * @param {Child} [tools]
 */
export function heading(title, subtitle, tools) {
  return h(
    'header',
    'heading',
    h('div', {}, h('h1', {}, title), subtitle ? h('div', 'subtitle', subtitle) : null),
    tools ? h('div', 'tools', tools) : null,
  );
}

/**
 * @param {Child} title
 * @param {Child[]} children
 */
export const card = (title, ...children) => h('section', 'card', h('h2', {}, title), ...children);

/**
 * @param {Tone} tone
 * @param {string} words
 */
export const badge = (tone, words) => h('span', `badge ${tone}`, icon(tone), words);

/** @param {string[]} words */
export const chips = (words) =>
  h(
    'span',
    'chips',
    words.map((each) => h('span', 'chip', each)),
  );

/**
 * One of our own messages, with what stands in backticks as code.
 * @param {string} message
 */
export const prose = (message) =>
  sentence(message)
    .split(/`([^`\n]+)`/)
    .map((part, i) => (i % 2 ? h('code', {}, part) : part));

/**
 * @param {Tone} tone
 * @param {Child[]} children
 */
export function notice(tone, ...children) {
  return h(
    'div',
    { class: `notice ${tone}`, role: tone === 'fail' ? 'alert' : 'status' },
    icon(tone),
    h('div', {}, ...children),
  );
}

/** @param {unknown} error */
export const failure = (error) => notice('fail', prose(messageOf(error)));

/** @param {Int64} events How many the controller's index lacks. */
export const indexing = (events) =>
  Number(events) > 0 && notice('busy', `Indexing the history: ${number(events)} events to go.`);

/**
 * @param {import('./icons.js').IconName} picture
 * @param {string} title
 * @param {string} advice
 */
export function empty(picture, title, advice) {
  return h('div', 'empty', icon(picture), h('h2', {}, title), h('p', {}, prose(advice)));
}

/** @param {Timestamp} time */
export const ago = (time) =>
  h('time', { datetime: time, title: moment(time), 'data-age': true }, age(time));

export function refreshAges() {
  for (const time of document.querySelectorAll('time[data-age]'))
    time.textContent = age(time.getAttribute('datetime') ?? '');
}

/** @param {import('./dom.js').Leaf[]} parts Those that are empty are left out. */
export const byline = (...parts) =>
  h(
    'span',
    'byline',
    parts.filter(Boolean).map((part) => h('span', {}, part)),
  );

/**
 * A link that `j` and `k` move to, and that covers its row.
 * @param {string} href
 * @param {Child} content
 */
export const rowLink = (href, content) =>
  h('a', { href, class: 'row-link', 'data-row': true }, content);

/**
 * @template T
 * @param {[title: string, cell: (row: T) => Child, classes?: string][]} columns
 * @param {T[]} rows
 */
export function table(columns, rows) {
  return h(
    'div',
    'table',
    h(
      'table',
      {},
      h(
        'thead',
        {},
        h(
          'tr',
          {},
          columns.map(([title, , classes]) => h('th', { class: classes, scope: 'col' }, title)),
        ),
      ),
      h(
        'tbody',
        {},
        rows.map((row) =>
          h(
            'tr',
            {},
            columns.map(([, cell, classes]) => h('td', { class: classes }, cell(row))),
          ),
        ),
      ),
    ),
  );
}

/** @param {[name: string, value: Child][]} pairs Those with no value are left out. */
export function facts(pairs) {
  return h(
    'dl',
    'facts',
    pairs
      .filter(([, value]) => value)
      .map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]),
  );
}

/**
 * Links to a list's other pages. The address of each has its token as `from`.
 * @param {string} page
 * @param {URLSearchParams} query
 * @param {string} nextToken
 */
export function pager(page, query, nextToken) {
  /** @type {(from: string, words: string) => HTMLElement} */
  const link = (from, words) =>
    h(
      'a',
      { class: 'button', href: address(page, '', { ...Object.fromEntries(query), from }) },
      words,
    );
  return h(
    'nav',
    { class: 'pager', 'aria-label': 'Pages' },
    query.has('from') && link('', 'Newest'),
    nextToken && link(nextToken, 'Older'),
  );
}

/** @param {Usage[]} usage Summed here by who called and by model. */
export function usageTable(usage) {
  /** @type {Map<string, Usage[]>} */
  const groups = new Map();
  for (const part of usage) {
    const key = JSON.stringify([part.role, part.validatorId, part.model]);
    groups.set(key, [...(groups.get(key) ?? []), part]);
  }
  /** @type {(field: 'calls' | 'promptTokens' | 'completionTokens' | 'cost', parts: Usage[]) => number} */
  const total = (field, parts) => sum(parts.map((part) => Number(part[field])));
  /** @type {(field: 'promptTokens' | 'completionTokens') => (parts: Usage[]) => string} */
  const tokens = (field) => (parts) =>
    parts.every((part) => part.unmeasuredCalls === part.calls)
      ? 'unknown'
      : number(total(field, parts));
  return table(
    [
      ['By', ([first]) => first.validatorId || first.role],
      ['Model', ([first]) => h('code', {}, first.model)],
      ['Calls', (parts) => number(total('calls', parts)), 'number'],
      ['Tokens in', tokens('promptTokens'), 'number wide'],
      ['Tokens out', tokens('completionTokens'), 'number wide'],
      ['Cost', cost, 'number'],
    ],
    [...groups.values()].sort((a, b) => total('cost', b) - total('cost', a)),
  );
}
