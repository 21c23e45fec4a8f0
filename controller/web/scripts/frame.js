// What surrounds every page.
import { h } from './dom.js';
import { number } from './format.js';
import { icon } from './icons.js';
import { keysDialog, showKeys } from './keys.js';
import { region } from './live.js';
import { address, notice, prose } from './widgets.js';

const THEME = 'snodo.theme';

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? '';
}

// Choosing what the system has goes back to following the system.
function switchTheme() {
  if (localStorage.getItem(THEME)) localStorage.removeItem(THEME);
  else
    localStorage.setItem(
      THEME,
      matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark',
    );
  applyTheme();
}

export const brand = () => h('div', 'brand', h('img', { src: 'icon.svg', alt: '' }), 'snodo');

/**
 * @typedef {object} FrameState
 * @property {ConsoleProject[]} projects
 * @property {string} projectId
 * @property {string} path The current page's.
 * @property {boolean} offline
 */

/**
 * @param {import('../pages/index.js').Page[]} pages
 * @param {{name: string, team: boolean, signOut: () => void}} user
 */
export function makeFrame(pages, user) {
  const main = h('main', { tabindex: -1 });
  const picker = region(
    (/** @type {Omit<FrameState, 'offline'>} */ { projects, projectId, path }) => {
      const select = h(
        'select',
        { id: 'project', 'aria-label': 'Project' },
        projects.map(({ id, displayName, pendingCount }) =>
          h(
            'option',
            { value: id, selected: id === projectId, title: id },
            displayName || id,
            id !== projectId && pendingCount > 0 && ` (${number(pendingCount)})`,
          ),
        ),
      );
      select.addEventListener(
        'change',
        () => (location.hash = address(path, '', { project: select.value })),
      );
      return projects.length > 0 && select;
    },
  );
  const links = region((/** @type {{path: string, pending: number}} */ { path, pending }) =>
    pages.map((page) =>
      h(
        'a',
        { href: address(page.path), 'aria-current': page.path === path && 'page' },
        icon(page.icon),
        page.title,
        page.path === 'inbox' && pending > 0 && h('span', 'count', number(pending)),
      ),
    ),
  );
  const link = region(
    (/** @type {boolean} */ offline) =>
      offline &&
      notice(
        'warn',
        prose(
          `The controller does not answer, so this may be out of date.${user.team ? '' : ' `snodo dashboard --web` starts it.'}`,
        ),
      ),
  );
  /** @type {(name: import('./icons.js').IconName, title: string, onclick: () => void) => HTMLElement} */
  const tool = (name, title, onclick) =>
    h('button', { class: `tool ${name}`, title, 'aria-label': title, onclick }, icon(name));

  return {
    main,
    element: h(
      'div',
      'frame',
      h('button', { class: 'button skip', onclick: () => main.focus() }, 'Skip to the page'),
      h(
        'div',
        'side',
        brand(),
        picker.element,
        h('nav', { 'aria-label': 'Sections' }, links.element),
        h(
          'div',
          'account',
          h('span', { title: user.name }, user.name),
          tool('keys', 'Keys', showKeys),
          tool('theme', 'Light or dark', switchTheme),
          tool('leave', 'Sign out', user.signOut),
        ),
      ),
      h('div', 'content', link.element, main),
      keysDialog(pages),
    ),
    /** @param {FrameState} state */
    show({ projects, projectId, path, offline }) {
      picker.show({ projects, projectId, path });
      links.show({ path, pending: projects.find(({ id }) => id === projectId)?.pendingCount ?? 0 });
      link.show(offline);
    },
  };
}
