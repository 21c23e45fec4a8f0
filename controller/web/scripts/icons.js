// Line drawings on a grid of 20.
import { svg } from './dom.js';

const RING = 'M10 2.5a7.5 7.5 0 1 0 0 15a7.5 7.5 0 0 0 0-15';
const SHIELD = 'M10 2.5l6 2.2v4.8c0 3.7-2.4 6.4-6 8c-3.6-1.6-6-4.3-6-8V4.7z';

const PATHS = {
  inbox: 'M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4',
  tasks: 'M8 5h9M8 10h9M8 15h9M3.5 5h1M3.5 10h1M3.5 15h1',
  plans: 'M3 4h4v12H3zM9 4h3.5v8H9zM14.5 4H17v5h-2.5z',
  lanes: 'M6 3v14M6 7c0 4 8 2 8 6v4M3.5 14.5L6 17l2.5-2.5',
  workers: 'M3 4h14v5H3zM3 11h14v5H3zM6 6.5h.5M6 13.5h.5',
  councils: 'M2.5 3.5h10v7H7l-2.5 2.5v-2.5h-2zM15 7.5h2.5v7h-2V17L13 14.5H8.5V13',
  protocol: SHIELD,
  audit: 'M5 2.5h7l3 3v12H5zM8 9h4M8 12.5h4',
  trends: 'M3 3v14h14M7 13V9M11 13V6M15 13v-3',
  verified: `${SHIELD}M7.3 10l2 2l3.5-4`,
  pass: `${RING}M6.8 10.2l2.2 2.2l4.2-4.6`,
  warn: 'M10 3l7.5 13.5h-15zM10 8.5v3.3M10 14v.2',
  fail: `${RING}M7.5 7.5l5 5M12.5 7.5l-5 5`,
  busy: 'M10 2.5a7.5 7.5 0 1 1-7.5 7.5',
  idle: RING,
  info: `${RING}M10 9.5v4M10 6.5v.2`,
  theme: `${RING}M10 2.5v15M10 6l4.5-2M10 10l7-3M10 14l7.3-3`,
  keys: 'M2.5 5h15v10h-15zM6 12h8M6 8.5h.2M10 8.5h.2M14 8.5h.2',
  leave: 'M8 3H4v14h4M8.5 10H17M14 7l3 3l-3 3',
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const attributes = { class: `icon icon-${name}`, viewBox: '0 0 20 20', 'aria-hidden': 'true' };
  return svg('svg', attributes, svg('path', { d: PATHS[name] }));
}
