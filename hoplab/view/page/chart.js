// A small graph over time.

import { el, svg } from "./dom.js";

const WIDTH = 350, LEFT = 68, BOTTOM = 17, TOP = 8;

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map((step) => step * power).find((each) => each >= value);
}

/**
 * Each of `series` has a `name` and `points` of [seconds, value]; a null value is a loss, marked
 * with a cross. The scale runs over the seconds of `span`, and from 0 to `least` or more.
 */
export function chart({ title, series, span: [first, last], format, least, height = 105 }) {
  const values = series.flatMap(({ points }) => points.map(([, value]) => value ?? 0));
  const top = roundUp(Math.max(least, ...values)), floor = height - BOTTOM;
  const x = (time) => (LEFT + ((WIDTH - LEFT) * (time - first)) / (last - first)).toFixed(1);
  const y = (value) => (floor - ((floor - TOP) * value) / top).toFixed(1);
  const label = (text, left, down, anchor) => svg("text", { x: left, y: down, "text-anchor": anchor }, text);
  const grid = [0, top / 2, top].flatMap((value) => [
    svg("path", { class: "grid", d: `M${LEFT} ${y(value)}H${WIDTH}` }),
    label(value ? format(value) : "0", LEFT - 5, Number(y(value)) + 4, "end"),
  ]);
  const seconds = (time) => (time === 0 && first < 0 ? "now" : `${Math.round(time)} s`.replace("-", "−"));
  const times = [label(seconds(first), LEFT, height - 2, "start"), label(seconds(last), WIDTH, height - 2, "end")];
  const curves = series.map(({ points }, n) => {
    const runs = [[]], losses = [];
    for (const [time, value] of points.filter(([each]) => each >= first)) {
      if (value !== null) runs.at(-1).push([x(time), y(value)]);
      else {
        losses.push(`M${x(time) - 4} ${TOP}l8 8m0 -8l-8 8`);
        runs.push([]);
      }
    }
    const drawn = runs.filter((run) => run.length);
    return svg(
      "g",
      { class: `series${n}` },
      svg("path", { class: "area", d: drawn.map((run) => `M${run[0][0]} ${floor}L${run.join("L")}V${floor}z`).join("") }),
      svg("path", { class: "curve", d: drawn.map((run) => `M${run[0]}L${run.join("L")}`).join("") }),
      svg("path", { class: "lost", d: losses.join("") }),
    );
  });
  const keys = series.map(({ name }, n) => name && el(`span.series${n}`, el("i"), name));
  const picture = svg("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": title }, grid, times, curves);
  return el("figure", el("figcaption", el("h3", title), keys), picture);
}
