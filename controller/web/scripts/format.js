// Values as people read them.

const decoder = new TextDecoder();

/** @param {Bytes} bytes */
export function text(bytes) {
  const binary = atob(bytes);
  const octets = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) octets[i] = binary.charCodeAt(i);
  return decoder.decode(octets);
}

/**
 * `word('TASK_STATE_LANDED', 'TASK_STATE')` is `landed`. An unspecified value is empty.
 * @param {Enum} value
 * @param {string} prefix
 */
export function word(value, prefix) {
  return value
    .slice(prefix.length + 1)
    .toLowerCase()
    .replace(/^unspecified$/, '');
}

/** @param {string} words */
export const sentence = (words) => words.charAt(0).toUpperCase() + words.slice(1);

/** @param {string} name Such as `task_merged`. */
export const label = (name) => sentence(name.replaceAll('_', ' '));

/** @param {number | Int64} value */
export const number = (value) => Number(value).toLocaleString('en');

/**
 * @param {number | Int64} value
 * @param {string} noun
 */
export const count = (value, noun) => `${number(value)} ${noun}${Number(value) === 1 ? '' : 's'}`;

/** @param {number[]} values */
export const sum = (values) => values.reduce((a, b) => a + b, 0);

/** @param {string} hash */
export const short = (hash) => hash.slice(0, 10);

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.5) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  const [small, large, unit] = seconds < 3599.5 ? ['s', 'min', 1] : ['min', 'h', 60];
  const whole = Math.round(seconds / unit);
  return `${Math.floor(whole / 60)} ${large}${whole % 60 ? ` ${whole % 60} ${small}` : ''}`;
}

/** @param {number} dollars */
export function money(dollars) {
  if (dollars > 0 && dollars < 0.00005) return '<$0.0001';
  const maximumFractionDigits = dollars < 0.1 ? 4 : 2;
  return dollars.toLocaleString('en', {
    style: 'currency',
    currency: 'USD',
    maximumFractionDigits,
  });
}

/**
 * A call whose price is not known is never shown as free.
 * @param {Usage[]} usage
 */
export function cost(usage) {
  const calls = sum(usage.map((part) => Number(part.calls)));
  const priced = sum(usage.map((part) => Number(part.pricedCalls)));
  if (calls === 0) return '–';
  if (priced === 0) return 'unknown';
  return `${priced < calls ? '≥ ' : ''}${money(sum(usage.map((part) => part.cost)))}`;
}

/** @param {Timestamp} time */
export const clock = (time) => new Date(time).toLocaleTimeString('en-GB');

/** @param {Timestamp} time */
export const moment = (time) => `${new Date(time).toLocaleDateString('sv')} ${clock(time)}`;

/** @param {Timestamp} time */
export function age(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return `${count(Math.floor(minutes / (24 * 60)), 'day')} ago`;
}
