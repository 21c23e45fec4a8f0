// Searches the audit log, and says how far it has been verified.
import { call, hasCode, messageOf, stream } from '../scripts/api.js';
import { append, fill, h } from '../scripts/dom.js';
import { STORY_TYPES, eventSource, parseEvent, storyOf } from '../scripts/events.js';
import { count, moment, number } from '../scripts/format.js';
import { icon } from '../scripts/icons.js';
import { sleep } from '../scripts/live.js';
import { taskLink } from '../scripts/tasks.js';
import { address, empty, failure, heading, indexing, notice, prose } from '../scripts/widgets.js';

/** @typedef {import('../scripts/live.js').Visit} Visit */

const PAGE = 50;
// A longer log is hashed again only when that is asked for.
const EVENTS_VERIFIED_UNASKED = 50_000;

/** @param {Visit} visit */
function verification({ project, signal }) {
  const element = h('div', 'region', notice('busy', 'Checking the chain'));
  const projectId = project().id;
  const caveat = h(
    'div',
    'muted',
    prose(
      'This is the controller’s word. `snodo audit verify` checks it against what your machine has seen.',
    ),
  );
  /** @param {unknown} error */
  const report = (error) =>
    fill(
      element,
      hasCode(error, 'DATA_LOSS')
        ? notice(
            'fail',
            h('strong', {}, 'The log does not verify'),
            h('div', {}, prose(messageOf(error))),
          )
        : failure(error),
    );

  async function verify() {
    let verified = '0';
    await stream('VerifyAuditLog', { projectId }, signal, ({ verifiedCount, eventCount }) => {
      verified = verifiedCount;
      fill(
        element,
        notice(
          'busy',
          `Hashing the chain: ${number(verifiedCount)} of ${count(eventCount, 'event')}`,
          caveat,
        ),
      );
    });
    fill(
      element,
      notice(
        'pass',
        h('strong', {}, 'Verified. '),
        `The chain of ${count(verified, 'event')} is intact, and fits what was signed.`,
        caveat,
      ),
    );
  }

  // A checkpoint's second line is its size.
  call('GetCheckpoint', { projectId }, signal)
    .then(({ checkpoint }) => {
      const size = Number(checkpoint.split('\n')[1]);
      if (size <= EVENTS_VERIFIED_UNASKED) return verify();
      return fill(
        element,
        notice(
          'info',
          h('strong', {}, 'Signed. '),
          `A checkpoint covers ${count(size, 'event')}, each of which was verified as it was added to one. `,
          h(
            'button',
            { class: 'link', onclick: () => verify().catch(report) },
            'Hash them all again',
          ),
          caveat,
        ),
      );
    })
    .catch(report);
  return element;
}

/** @param {URLSearchParams} query */
function searchForm(query) {
  /** @type {(name: string, title: string, more?: import('../scripts/dom.js').Attributes) => HTMLInputElement} */
  const field = (name, title, more = {}) =>
    h('input', {
      id: `search-${name}`,
      name,
      type: 'search',
      placeholder: title,
      'aria-label': title,
      value: query.get(name) ?? '',
      ...more,
    });
  const fields = [
    field('text', 'Words in the event'),
    field('type', 'Type', { list: 'types' }),
    field('task', 'Task id'),
  ];
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = address(
      'audit',
      '',
      Object.fromEntries(fields.map(({ name, value }) => [name, value.trim()])),
    );
  };
  return h(
    'form',
    { class: 'search', role: 'search', onsubmit },
    fields,
    h(
      'datalist',
      { id: 'types' },
      STORY_TYPES.map((value) => h('option', { value })),
    ),
    h('button', 'button', 'Search'),
  );
}

/** @param {AuditEvent} event */
function eventRow(event) {
  const { tone, title, detail } = storyOf(event);
  const task = String(event.data.task_ref ?? '');
  const row = h(
    'details',
    `event ${tone}`,
    h(
      'summary',
      { 'data-row': true },
      h('span', 'muted number wide', event.sequence),
      h('time', 'muted', event.timestamp && moment(event.timestamp)),
      h('span', 'type', icon(tone), h('code', {}, event.event_type)),
      h('span', 'gist', title, title && detail && ' · ', h('span', 'muted', detail)),
      h('span', 'wide', task && taskLink(task)),
    ),
  );
  row.addEventListener('toggle', () => append(row, eventSource(event)), { once: true });
  return row;
}

/** @type {import('./index.js').Render} */
export async function auditPage(visit) {
  const { query, signal } = visit;
  const [text, eventType, taskId] = ['text', 'type', 'task'].map((name) => query.get(name) ?? '');
  const request = { projectId: visit.project().id, text, eventType, taskId };
  const [news, rows, foot] = [h('div', 'region'), h('div', 'card events'), h('div', 'region')];
  let eventCount = 0;

  /**
   * Returns after the first answer. A search for something rare goes on, and shows how far it is.
   * @param {string} pageToken
   * @param {number} pageSize
   */
  async function search(pageToken, pageSize) {
    const page = await call('SearchEvents', { ...request, pageToken, pageSize }, signal);
    /** @type {(token: string, size: number) => Promise<void>} */
    const goOn = (token, size) => search(token, size).catch((error) => fill(foot, failure(error)));
    if (Number(page.eventsUnindexed) > 0) {
      fill(foot, indexing(page.eventsUnindexed));
      sleep(1000, signal).then(() => goOn(pageToken, pageSize));
      return;
    }
    eventCount ||= Number(page.eventCount);
    append(rows, page.lines.map(parseEvent).map(eventRow));
    if (!page.nextPageToken) {
      fill(
        foot,
        !rows.firstChild &&
          (text || eventType || taskId
            ? empty(
                'audit',
                'No event matches',
                'Each word must be in the event, and a type or an id must be whole.',
              )
            : empty('audit', 'No events', 'All that happens in the project is recorded here.')),
      );
    } else if (page.lines.length < pageSize) {
      fill(foot, notice('busy', `Searching: ${count(page.eventsLeft, 'earlier event')} to go`));
      goOn(page.nextPageToken, pageSize - page.lines.length);
    } else {
      const older = h('button', { id: 'older', class: 'button' }, 'Older');
      older.addEventListener('click', () => goOn(page.nextPageToken, PAGE), { once: true });
      fill(foot, h('div', 'pager', older));
    }
  }
  await search('', PAGE);

  // Rows do not move under the reader.
  visit.onChange(async () => {
    const added =
      Number(
        (await call('SearchEvents', { projectId: request.projectId, pageSize: 1 }, signal))
          .eventCount,
      ) - eventCount;
    if (added > 0 && eventCount > 0) {
      fill(
        news,
        notice(
          'info',
          `The log has ${count(added, 'new event')}. `,
          h(
            'button',
            { id: 'again', class: 'link', onclick: () => dispatchEvent(new Event('hashchange')) },
            'Refresh',
          ),
        ),
      );
    }
  });
  return [
    heading('Audit log', 'Every event, the latest first'),
    verification(visit),
    searchForm(query),
    news,
    rows,
    foot,
  ];
}
