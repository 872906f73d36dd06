// The map's moving layer: the flow of traffic, the traced path, and the marks of the pointer.

import { LANE_OFFSET, LEVELS } from "./pen.js";
import { perSecond } from "./units.js";

const MAX_DOTS = 700;
const DOTS_A_LEVEL = 0.19; // each second, on one lane
const MAX_LETTERED_DROPS = 6;
const DOT_SPEED = 5.5; // a switch's radii a second
const HOP_SECONDS = 0.28;
const RIPPLE_SECONDS = 1.1;

const calm = matchMedia("(prefers-reduced-motion: reduce)");

/** Dots move along each loaded lane, more of them the higher its load. They are not single packets. */
export class Motion {
  constructor(network) {
    Object.assign(this, { network, dots: [], sources: [], ripples: [], dead: new Set(), now: 0 });
  }

  setLoad(levels, dead, drops) {
    this.worstDrops = Object.entries(drops).sort((a, b) => a[1] - b[1]).slice(-MAX_LETTERED_DROPS);
    this.dead = this.network.deadLinks(dead);
    this.sources = [...levels.keys()].filter((lane) => levels[lane] && !this.dead.has(lane >> 1));
    this.levels = levels;
    this.births = null;
  }

  /** Draw this `pair` hop by hop, from now. */
  setTrace(pair) {
    const { network } = this, trace = pair?.trace;
    this.ends = pair ? [pair.source, pair.destination].map((host) => network.switches + host) : [];
    const [from, to] = this.ends;
    this.trace = trace;
    this.observed = trace ? network.lanesOf([from, ...trace.path, ...(trace.delivered ? [to] : [])]) : [];
    this.planned = network.lanesOf(trace?.planned_path ?? []);
    this.tracedAt = performance.now() / 1000;
  }

  /** Draw the eye to a part that has just changed. */
  ripple(part, colour) {
    if (!calm.matches) this.ripples.push({ part, colour, at: performance.now() / 1000 });
  }

  /** Draw one frame, and return whether the next will differ. */
  draw(pen, now, marks, live) {
    const moving = live && !calm.matches, seconds = Math.min(0.1, now - this.now);
    this.now = now;
    const hops = moving ? Math.max(0, now - this.tracedAt) / HOP_SECONDS : Infinity;
    for (const [part, colour] of marks) if (part) this.drawMark(pen, part, colour);
    this.drawPath(pen, hops);
    if (moving) this.drawDots(pen, seconds);
    else this.drawArrows(pen);
    for (const [lane, count] of this.worstDrops) {
      pen.text(`▼ ${perSecond(count)}`, pen.queuePlace(lane), 0.8 * pen.rem, pen.colours.map, { pill: pen.colours.drop, weight: 700 });
    }
    this.drawHops(pen, hops);
    this.drawRipples(pen, now);
    const busy = this.dots.length || this.sources.length || hops <= this.observed.length + 1;
    return Boolean((moving && busy) || this.ripples.length);
  }

  /** The lanes in sight, each as often as its share of the new dots, and how many come a second. */
  plan(pen, speed) {
    const { network, levels } = this, lanes = [];
    let length = 0;
    for (const lane of this.sources) {
      const course = network.courses[lane >> 1];
      if (!pen.sees(course.points[0], course.length / pen.pixel)) continue;
      for (let share = 0; share <= levels[lane]; share++) lanes.push(lane);
      length += (1 + levels[lane]) * course.length;
    }
    return { lanes, pace: lanes.length * Math.min(DOTS_A_LEVEL, (MAX_DOTS * speed) / length) };
  }

  drawDots(pen, seconds) {
    const { network, levels, dead } = this, { unit, pixel, context } = pen;
    const speed = DOT_SPEED * Math.max(unit, 7 * pixel), { lanes, pace } = (this.births ??= this.plan(pen, speed));
    for (let due = Math.floor(pace * seconds + Math.random()); due > 0; due--) {
      const lane = lanes[Math.floor(Math.random() * lanes.length)], [along, end] = pen.clear(lane);
      this.dots.push({ lane, along, end });
    }
    for (const dot of this.dots) dot.along += speed * seconds;
    this.dots = this.dots.filter(({ lane, along, end }) => levels[lane] && !dead.has(lane >> 1) && along < end);
    for (const { lane, along } of this.dots) {
      const gauge = pen.gauge(lane >> 1), radius = Math.max(Math.min(0.16 * gauge, 0.1 * gauge + 0.7 * pixel), 0.8 * pixel);
      const [x, y] = network.courses[lane >> 1].at(along, lane & 1, LANE_OFFSET * gauge);
      context.fillStyle = this.dotColour(pen, lane);
      if (radius < 1.2 * pixel) {
        context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      } else {
        context.beginPath();
        context.arc(x, y, radius, 0, 2 * Math.PI);
        context.fill();
      }
    }
  }

