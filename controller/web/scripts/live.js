// Keeps what is shown up to date.
import { fill, h } from './dom.js';

/**
 * What a page is given each time that it is opened.
 * @typedef {object} Visit
 * @property {string} argument What follows the page's path.
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal Aborted when the page is left.
 * @property {boolean} team
 * @property {() => ConsoleProject} project As it stands now.
 * @property {(id: string) => void} enter Makes that project the current one.
 * @property {(refresh: () => Promise<void>) => void} onChange For when anything may have changed.
 * @property {() => void} refresh Says that something has.
 */

/**
 * Resolves early if `signal` is aborted.
 * @param {number} milliseconds
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      signal.removeEventListener('abort', wake);
      resolve();
    };
    signal.addEventListener('abort', wake);
    setTimeout(wake, signal.aborted ? 0 : milliseconds);
  });
}

/**
 * Calls `read` again whenever it fails, until it succeeds or `signal` is aborted. It is cut off
 * while the tab is hidden, since a browser gives all tabs only six connections between them.
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<void>} read
 */
export async function keepReading(signal, read) {
  while (!signal.aborted) {
    const attempt = new AbortController();
    const either = AbortSignal.any([signal, attempt.signal]);
    document.addEventListener('visibilitychange', () => attempt.abort(), { signal: either });
    const ended =
      !document.hidden &&
      (await read(either).then(
        () => true,
        () => false,
      ));
    if (!ended) await sleep(document.hidden ? 60_000 : 2000, either);
    attempt.abort();
    if (ended) return;
  }
}

/**
 * An element that is drawn again only when its data differs, so that what the reader has opened or
 * selected stays.
 * @template T
 * @param {(data: T) => import('./dom.js').Child} render
 */
export function region(render) {
  const element = h('div', 'region');
  let shown = '';
  /** @param {T} data */
  const show = (data) => {
    const now = JSON.stringify([data]);
    if (now !== shown) fill(element, render(data));
    shown = now;
  };
  return { element, show };
}

/**
 * A region that loads its data now, and whenever anything may have changed.
 * @template T
 * @param {Visit} visit
 * @param {() => Promise<T>} load
 * @param {(data: T) => import('./dom.js').Child} render
 */
export async function live(visit, load, render) {
  const { element, show } = region(render);
  const refresh = async () => show(await load());
  await refresh();
  visit.onChange(refresh);
  return element;
}
