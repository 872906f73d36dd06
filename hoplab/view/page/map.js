// The map: its camera, and the two layers that show the state through it.

import { $, palette, rem } from "./dom.js";
import { Motion } from "./motion.js";
import { LEVELS, Pen } from "./pen.js";
import { isLive, on, set, state } from "./store.js";

const LARGEST_RADIUS = 1.9, CLOSEST = 6; // in rem: a switch, and a unit of the layout
const LEGIBLE_RADIUS = 0.8, MAX_SWELLING = 1.25; // small switches are enlarged, for their numbers
const MARGINS = { top: 4.2, bottom: 3, side: 1 }; // in rem, for what lies over the map
const MAX_RIPPLES = 12;

/** The bits a second that fill a link's scale: its rate, or the lab's unit, or the present top. */
export function fullScale(link) {
  const { settings, load } = state;
  return 1e6 * (settings.kinds[settings.of_link[link]].mbit_per_s ?? settings.unit_mbit_per_s) || load.top;
}

/** Give a canvas the camera's size in whole pixels, so that it is shown without resampling. */
function cover(canvas, camera) {
  for (const side of ["width", "height"]) {
    canvas[side] = Math.round(camera[side] * camera.density);
    canvas.style[side] = `${canvas[side] / camera.density}px`;
  }
}