  /** A strong lane that is wide enough to hold its dots has them in the background's colour. */
  dotColour({ colours, camera }, lane) {
    return this.levels[lane] > 0.6 * LEVELS && camera.radius > 16 ? colours.map : colours.packet;
  }

  /** Without motion, an arrowhead gives each loaded lane's direction. */
  drawArrows(pen) {
    for (const lane of this.sources.slice(0, MAX_DOTS)) {
      const gauge = pen.gauge(lane >> 1);
      pen.fill(this.arrowhead(lane, 0.6, 0.22 * gauge, LANE_OFFSET * gauge), this.dotColour(pen, lane));
    }
  }

  arrowhead(lane, share, size, aside = 0) {
    const course = this.network.courses[lane >> 1], [x, y, dx, dy] = course.at(share * course.length, lane & 1, aside);
    const corner = (ahead, right) => `${x + size * (ahead * dx - right * dy)} ${y + size * (ahead * dy + right * dx)}`;
    return new Path2D(`M${corner(1.2, 0)}L${corner(-0.9, 1)}L${corner(-0.9, -1)}z`);
  }

  drawPath(pen, hops) {
    const { network } = this, { colours, pixel } = pen, width = Math.max(0.2 * pen.unit, 0.26 * pen.rem * pixel);
    const planned = new Path2D(), observed = new Path2D();
    for (const lane of this.planned) {
      network.courses[lane >> 1].addTo(planned, ...pen.clear(lane, 1.3), lane & 1, -Math.max(1.9 * width, 0.5 * pen.unit));
    }
    pen.stroke(planned, colours.map, 0.9 * width, { alpha: 0.8 });
    pen.stroke(planned, colours.ink, 0.4 * width, { dashes: [width, 0.8 * width], cap: "butt" });
    const begun = this.observed.slice(0, Math.ceil(hops));
    begun.forEach((lane, hop) => {
      const [from, to] = pen.clear(lane), reached = from + (to - from) * Math.min(1, hops - hop);
      network.courses[lane >> 1].addTo(observed, from, reached, lane & 1);
    });
    pen.stroke(observed, colours.map, 2 * width, { alpha: 0.55, cap: "butt" });
    pen.stroke(observed, colours.trace, width, { cap: "butt" });
    for (const lane of this.observed.slice(0, Math.floor(hops))) {
      const [from, to] = pen.clear(lane);
      if (to - from > 5 * width) pen.fill(this.arrowhead(lane, 0.5, 1.35 * width), colours.trace);
    }
  }

  /** Ring each switch of the path, with its number, and the packet's tag where that is new. */
  drawHops(pen, hops) {
    const { trace, network } = this, { colours, unit, pixel, rem } = pen, ring = Math.max(0.13 * unit, 2.2 * pixel);
    for (const node of this.ends) pen.stroke(pen.outline(node, 0.12), colours.trace, ring);
    const reached = trace?.path.slice(0, Math.floor(hops)) ?? [];
    for (const node of reached) pen.stroke(pen.outline(node, 0.06), colours.trace, ring);
    reached.forEach((node, hop) => {
      const [x, y] = network.points[node], tag = trace.tag_names[hop];
      const changed = tag !== null && tag !== trace.tag_names[hop - 1];
      const text = [hop + 1, changed && `tag ${tag}`, trace.detoured[hop] && "detour"].filter(Boolean).join(" · ");
      pen.text(text, [x, y - unit - 0.75 * rem * pixel], 0.75 * rem, colours.map, { pill: colours.trace, weight: 700 });
    });
  }

  drawMark(pen, { node, link }, colour) {
    const { unit, pixel } = pen, path = new Path2D();
    if (node !== undefined) return pen.stroke(pen.outline(node, 0.3 + (2 * pixel) / unit), colour, 2.5 * pixel);
    this.network.courses[link].addTo(path, ...pen.clear(2 * link));
    pen.stroke(path, colour, 1.1 * pen.gauge(link) + 5 * pixel, { alpha: 0.33, cap: "butt" });
  }

  drawRipples(pen, now) {
    this.ripples = this.ripples.filter(({ at }) => now - at < RIPPLE_SECONDS);
    for (const { part, colour, at } of this.ripples) {
      const [x, y] = this.network.place(part), age = Math.max(0, now - at) / RIPPLE_SECONDS, path = new Path2D();
      path.arc(x, y, pen.unit + 3.5 * Math.sqrt(age) * pen.rem * pen.pixel, 0, 2 * Math.PI);
      pen.stroke(path, pen.colours[colour], 3 * pen.pixel, { alpha: 1 - age });
    }
  }
}
