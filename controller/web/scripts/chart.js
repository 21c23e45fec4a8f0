// Stacked bars, one for each day.
import { fill, h } from './dom.js';
import { sum } from './format.js';
import { table } from './widgets.js';

/** @typedef {{name: string, colour: string, values: number[]}} Series */

/** @param {number} most The next round number at or above it, whose half is round too. */
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(most));
  const steps = unit === 1 ? [1, 2, 4, 6, 8] : [1, 1.2, 1.6, 2, 3, 4, 6, 8];
  return unit * (steps.find((step) => step * unit >= most) ?? 10);
}

/** @param {string} date */
const dayName = (date) =>
  new Date(date).toLocaleDateString('en-GB', { day: 'numeric', month: 'short', timeZone: 'UTC' });

/**
 * @param {string} title
 * @param {string[]} dates
 * @param {Series[]} series
 * @param {(value: number) => string} format
 * @param {{overlaid?: boolean, units?: number[]}} [options] Whether each series rises from zero, the
 *     later ones behind; and what the axis may count in, the largest first.
 */
export function barChart(title, dates, series, format, { overlaid = false, units = [] } = {}) {
  const heights = dates.map((_, day) =>
    series.map(
      ({ values }, i) => values[day] - (overlaid && i > 0 ? series[i - 1].values[day] : 0),
    ),
  );
  const most = Math.max(...heights.map(sum)) || 1;
  const unit = units.find((each) => each <= most) ?? 1;
  const top = unit * ceiling(Math.max(most / unit, units.includes(unit) ? 2 : 0));
  const legend = h('div', 'legend');
  /** @param {number} [day] The day to give the values of. */
  const explain = (day) =>
    fill(
      legend,
      day !== undefined && h('strong', {}, dayName(dates[day])),
      series.map(({ name, colour, values }) =>
        h(
          'span',
          { '--colour': colour },
          name,
          day !== undefined && h('strong', {}, format(values[day])),
        ),
      ),
    );
  explain();
  /** @type {[string, (day: number) => string, string][]} */
  const columns = series.map(({ name, values }) => [name, (day) => format(values[day]), 'number']);
  const figures = h('details', 'figures', h('summary', {}, 'As a table'));
  figures.addEventListener(
    'toggle',
    () =>
      figures.append(
        table([['Day', (day) => dates[day]], ...columns], [...dates.keys()].reverse()),
      ),
    { once: true },
  );
  return h(
    'section',
    'card chart',
    h('h2', {}, title),
    legend,
    h(
      'div',
      { class: 'plot', role: 'img', 'aria-label': `${title}. The table below has the figures.` },
      h(
        'div',
        'y-axis',
        [top, top / 2, 0].map((value) => h('span', {}, value ? format(value) : 0)),
      ),
      h(
        'div',
        { class: 'bars', onpointerleave: () => explain() },
        heights.map((parts, day) =>
          h(
            'div',
            { onpointerenter: () => explain(day) },
            parts.map(
              (part, i) =>
                part > 0 && h('i', { '--colour': series[i].colour, '--share': part / top }),
            ),
          ),
        ),
      ),
      h(
        'div',
        'x-axis',
        [0, dates.length >> 1, dates.length - 1].map((day) => h('span', {}, dayName(dates[day]))),
      ),
    ),
    figures,
  );
}
