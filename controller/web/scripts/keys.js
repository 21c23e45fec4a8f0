// Keys that move about. None of them decides anything.
import { h } from './dom.js';
import { address, facts } from './widgets.js';

/** @param {number} step */
function moveRow(step) {
  const rows = [...document.querySelectorAll('main [data-row]')].filter((row) =>
    row.checkVisibility(),
  );
  const at = rows.findIndex((row) => row === document.activeElement);
  const next = rows[at < 0 ? 0 : at + step];
  if (next instanceof HTMLElement) next.focus();
}

/** @param {string} selector */
function activate(selector) {
  const element = document.querySelector(selector);
  if (!(element instanceof HTMLElement)) return;
  element.focus();
  if (element.role === 'tab') element.click();
}

/** @type {[keys: string[], help: string, act: (key: string) => void][]} */
const KEYS = [
  [['j', 'k'], 'Next and previous row or file', (key) => moveRow(key === 'j' ? 1 : -1)],
  [['/'], 'Search', () => activate('main input[type=search]')],
  [
    ['1', '2', '3'],
    "A task's changes, timeline and log",
    (key) => activate(`[role=tab]:nth-child(${key})`),
  ],
  [['d'], 'Write the reason for a decision', () => activate('#reason')],
  [['?'], 'These keys', showKeys],
];

export function showKeys() {
  document.querySelector('dialog')?.showModal();
}

/** @param {import('../pages/index.js').Page[]} pages */
export function keysDialog(pages) {
  /** @param {string[]} keys */
  const caps = (keys) => keys.map((key) => h('kbd', {}, key));
  const dialog = h(
    'dialog',
    { 'aria-label': 'Keys' },
    h('h2', {}, 'Keys'),
    h(
      'div',
      'columns',
      facts(pages.map(({ title, key }) => [title, caps(['g', key])])),
      facts(KEYS.map(([keys, help]) => [help, caps(keys)])),
    ),
    h('button', { class: 'button', onclick: () => dialog.close() }, 'Close'),
  );
  return dialog;
}

/** @param {import('../pages/index.js').Page[]} pages */
export function listenForKeys(pages) {
  let going = false;
  addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]'))
      return;
    if (event.target instanceof HTMLElement && event.target.matches('input, textarea, select')) {
      if (event.key === 'Escape') event.target.blur();
      return;
    }
    const page = going && pages.find(({ key }) => key === event.key);
    const act = KEYS.find(([keys]) => keys.includes(event.key))?.[2];
    going = event.key === 'g';
    if (page) location.hash = address(page.path);
    else act?.(event.key);
    if (page || act) event.preventDefault();
  });
}
