// Draws a protocol's modes, and the events that lead from one to another.
import { h, svg } from './dom.js';

const [WIDTH, HEIGHT, GAP, RISE] = [150, 44, 56, 26];

/** @param {string} name */
const clipped = (name) => (name.length > 18 ? `${name.slice(0, 17)}…` : name);

/** @param {Protocol} protocol */
export function modeGraph({ modes, initialMode }) {
  // A transition may also lead to an ending, such as `complete`.
  const ids = [
    ...new Set([
      ...modes.map(({ id }) => id),
      ...modes.flatMap((mode) => mode.transitions.map(({ target }) => target)),
    ]),
  ];
  const middle = (/** @type {number} */ place) => place * (WIDTH + GAP) + WIDTH / 2;
  // Arrows forwards go above the row, and the others below. Those that overlap take different levels.
  /** @type {{from: number, to: number, event: string, side: number, level: number}[]} */
  const arrows = [];
  const transitions = modes
    .flatMap((mode, from) =>
      mode.transitions.map(({ event, target }) => ({ from, to: ids.indexOf(target), event })),
    )
    .sort((a, b) => Math.abs(a.to - a.from) - Math.abs(b.to - b.from));
  for (const { from, to, event } of transitions) {
    const side = to > from ? -1 : 1;
    const beneath = arrows.filter(
      (other) =>
        other.side === side &&
        (from === to
          ? other.from === from && other.to === to
          : Math.max(other.from, other.to) > Math.min(from, to) &&
            Math.min(other.from, other.to) < Math.max(from, to)),
    );
    arrows.push({
      from,
      to,
      event,
      side,
      level: 1 + Math.max(0, ...beneath.map(({ level }) => level)),
    });
  }
  const room = (/** @type {number} */ side) =>
    14 +
    RISE * Math.max(0, ...arrows.filter((arrow) => arrow.side === side).map(({ level }) => level));
  const [width, height] = [ids.length * (WIDTH + GAP) - GAP + 4, room(-1) + HEIGHT + room(1)];

  return h(
    'div',
    { class: 'graph', tabindex: 0 },
    svg(
      'svg',
      {
        '--width': `${width}px`,
        viewBox: `-2 ${-room(-1)} ${width} ${height}`,
        role: 'img',
        'aria-label': `Modes. ${transitions.map(({ from, to, event }) => `${ids[from]} goes to ${ids[to]} on ${event}.`).join(' ')}`,
      },
      arrows.map(({ from, to, event, side, level }) => {
        const inset = -side * Math.max(8, 52 - 18 * level);
        const [x1, x2] = [middle(from) + inset, middle(to) - inset];
        const edge = side < 0 ? 0 : HEIGHT;
        const y = edge + side * RISE * level;
        const turn = Math.sign(x2 - x1) * 8;
        return svg(
          'g',
          { class: 'arrow' },
          svg('path', {
            d:
              `M${x1} ${edge}V${y - side * 8}Q${x1} ${y} ${x1 + turn} ${y}H${x2 - turn}Q${x2} ${y} ${x2} ${y - side * 8}` +
              `V${edge + side}m-4 ${side * 5}l4 ${-side * 5}l4 ${side * 5}`,
          }),
          svg('text', { x: (x1 + x2) / 2, y: y - 6 }, event),
        );
      }),
      ids.map((id, place) =>
        svg(
          'g',
          {
            class: place >= modes.length ? 'ending' : id === initialMode ? 'mode initial' : 'mode',
          },
          svg('title', {}, id),
          svg('rect', {
            x: middle(place) - WIDTH / 2,
            width: WIDTH,
            height: HEIGHT,
            rx: place < modes.length ? 9 : HEIGHT / 2,
          }),
          svg('text', { x: middle(place), y: HEIGHT / 2 + 5 }, clipped(modes[place]?.name || id)),
        ),
      ),
    ),
  );
}
