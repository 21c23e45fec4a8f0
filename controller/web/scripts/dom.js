// Makes elements. A string only ever becomes text: nothing here parses markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

// Control characters but newline and tab, and those that reorder a line.
const UNPRINTABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

/** @param {string} text */
function printable(text) {
  return text
    .replaceAll('\r\n', '\n')
    .replace(UNPRINTABLE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/**
 * @param {ParentNode} parent
 * @param {Child[]} children
 */
export function append(parent, ...children) {
  for (const child of children.flat(2)) {
    if (child instanceof Node) parent.append(child);
    else if (child || child === 0) parent.append(printable(String(child)));
  }
}

/**
 * Replaces the children. If one had the focus, the one with the same `href` or `id` gets it.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  parent.replaceChildren();
  append(parent, ...children);
  const name = focused?.id ? 'id' : 'href';
  const value = focused?.getAttribute(name);
  const heir = value && parent.querySelector(`[${name}="${CSS.escape(value)}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes Functions are listeners, and `--name` is a CSS variable.
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === undefined) continue;
    if (typeof value === 'function') element.addEventListener(name.replace(/^on/, ''), value);
    else if (name.startsWith('--')) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? '' : String(value));
  }
  append(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes | string} attributes A string is the class.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const named = typeof attributes === 'string' ? { class: attributes || undefined } : attributes;
  return build(document.createElement(tag), named, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}