export class NetworkMap {
  constructor(network) {
    this.network = network;
    this.motion = new Motion(network);
    this.painter = new Worker("painter.js", { type: "module" });
    this.painter.postMessage({ scene: state.scene });
    this.painter.onmessage = ({ data }) => this.showPicture(data);
    const ink = network.courses.flatMap((course) => course.points).concat(network.points);
    this.bounds = [0, 1].map((axis) =>
      ink.reduce(([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [Infinity, -Infinity]),
    );
    this.colours = palette(LEVELS);
    this.fitted = true;
    this.dead = state.dead;
    this.takeLoad();
    this.motion.setTrace(state.pair);
    this.resize();
    new ResizeObserver(() => this.resize()).observe($("#map"));
    on("load dead settings", () => this.takeLoad());
    on("theme", () => {
      this.colours = palette(LEVELS);
      this.repaint();
    });
    on("pair", ({ pair }) => this.motion.setTrace(pair));
    on("pair selected pointed firstHost tool connection lab", () => this.animate());
  }

  takeLoad() {
    const level = (bits, lane) => Math.min(LEVELS, Math.ceil((LEVELS * bits) / fullScale(lane >> 1)));
    this.levels = Uint8Array.from(state.load.bits, level);
    this.motion.setLoad(this.levels, state.dead, state.load.drops);
    for (const [now, before, colour] of [[state.dead, this.dead, "bad"], [this.dead, state.dead, "accent"]]) {
      const fresh = (kind) => now[`${kind}s`].filter((n) => !before[`${kind}s`].includes(n)).map((n) => ({ [kind]: n }));
      for (const part of [...fresh("link"), ...fresh("node")].slice(0, MAX_RIPPLES)) this.motion.ripple(part, colour);
    }
    this.dead = state.dead;
    if (this.camera) this.repaint();
  }

  // The camera

  resize() {
    const { clientWidth: width, clientHeight: height } = $("#map"), density = devicePixelRatio;
    this.rem = rem();
    this.camera = { ...this.camera, width, height, density };
    cover($("#motion"), this.camera);
    if (this.fitted) this.fit();
    else this.repaint();
  }

  fit() {
    const { width, height } = this.camera, [across, down] = this.bounds;
    const { top, bottom, side } = MARGINS, room = [width - 2 * side * this.rem, height - (top + bottom) * this.rem];
    const scales = this.bounds.map(([low, high], axis) => Math.max(1, room[axis]) / (high - low + 4));
    const scale = (this.fittingScale = Math.min(...scales, 0.7 * CLOSEST * this.rem));
    const middle = ([low, high]) => (scale * (low + high)) / 2;
    this.look(width / 2 - middle(across), top * this.rem + room[1] / 2 - middle(down), scale);
    this.fitted = true;
  }

  look(x, y, scale) {
    const legible = Math.min(MAX_SWELLING * scale, LEGIBLE_RADIUS * this.rem);
    const radius = Math.min(Math.max(scale, legible), LARGEST_RADIUS * this.rem);
    this.camera = { ...this.camera, x, y, scale, radius };
    this.fitted = false;
    this.placePicture();
    this.repaint();
    set({ camera: this.camera });
  }

  pan(dx, dy) {
    this.look(this.camera.x + dx, this.camera.y + dy, this.camera.scale);
  }

  zoom(factor, [atX, atY] = [this.camera.width / 2, this.camera.height / 2]) {
    const { x, y, scale } = this.camera;
    const next = Math.max(this.fittingScale / 2, Math.min(CLOSEST * this.rem, scale * factor));
    this.look(atX - ((atX - x) * next) / scale, atY - ((atY - y) * next) / scale, next);
  }

  /** Bring a part into sight, and near enough to read if `closer`. */
  reveal(part, closer = false) {
    const { width, height, scale } = this.camera, [x, y] = this.network.place(part), [left, top] = this.onScreen(part);
    const next = closer && scale < 0.6 * this.rem ? this.rem : scale, edge = 2 * this.rem;
    const inSight = left > edge && left < width - edge && top > edge && top < height - edge;
    if (next !== scale || !inSight) this.look(width / 2 - x * next, height / 2 - y * next, next);
    if (closer) this.motion.ripple(part, "accent");
    this.animate();
  }

  onScreen(part) {
    const { x, y, scale } = this.camera, place = this.network.place(part);
    return [x + scale * place[0], y + scale * place[1]];
  }

  /** The part under a point of the screen, or null. */
  partAt([left, top]) {
    const { network } = this, { scale, radius } = this.camera;
    const x = (left - this.camera.x) / scale, y = (top - this.camera.y) / scale;
    const nearest = (gaps) => gaps.reduce((best, gap, n) => (gap < best[0] ? [gap, n] : best), [Infinity]);
    const [gap, node] = nearest(network.points.map(([px, py], n) => scale * Math.hypot(px - x, py - y) - radius * network.radius(n)));
    if (gap <= 2) return { node };
    const [away, link] = nearest(network.courses.map((course) => scale * course.distanceTo(x, y)));
    return away <= Math.max(7, 0.55 * radius) ? { link } : null;
  }

  // The layers

  /** Ask the painter for a new picture, as soon as it has finished the last. */
  repaint() {
    this.animate();
    this.stale = this.painting;
    if (this.painting) return;
    this.painting = true;
    const { camera, colours, levels } = this, { load, dead, settings } = state;
    this.painter.postMessage({ camera, colours, rem: this.rem, levels, load, dead, settings });
  }

  showPicture({ bitmap, camera }) {
    cover($("#picture"), camera);
    $("#picture").getContext("bitmaprenderer", { alpha: false }).transferFromImageBitmap(bitmap);
    this.painted = camera;
    this.painting = false;
    this.placePicture();
    if (this.stale) this.repaint();
  }

  /** Until the painter catches up with the camera, its last picture is moved and stretched. */
  placePicture() {
    const { camera, painted } = this;
    if (!painted) return;
    const factor = camera.scale / painted.scale;
    const shift = [camera.x - factor * painted.x, camera.y - factor * painted.y];
    $("#picture").style.transform = `matrix(${factor}, 0, 0, ${factor}, ${shift})`;
  }

  animate() {
    this.frame ??= requestAnimationFrame((time) => {
      this.frame = null;
      const context = $("#motion").getContext("2d"), { colours } = this;
      context.reset();
      const marks = [
        [state.selected, colours.accent],
        [state.pointed, { inspect: colours.ink, trace: colours.trace, cut: colours.bad }[state.tool]],
        [state.firstHost, colours.trace],
      ];
      if (this.motion.draw(new Pen(context, this.network, this), time / 1000, marks, isLive())) this.animate();
    });
  }
}
