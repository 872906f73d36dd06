// Elements and words. Text only ever enters the page as text, never as markup.

export const $ = (selector) => document.querySelector(selector);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

/** An element: `el("td.number", {title: "Packets"}, "12")`. The attributes may be left out. */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  return filled(node, children[0]?.constructor === Object ? children.shift() : {}, children);
}

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A list of named values, without those that are null. */
export const facts = (rows) =>
  el("dl.facts", rows.flatMap(([name, value]) => (value == null ? [] : [el("dt", name), el("dd", value)])));

/** Change an element's text if it differs, so that screen readers do not repeat it. */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Show an element with this text, or hide it if there is none. */
export function say(node, text) {
  node.hidden = !text;
  write(node, text || "");
}

export const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

const COLOURS = "map panel raised line ink quiet accent idle switch rim host host-rim packet trace bad drop glow";

/** The style sheet's colours for a canvas. `ramp` runs from the least load to the most. */
export function palette(steps) {
  const style = getComputedStyle(document.documentElement);
  const read = (name) => style.getPropertyValue(`--${name}`).trim();
  const stops = [0, 1, 2, 3].map((n) => read(`load${n}`).match(/\w\w/g).map((hex) => parseInt(hex, 16)));
  const ramp = Array.from({ length: steps }, (_, step) => {
    const at = (3 * step) / (steps - 1), low = Math.min(2, Math.floor(at));
    return `rgb(${stops[low].map((part, n) => Math.round(part + (at - low) * (stops[low + 1][n] - part)))})`;
  });
  const colours = Object.fromEntries(COLOURS.split(" ").map((name) => [name, read(name)]));
  return { ...colours, ramp, font: style.fontFamily };
}
