// The panel for a probe of all pairs: a row for each sender, and a column for each receiver.

import { trace } from "./controls.js";
import { $, palette, rem, write } from "./dom.js";
import { act, on, state } from "./store.js";
import { duration, whole } from "./units.js";

const SHADES = 32;
const LOST = "lost", CUT_OFF = "cut off";
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

export function startMatrix() {
  const canvas = $("#cells"), context = canvas.getContext("2d", { willReadFrequently: true });
  let cells = new Map(), cursor = null, slowest, grid, picture;
  const key = (source, destination) => source * state.network.hosts + destination;

  function take({ delivered, lost, cut_off, unreachable, latency_us, sampled, reasons }) {
    const marked = (pairs, mark) => pairs.map(([a, b, latency]) => [key(a, b), mark ?? latency]);
    cells = new Map([...marked(delivered), ...marked(lost, LOST), ...marked(cut_off, CUT_OFF)]);
    slowest = latency_us.p99 ?? 0;
    write($("#slowest"), `${duration(slowest)} or more`);
    const notes = [
      sampled && "These pairs are a sample.",
      unreachable > cut_off.length && `The first ${whole(cut_off.length)} pairs that are cut off are marked.`,
      reasons.length && `Do not trust the latencies: ${reasons.join("; ")}.`,
    ];
    write($("#probe-notes"), notes.filter(Boolean).join(" "));
  }

  function paint() {
    const { hosts, hostName } = state.network, colours = palette(SHADES);
    const size = (canvas.width = canvas.height = Math.round(canvas.clientWidth * devicePixelRatio));
    if (!size) return;
    const letter = 0.75 * rem() * devicePixelRatio, margin = 3 * letter, side = (size - margin) / hosts;
    grid = { margin, side };
    Object.assign(context, { font: `${letter}px ${colours.font}`, textBaseline: "middle", fillStyle: colours.quiet });
    for (let host = 0; host < hosts; host += 2 ** Math.max(0, Math.ceil(Math.log2((1.5 * letter) / side)))) {
      for (const across of [false, true]) {
        context.setTransform(...(across ? [0, -1, 1, 0] : [1, 0, 0, 1]), 0, 0);
        context.textAlign = across ? "left" : "right";
        context.fillText(hostName(host), (across ? -1 : 1) * (margin - 4), margin + (host + 0.5) * side, margin - 4);
      }
    }
    context.resetTransform();
    const gap = side > 8 ? 1 : 0, marks = { [LOST]: new Path2D(), [CUT_OFF]: new Path2D() };
    for (const [pair, value] of cells) {
      const x = margin + (pair % hosts) * side, y = margin + Math.floor(pair / hosts) * side;
      const shade = Math.min(SHADES - 1, Math.floor((SHADES * value) / (slowest || 1)));
      context.fillStyle = value === LOST ? colours.bad : value === CUT_OFF ? colours.raised : colours.ramp[shade];
      const span = (from) => Math.max(1, Math.round(from + side) - Math.round(from) - gap);
      context.fillRect(Math.round(x), Math.round(y), span(x), span(y));
      const line = (from, to) => `M${x + 0.2 * side} ${y + from * side}L${x + 0.8 * side} ${y + to * side}`;
      marks[value]?.addPath(new Path2D(line(0.8, 0.2) + (value === LOST ? line(0.2, 0.8) : "")));
      if (side > 3.6 * letter && typeof value === "number") {
        Object.assign(context, { textAlign: "center", fillStyle: shade > SHADES / 3 ? colours.panel : colours.ink });
        context.fillText(duration(value), x + side / 2, y + side / 2, side - 4);
      }
    }
    context.lineWidth = Math.max(1, side / 16);
    for (const [mark, colour] of [[LOST, colours.panel], [CUT_OFF, colours.quiet]]) {
      context.strokeStyle = colour;
      context.stroke(marks[mark]);
    }
    picture = context.getImageData(0, 0, size, size);
    point(cursor);
  }

  function point(pair) {
    cursor = pair;
    const { margin, side } = grid;
    context.putImageData(picture, 0, 0);
    if (!pair) return write($("#cell"), "Rows send, and columns receive.");
    Object.assign(context, { strokeStyle: palette(2).trace, lineWidth: 2 * devicePixelRatio });
    context.strokeRect(margin + pair[1] * side - 1, margin + pair[0] * side - 1, side + 2, side + 2);
    const value = cells.get(key(...pair));
    const text = typeof value === "number" ? `delivered in ${duration(value)}` : value === null ? "delivered" : (value ?? "not probed");
    write($("#cell"), `${pair.map(state.network.hostName).join(" → ")}: ${text}`);
  }

  const within = (pair) => pair.map((host) => Math.max(0, Math.min(state.network.hosts - 1, host)));
  const traceCursor = () => cursor && !state.network.read_only && trace(...cursor);
  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) =>
    point(within([offsetY, offsetX].map((at) => Math.floor((at * devicePixelRatio - grid.margin) / grid.side))));
  canvas.onpointerleave = () => point(null);
  canvas.onclick = traceCursor;
  canvas.onkeydown = (event) => {
    const step = STEPS[event.key];
    if (event.key === "Enter") traceCursor();
    if (!step) return;
    event.preventDefault();
    point(within((cursor ?? [0, 0]).map((host, axis) => host + step[axis])));
  };
  $("#probe").onclick = () => (state.probe?.running ? act("stop", { task: "probe" }) : act("probe"));
  new ResizeObserver(() => state.probe?.result && paint()).observe(canvas);
  on("network probe theme", ({ probe: { running, progress, result } = {}, network }) => {
    write($("#probe"), running ? "Stop" : "Probe");
    $("#probed").hidden = !result;
    let summary = network.read_only ? "Nothing is probed in a read-only view." : "Send a packet between every two hosts.";
    if (running) summary = progress ?? "probing";
    if (result) {
      const { delivered, lost, unreachable } = result;
      summary = `${whole(delivered.length)} delivered, ${whole(lost.length)} lost, ${whole(unreachable)} cut off`;
      take(result);
      paint();
    }
    write($("#probe-summary"), summary);
  });
}
