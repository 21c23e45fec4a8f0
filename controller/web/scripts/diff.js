// Shows a unified diff, file by file.
import { append, h } from './dom.js';
import { count, number } from './format.js';
import { changeSize } from './tasks.js';

/** @typedef {{sign: string, text: string, before?: number, after?: number}} Line */
/** @typedef {{path: string, status: string, lines: Line[], insertions: number, deletions: number}} DiffFile */

// Files past this many lines stay closed, and are not drawn, until they are asked for.
const LINES_DRAWN_AT_ONCE = 3000;

/** @type {Record<string, string>} */
const CLASSES = { '+': 'added', '-': 'removed', '@': 'hunk', ' ': 'same', '': 'remark' };

/** @param {string} line Whether it names the mode that most files have, which goes without saying. */
const isOrdinary = (line) => /^(old|new) mode 100644 /.test(line);

/**
 * A file's own lines begin with a sign, so none can pass for a header.
 * @param {string} diff
 */
function parse(diff) {
  /** @type {DiffFile[]} */
  const files = [];
  let [inHeader, before, after] = [false, 0, 0];
  for (const line of diff.split('\n').filter(Boolean)) {
    if (line.startsWith('diff --git ')) {
      files.push({ path: '', status: '', lines: [], insertions: 0, deletions: 0 });
      inHeader = true;
      continue;
    }
    const file = files[files.length - 1];
    const [sign, text] = [line[0], line.slice(1)];
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (inHeader && (sign === '-' || sign === '+')) {
      if (line.slice(4) === '/dev/null') file.status = sign === '-' ? 'added' : 'deleted';
      else file.path = line.slice(4).replace(/^("?)[ab]\//, '$1');
      inHeader = sign === '-';
    } else if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      file.lines.push({ sign, text: line });
    } else if ('+- '.includes(sign)) {
      file.lines.push({
        sign,
        text,
        before: sign === '+' ? undefined : before++,
        after: sign === '-' ? undefined : after++,
      });
      if (sign === '+') file.insertions++;
      if (sign === '-') file.deletions++;
    } else if (!(inHeader && isOrdinary(line))) {
      file.lines.push({ sign: '', text: line });
    }
  }
  return files;
}

/**
 * Where lines were added in place of others, each one's counterpart.
 * @param {Line[]} lines
 */
function counterparts(lines) {
  /** @type {Map<number, Line>} */
  const pairs = new Map();
  const signs = lines.map((line) => line.sign || ' ').join('');
  for (const { index, 1: removed, 2: added } of signs.matchAll(/(-+)(\+*)/g)) {
    for (let i = index; i < index + Math.min(removed.length, added.length); i++)
      pairs.set(i, lines[i + removed.length]).set(i + removed.length, lines[i]);
  }
  return pairs;
}

/**
 * `text`, with the stretch of words that `other` lacks marked, unless they have little in common.
 * @param {string} text
 * @param {string} other
 */
function marked(text, other) {
  const [ours, theirs] = [text, other].map((line) => line.match(/[\p{L}\p{M}\p{N}_]+|[^]/gu) ?? []);
  const most = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < most && ours[head] === theirs[head]) head++;
  while (head + tail < most && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const [start, end] = [ours.slice(0, head).join(''), ours.slice(ours.length - tail).join('')];
  if (3 * (start + end).trim().length < Math.max(text.trim().length, other.trim().length))
    return text;
  return [start, h('mark', {}, ours.slice(head, ours.length - tail).join('')), end];
}

/** @param {Line[]} lines */
function drawLines(lines) {
  const pairs = counterparts(lines);
  return h(
    'div',
    'lines',
    lines.map(({ sign, text, before, after }, i) => {
      const other = pairs.get(i);
      return h(
        'div',
        `line ${CLASSES[sign]}`,
        h('span', 'gutter', before),
        h('span', 'gutter', after),
        h('span', 'sign', sign !== '@' && sign),
        h('code', {}, other ? marked(text, other.text) : text),
      );
    }),
  );
}

/**
 * @param {DiffFile} file
 * @param {boolean} open
 */
function drawFile(file, open) {
  const details = h(
    'details',
    { class: 'file', open },
    h(
      'summary',
      { 'data-row': true },
      h('span', 'path', file.path),
      file.status && h('span', 'chip', file.status),
      changeSize(file),
    ),
  );
  const draw = () => append(details, drawLines(file.lines));
  if (open) draw();
  else details.addEventListener('toggle', draw, { once: true });
  return details;
}

/** @param {string} diff */
export function diffView(diff) {
  let drawn = 0;
  const files = parse(diff).map((file) => {
    const open = drawn + file.lines.length <= LINES_DRAWN_AT_ONCE;
    if (open) drawn += file.lines.length + 1;
    return drawFile(file, open);
  });
  const closed = files.filter((file) => !file.open).length;
  return h(
    'div',
    'stack tight',
    h(
      'p',
      'muted',
      count(files.length, 'file'),
      closed > 0 && `. For length, ${number(closed)} of them stay closed until you open them.`,
    ),
    files,
  );
}
