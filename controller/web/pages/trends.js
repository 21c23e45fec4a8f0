// Charts of outcomes, time and cost.
import { call } from '../scripts/api.js';
import { barChart } from '../scripts/chart.js';
import { h } from '../scripts/dom.js';
import { cost, duration, label, money, number, sum } from '../scripts/format.js';
import { region } from '../scripts/live.js';
import { address, card, empty, heading, indexing, usageTable } from '../scripts/widgets.js';

const RANGES = [7, 30, 90, 365];

/** @type {[name: string, colour: string, matches: RegExp][]} The first that matches an outcome has it. */
const OUTCOMES = [
  ['Landed', 'var(--chart-green)', /^landed$/],
  ['Passed, not landed', 'var(--chart-teal)', /^(completed|unmerged)$/],
  ['Escalated', 'var(--chart-amber)', /^escalate$/],
  ['Blocked', 'var(--chart-red)', /^blocker$/],
  ['Error', 'var(--chart-violet)', /_error$/],
  ['Given up', 'var(--chart-grey)', /^/],
];
const ROLE_COLOURS = ['blue', 'teal', 'amber', 'violet', 'red', 'grey'].map(
  (name) => `var(--chart-${name})`,
);

/** @param {TrendDay[]} days */
function outcomeSeries(days) {
  return OUTCOMES.map(([name, colour], i) => ({
    name,
    colour,
    values: days.map((day) =>
      sum(
        Object.entries(day.outcomes)
          .filter(([outcome]) => OUTCOMES.findIndex(([, , matches]) => matches.test(outcome)) === i)
          .map(([, jobs]) => jobs),
      ),
    ),
  }));
}

/**
 * @param {TrendDay[]} days
 * @param {(usage: Usage) => number} measure
 */
function roleSeries(days, measure) {
  const roles = [...new Set(days.flatMap((day) => day.usage.map(({ role }) => role)))].sort();
  return roles.map((role, i) => ({
    name: label(role),
    colour: ROLE_COLOURS[i % ROLE_COLOURS.length],
    values: days.map((day) => sum(day.usage.filter((part) => part.role === role).map(measure))),
  }));
}

/** @param {Calls['GetTrends'][1]} trends */
function charts({ days, medianSeconds }) {
  const dates = days.map(({ date }) => date);
  const outcomes = outcomeSeries(days);
  const totals = outcomes.map(({ values }) => sum(values));
  const jobs = sum(totals);
  const usage = days.flatMap((day) => day.usage);
  if (jobs === 0 && usage.length === 0)
    return empty(
      'trends',
      'Nothing ran in these days',
      'Outcomes, time and cost appear here as jobs end.',
    );
  const unpriced = sum(usage.map((part) => Number(part.calls) - Number(part.pricedCalls)));
  /** @type {(name: string, value: string, note?: string) => HTMLElement} */
  const tile = (name, value, note) =>
    h(
      'div',
      'card tile',
      h('span', 'muted', name),
      h('strong', {}, value),
      h('span', 'muted small', note),
    );
  return [
    h(
      'div',
      'tiles',
      tile('Jobs', number(jobs), `${number(totals[2])} went to a person`),
      tile('Landed', number(totals[0]), `${Math.round((100 * totals[0]) / (jobs || 1))}% of jobs`),
      tile('Median time', jobs ? duration(medianSeconds) : '–', 'of a job'),
      tile(
        'Cost',
        cost(usage),
        unpriced ? `${number(unpriced)} of the calls have no price` : 'of all model calls',
      ),
    ),
    barChart(
      'Jobs, by outcome',
      dates,
      outcomes.filter((_, i) => totals[i] > 0),
      number,
      { units: [1] },
    ),
    h(
      'div',
      'grid halves',
      barChart(
        'Time of a job',
        dates,
        [
          {
            name: 'Median',
            colour: 'var(--chart-blue)',
            values: days.map((day) => day.medianSeconds),
          },
          {
            name: '90th percentile',
            colour: 'var(--chart-pale)',
            values: days.map((day) => day.ninetiethPercentileSeconds),
          },
        ],
        duration,
        { overlaid: true, units: [3600, 60] },
      ),
      unpriced > 0 && usage.every((part) => part.cost === 0)
        ? barChart(
            'Tokens, by role',
            dates,
            roleSeries(days, (part) => Number(part.promptTokens) + Number(part.completionTokens)),
            number,
          )
        : barChart(
            'Cost, by role',
            dates,
            roleSeries(days, (part) => part.cost),
            money,
          ),
    ),
    usage.length > 0 && card('Model calls', usageTable(usage)),
  ];
}

/** @type {import('./index.js').Render} */
export async function trendsPage(visit) {
  const days = RANGES.find((range) => String(range) === visit.query.get('days')) ?? 30;
  const load = () => call('GetTrends', { projectId: visit.project().id, days }, visit.signal);
  const body = region(
    (/** @type {Calls['GetTrends'][1]} */ shown) =>
      indexing(shown.eventsUnindexed) || charts(shown),
  );
  let trends = await load();
  body.show(trends);
  // Sums over many days hardly move, and are not worth a busy server's time.
  visit.onChange(async () => {
    if (Number(trends.eventsUnindexed) > 0) body.show((trends = await load()));
  });
  return [
    heading(
      'Trends',
      'By the day, in UTC',
      h(
        'nav',
        { class: 'segments', 'aria-label': 'Days' },
        RANGES.map((range) =>
          h(
            'a',
            {
              href: address('trends', '', { days: String(range) }),
              'aria-current': range === days && 'true',
            },
            `${range} days`,
          ),
        ),
      ),
    ),
    body.element,
  ];
}
