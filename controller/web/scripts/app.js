// Opens the page that the address names, and tells it when its project has changed.
import { PAGES } from '../pages/index.js';
import { call, hasCode, messageOf, stream } from './api.js';
import { fill } from './dom.js';
import { makeFrame } from './frame.js';
import { listenForKeys } from './keys.js';
import { keepReading, sleep } from './live.js';
import { address, empty, failure, notice, refreshAges } from './widgets.js';

const PROJECT = 'snodo.project';
// A busy project is looked at no more often than the first. The second is for what no event announces.
const [LEAST_INTERVAL, MOST_INTERVAL] = [300, 3000];

function route() {
  const [, path = '', argument = '', search = ''] =
    /^#\/([^/?]*)\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { path: path || 'inbox', argument, query: new URLSearchParams(search) };
}

export class App {
  /** @type {ConsoleProject[]} */
  #projects = [];
  #projectId = '';
  #offline = false;
  // The page could not be opened for that.
  #cutOff = false;
  /** @type {(() => Promise<void>)[]} */
  #listeners = [];
  #visit = new AbortController();
  #watch = new AbortController();
  // Aborted when something may have changed.
  #quiet = new AbortController();
  #frame;
  #team;

  /** @param {Parameters<typeof makeFrame>[1]} user */
  constructor(user) {
    this.#frame = makeFrame(PAGES, user);
    this.#team = user.team;
  }

  /** Returns when the session has ended. */
  async run() {
    this.#projects = (await call('ListConsoleProjects', {})).projects;
    fill(document.body, this.#frame.element);
    listenForKeys(PAGES);
    addEventListener('hashchange', () => this.#open());
    document.addEventListener('visibilitychange', () => this.#quiet.abort());
    this.#open();
    for (;;) {
      await sleep(MOST_INTERVAL, this.#quiet.signal);
      this.#quiet = new AbortController();
      if (!document.hidden && !(await this.#refresh())) return;
      await new Promise((resolve) => setTimeout(resolve, LEAST_INTERVAL));
    }
  }

  /** Returns whether the session still holds. */
  async #refresh() {
    try {
      this.#projects = (await call('ListConsoleProjects', {})).projects;
      this.#offline = false;
      const regranted = this.#projectId ? !this.#find(this.#projectId) : this.#projects.length > 0;
      if (regranted || this.#cutOff) this.#open();
      else await Promise.all(this.#listeners.map((listener) => listener()));
    } catch (error) {
      if (hasCode(error, 'UNAUTHENTICATED')) return false;
      this.#offline = hasCode(error, 'UNAVAILABLE');
    }
    this.#showFrame();
    refreshAges();
    return true;
  }

  /** @param {string | null} id */
  #find(id) {
    return this.#projects.find((project) => project.id === id);
  }

  #showFrame() {
    const { path } = route();
    this.#frame.show({
      projects: this.#projects,
      projectId: this.#projectId,
      path,
      offline: this.#offline,
    });
    const pending = this.#find(this.#projectId)?.pendingCount;
    const title = this.#frame.main.querySelector('h1')?.textContent;
    document.title = `${pending ? `(${pending}) ` : ''}${title ? `${title} · ` : ''}snodo`;
  }

  /** @param {string} projectId */
  #enter(projectId) {
    if (projectId === this.#projectId) return;
    this.#projectId = projectId;
    this.#watch.abort();
    if (!projectId) return;
    localStorage.setItem(PROJECT, projectId);
    this.#watch = new AbortController();
    keepReading(this.#watch.signal, (signal) =>
      stream('WatchProject', { projectId }, signal, () => this.#quiet.abort()),
    );
  }

  /** @param {AbortSignal} signal */
  async #render(signal) {
    const { path, argument, query } = route();
    const page = PAGES.find((each) => each.path === path);
    const render = argument ? page?.renderOne : page?.render;
    const asked = query.get('project');
    const project =
      [asked, this.#projectId, localStorage.getItem(PROJECT)]
        .map((id) => this.#find(id))
        .find(Boolean) ?? this.#projects.at(0);
    this.#enter(project?.id ?? '');
    if (!render) return empty('info', 'There is no such page', 'Choose one from the menu.');
    if (!project) {
      return empty(
        'inbox',
        'No projects yet',
        this.#team
          ? 'An administrator gives you access to one with `snodo admin grant`.'
          : 'In a git repository, run `snodo init` and then `snodo run`.',
      );
    }
    if (asked && asked !== project.id)
      return empty(
        'info',
        'You cannot view that project',
        'It is not on this server, or you have no access to it.',
      );
    // So that the address can be shared. A task's id says which project it is of.
    if (this.#projects.length > 1 && !(path === 'tasks' && argument))
      history.replaceState(
        null,
        '',
        address(path, decodeURIComponent(argument), {
          ...Object.fromEntries(query),
          project: project.id,
        }),
      );
    const listeners = this.#listeners;
    return render({
      argument: decodeURIComponent(argument),
      query,
      signal,
      team: this.#team,
      project: () => this.#find(this.#projectId) ?? project,
      enter: (id) => this.#enter(id),
      onChange: (listener) => listeners.push(listener),
      refresh: () => this.#quiet.abort(),
    });
  }

  async #open() {
    this.#visit.abort();
    const { signal } = (this.#visit = new AbortController());
    this.#listeners = [];
    const { main } = this.#frame;
    this.#cutOff = false;
    const rendering = this.#render(signal).catch((error) => {
      this.#cutOff ||= !signal.aborted && hasCode(error, 'UNAVAILABLE');
      return hasCode(error, 'NOT_FOUND')
        ? empty('info', 'Not found', messageOf(error))
        : failure(error);
    });
    this.#showFrame();
    main.ariaBusy = 'true';
    const slow = setTimeout(() => signal.aborted || fill(main, notice('busy', 'Loading')), 500);
    const content = await rendering;
    clearTimeout(slow);
    if (signal.aborted) return;
    fill(main, content);
    main.ariaBusy = 'false';
    if (!main.contains(document.activeElement)) main.focus();
    scrollTo(0, 0);
    this.#showFrame();
  }
}
