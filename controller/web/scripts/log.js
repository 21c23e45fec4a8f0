// The lines that a task or a plan prints as it runs.
import { stream } from './api.js';
import { append, fill, h } from './dom.js';
import { clock, moment, text, word } from './format.js';
import { keepReading } from './live.js';
import { toneOf } from './tasks.js';
import { notice } from './widgets.js';

/** @param {LogLine} line */
export function logLine({ time, text: bytes, severity }) {
  return h(
    'div',
    toneOf(word(severity, 'SEVERITY')),
    h('time', { title: moment(time) }, clock(time)),
    h('span', {}, text(bytes)),
  );
}

/** @param {HTMLElement[]} lines */
export const logView = (lines) =>
  h('div', { class: 'log', role: 'log', tabindex: 0, 'aria-label': 'Log' }, lines);

/** @param {import('./live.js').Visit} visit */
export function logPanel(visit) {
  const element = logView([]);
  // Why nothing is happening, which belongs where it is always seen.
  const waiting = h('div', 'region');
  let [cursor, revision, following] = ['0', 0, false];

  /** @param {Streams['WatchTask'][1]} news */
  function take({ progress, task, waitingReason }) {
    const atEnd = element.scrollTop + element.clientHeight >= element.scrollHeight - 20;
    append(element, progress.map(logLine));
    if (atEnd) element.scrollTop = element.scrollHeight;
    cursor = progress.at(-1)?.cursor ?? cursor;
    fill(waiting, waitingReason && notice('warn', waitingReason));
    if (!task) return;
    revision = Number(task.revision);
    visit.refresh();
  }

  return {
    element,
    waiting,
    /** @param {Task} task The stream ends when it is at rest, and so is taken up again here. */
    async update({ id, revision: latest }) {
      if (following || Number(latest) <= revision) return;
      following = true;
      await keepReading(visit.signal, (signal) =>
        stream('WatchTask', { taskId: id, cursor }, signal, take),
      );
      following = false;
    },
  };
}
