// Starts the console. Signing in or out loads it afresh, so nothing outlives a session.
import { call, hasCode, sessionKey } from './api.js';
import { App } from './app.js';
import { applyTheme } from './frame.js';
import { finishSignIn, showSignIn, signOut } from './signin.js';

applyTheme();
sessionKey.watch(() => location.reload());
addEventListener('hashchange', () => location.hash.startsWith('#/sign-in/') && location.reload());

// A link that has been used is no reason to turn away a browser that is signed in.
const refusal = await finishSignIn().catch((error) => error);
try {
  const { principal, token } = await call('WhoAmI', {});
  await new App({ name: principal.name, team: Boolean(token), signOut }).run();
  location.reload();
} catch (error) {
  await showSignIn(refusal ?? (hasCode(error, 'UNAUTHENTICATED') ? undefined : error));
}
