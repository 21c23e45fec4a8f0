// The pages, in the order of the menu.
import { auditPage } from './audit.js';
import { councilPage, councilsPage } from './councils.js';
import { inboxPage } from './inbox.js';
import { lanesPage } from './lanes.js';
import { planPage, plansPage } from './plans.js';
import { protocolPage } from './protocol.js';
import { taskPage } from './task.js';
import { tasksPage } from './tasks.js';
import { trendsPage } from './trends.js';
import { workersPage } from './workers.js';

/** @typedef {(visit: import('../scripts/live.js').Visit) => Promise<import('../scripts/dom.js').Child>} Render */

/**
 * @typedef {object} Page
 * @property {string} path
 * @property {string} title
 * @property {import('../scripts/icons.js').IconName} icon
 * @property {string} key Opens it, after `g`.
 * @property {Render} render For `#/PATH`.
 * @property {Render} [renderOne] For `#/PATH/ARGUMENT`.
 */

/** @type {Page[]} */
export const PAGES = [
  { path: 'inbox', title: 'Inbox', icon: 'inbox', key: 'i', render: inboxPage },
  {
    path: 'tasks',
    title: 'Tasks',
    icon: 'tasks',
    key: 't',
    render: tasksPage,
    renderOne: taskPage,
  },
  {
    path: 'plans',
    title: 'Plans',
    icon: 'plans',
    key: 'p',
    render: plansPage,
    renderOne: planPage,
  },
  {
    path: 'councils',
    title: 'Councils',
    icon: 'councils',
    key: 'c',
    render: councilsPage,
    renderOne: councilPage,
  },
  { path: 'lanes', title: 'Lanes', icon: 'lanes', key: 'l', render: lanesPage },
  { path: 'workers', title: 'Workers', icon: 'workers', key: 'w', render: workersPage },
  { path: 'protocol', title: 'Protocol', icon: 'protocol', key: 'r', render: protocolPage },
  { path: 'audit', title: 'Audit log', icon: 'audit', key: 'a', render: auditPage },
  { path: 'trends', title: 'Trends', icon: 'trends', key: 'n', render: trendsPage },
];
