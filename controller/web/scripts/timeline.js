// Who did and judged what, when and at what cost, job by job.
import { call } from './api.js';
import { fill, h } from './dom.js';
import { parseEvent, storyOf } from './events.js';
import { verdictRow } from './findings.js';
import { clock, cost, duration, label, moment } from './format.js';
import { icon } from './icons.js';
import { jobBadge } from './tasks.js';
import { address, byline, failure, indexing, usageTable } from './widgets.js';

// Bookkeeping, and what the events beside it tell already. The audit page has them all.
const UNTOLD = new Set([
  'governance_check',
  'token_issued',
  'token_consumed',
  'verification_executed',
  'task_classified',
  'wave_created',
  'disagreement_escalated',
  'merge_offered',
  'push_offered',
]);

/**
 * The earliest first.
 * @param {Task} task
 * @param {AbortSignal} signal
 */
async function loadEvents({ projectId, id }, signal) {
  /** @type {AuditEvent[]} */
  const events = [];
  for (let pageToken = ''; ;) {
    const page = await call(
      'SearchEvents',
      { projectId, taskId: id, pageSize: 500, pageToken },
      signal,
    );
    events.push(...page.lines.map(parseEvent));
    pageToken = page.nextPageToken;
    if (!pageToken) return { events: events.reverse(), unindexed: page.eventsUnindexed };
  }
}

/** @type {(event: AuditEvent) => Record<string, any>[]} */
const resultsOf = (event) => (event.event_type === 'validate' ? (event.data.results ?? []) : []);

/**
 * @param {Job} job
 * @param {AuditEvent[]} events
 */
function drawEvents(job, events) {
  const judges = events
    .flatMap(resultsOf)
    .filter((result) => !result.reused)
    .map((result) => result.validator_id);
  /** @param {Record<string, any>} result Calls are summed by job, so a judge of several rounds has one cost. */
  const price = ({ validator_id: id, reused }) => {
    const usage = job.usage.filter((part) => part.validatorId === id);
    if (reused || usage.length === 0) return reused ? 'reused' : '';
    const rounds = judges.filter((judge) => judge === id).length;
    return `${usage.map((part) => part.model).join(', ')} · ${cost(usage)}${rounds > 1 ? ` for ${rounds} rounds` : ''}`;
  };
  return h(
    'ol',
    'timeline',
    events
      .filter((event) => !UNTOLD.has(event.event_type))
      .map((event) => {
        const { tone, title, detail } = storyOf(event);
        return h(
          'li',
          tone,
          h('time', { title: moment(event.timestamp) }, clock(event.timestamp)),
          icon(tone),
          h(
            'div',
            {},
            h('strong', {}, title || label(event.event_type)),
            detail && event.event_type !== 'task_submitted' && h('div', 'said', detail),
            resultsOf(event).map((result) =>
              verdictRow(
                {
                  validatorId: result.validator_id,
                  justification: result.justification,
                  error: result.error,
                  skipped: result.skipped,
                  authorized: result.authorized,
                },
                result.severity,
                price(result),
              ),
            ),
          ),
        );
      }),
  );
}

/**
 * @param {Job[]} jobs
 * @param {AuditEvent[]} events
 */
function drawJobs(jobs, events) {
  /** @param {AuditEvent} event */
  const jobOf = (event) =>
    jobs.findLast((job) => Date.parse(job.startTime) <= Date.parse(event.timestamp)) ?? jobs[0];
  return jobs.map((job, i) =>
    h(
      'section',
      'card',
      h(
        'h2',
        {},
        `Job ${i + 1}`,
        jobBadge(job),
        byline(
          moment(job.startTime),
          job.endTime && duration((Date.parse(job.endTime) - Date.parse(job.startTime)) / 1000),
          job.usage.length > 0 && cost(job.usage),
        ),
      ),
      drawEvents(
        job,
        events.filter((event) => jobOf(event) === job),
      ),
      job.usage.length > 0 && usageTable(job.usage),
    ),
  );
}

/** @param {import('./live.js').Visit} visit */
export function timelinePanel(visit) {
  const element = h('div', 'stack');
  let shown = '';
  return {
    element,
    /** @param {Task} task */
    async update(task) {
      const version = JSON.stringify([task.revision, task.jobs]);
      if (version === shown) return;
      try {
        const { events, unindexed } = await loadEvents(task, visit.signal);
        fill(
          element,
          indexing(unindexed),
          drawJobs(task.jobs, events),
          h(
            'p',
            {},
            h(
              'a',
              { href: address('audit', '', { task: task.id }) },
              'Every event of this task, in the audit log',
            ),
          ),
        );
        if (Number(unindexed) === 0) shown = version;
      } catch (error) {
        fill(element, failure(error));
      }
    },
  };
}
