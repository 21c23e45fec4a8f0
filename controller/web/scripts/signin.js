// Gets a session, by a one-time link or from the server's OpenID provider.
import { post, sessionKey } from './api.js';
import { fill, h } from './dom.js';
import { text } from './format.js';
import { brand } from './frame.js';
import { address, failure, prose } from './widgets.js';

const ATTEMPT = 'snodo.sign-in';

/** @type {(action: string, body?: object) => Promise<any>} */
const session = async (action, body = {}) => (await post(`session/${action}`, body)).json();

/** Finishes the sign-in that the address holds, if any, and takes its secret out of the history. */
export async function finishSignIn() {
  const [, code, project = ''] = /^#\/sign-in\/(\w+)\/?([\w-]*)/.exec(location.hash) ?? [];
  const callback = new URLSearchParams(location.search);
  if (code) {
    const id = text(project.replaceAll('-', '+').replaceAll('_', '/'));
    history.replaceState(null, '', address('inbox', '', { project: id }));
    sessionKey.set((await session('redeem', { code })).key);
  } else if (callback.has('state')) {
    const { handle = '', hash = '' } = JSON.parse(sessionStorage.getItem(ATTEMPT) ?? '{}');
    sessionStorage.removeItem(ATTEMPT);
    history.replaceState(null, '', location.pathname + hash);
    sessionKey.set((await session('finish', { ...Object.fromEntries(callback), handle })).key);
  }
}

async function goToProvider() {
  const { url, handle } = await session('start');
  sessionStorage.setItem(ATTEMPT, JSON.stringify({ handle, hash: location.hash }));
  location.assign(url);
}

export async function signOut() {
  // Without its key the session is of no use, whether or not the controller has heard.
  await session('end').catch(() => {});
  sessionKey.clear();
  location.reload();
}

/** @param {unknown} [error] Why the last attempt failed. */
export async function showSignIn(error) {
  const problem = h('div', 'region', error ? failure(error) : null);
  /** @param {unknown} reason */
  const report = (reason) => fill(problem, failure(reason));
  const { team, oidc } = (await session('describe').catch(report)) ?? {};
  document.title = 'Sign in · snodo';
  fill(
    document.body,
    h(
      'main',
      'sign-in',
      brand(),
      h('h1', {}, 'Sign in'),
      problem,
      oidc &&
        h(
          'button',
          { class: 'button primary', onclick: () => goToProvider().catch(report) },
          'Sign in with single sign-on',
        ),
      h(
        'p',
        'muted',
        oidc ? 'Or get a one-time link' : 'Get a one-time link',
        prose(team ? ', after `snodo login`:' : ', in your project’s folder:'),
      ),
      h('pre', 'source', 'snodo dashboard --web'),
    ),
  );
}
