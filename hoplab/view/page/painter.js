// The map's still layer: links with their loads, nodes and faults. It is painted in a worker, so
// that the page stays smooth however long a large network takes.

import { Network } from "./network.js";
import { LANE_OFFSET, LEVELS, Pen } from "./pen.js";
import { bitRate, short } from "./units.js";

const MANY_LINKS = 1000; // above this, lanes do not glow, and thin ones are drawn the quick way
const MAX_LETTERED_LINKS = 16;
const LEAST_TEXT = 8; // pixels

const canvas = new OffscreenCanvas(1, 1);
let network;

onmessage = ({ data }) => {
  if (data.scene) return (network = new Network(data.scene));
  const { camera } = data;
  canvas.width = Math.round(camera.width * camera.density);
  canvas.height = Math.round(camera.height * camera.density);
  const pen = new Pen(canvas.getContext("2d", { alpha: false }), network, data);
  pen.context.fillStyle = pen.colours.map;
  pen.context.fillRect(-camera.x * pen.pixel, -camera.y * pen.pixel, (camera.width + 1) * pen.pixel, (camera.height + 1) * pen.pixel);
  const dead = network.deadLinks(data.dead);
  const inSight = (link) => pen.sees(network.courses[link].middle(), network.courses[link].length * camera.scale);
  const links = [...network.links.keys()].filter((link) => !dead.has(link) && inSight(link));
  paintLinks(pen, links, data);
  paintDeadLinks(pen, dead, data.dead);
  const between = links.filter((link) => !network.isHost(network.links[link][1])), taken = [];
  if (between.length <= MAX_LETTERED_LINKS) for (const link of between) letterLink(pen, link, data, taken);
  paintNodes(pen, new Set(data.dead.nodes));
  paintDrops(pen, data.load.drops);
  const bitmap = canvas.transferToImageBitmap();
  postMessage({ bitmap, camera }, [bitmap]);
};

/** Each direction is a lane on the right-hand side, wider and stronger with its load. */
function paintLinks(pen, links, { levels, load }) {
  const { colours, pixel } = pen;
  const many = links.length > MANY_LINKS, hairline = (0.99 * pixel) / pen.camera.density;
  const lanes = Array.from({ length: LEVELS + 1 }, () => []);
  for (const link of links) for (const lane of [2 * link, 2 * link + 1]) lanes[levels[lane]].push(lane);
  const stroke = (lane, colour, width, alpha = 1, aside = LANE_OFFSET) => {
    const course = network.courses[lane >> 1], gauge = pen.gauge(lane >> 1), path = new Path2D();
    course.addTo(path, 0, course.length, lane & 1, aside * gauge);
    const wide = Math.max(0.6 * pixel, width * gauge);
    pen.stroke(path, colour, many && wide < 2 * hairline ? Math.min(wide, hairline) : wide, { alpha, cap: "butt" });
  };
  const width = (level) => 0.1 + (0.26 * level) / LEVELS;
  for (const lane of lanes[0]) {
    if (levels[lane ^ 1]) stroke(lane, colours.idle, 0.08);
    else if (!(lane & 1)) stroke(lane, colours.idle, 0.13, 1, 0); // an idle link is one line
  }
  if (Number(colours.glow) && !many) {
    for (let level = LEVELS / 2; level <= LEVELS; level++) {
      for (const lane of lanes[level]) stroke(lane, colours.ramp[level - 1], 3 * width(level), Number(colours.glow));
    }
  }
  for (const lane of Object.keys(load.drops)) stroke(lane, colours.drop, 1, 0.4);
  for (let level = 1; level <= LEVELS; level++) {
    for (const lane of lanes[level]) stroke(lane, colours.ramp[level - 1], width(level));
  }
}

function paintDeadLinks(pen, links, dead) {
  const { unit, pixel, rem } = pen, dash = Math.max(0.35 * unit, 3 * pixel), path = new Path2D();
  for (const link of links) network.courses[link].addTo(path);
  pen.stroke(path, pen.colours.bad, Math.max(0.13 * unit, 1.3 * pixel), { dashes: [dash, dash], cap: "butt" });
  for (const link of dead.links) {
    const course = network.courses[link], size = Math.max(0.45 * unit, 0.4 * rem * pixel);
    const [x, y] = course.at(0.45 * course.length); // links often meet at their middles
    pen.cross([x, y], size);
    if (dead.silent.includes(link)) pen.text("silent", [x, y + 2.6 * size], 0.8 * rem, pen.colours.bad, { halo: true });
  }
}

/** Write each direction's rate beside it, or else the link's settings, clear of the `taken` places. */
function letterLink(pen, link, { load, settings }, taken) {
  const course = network.courses[link], size = 0.85 * pen.rem;
  const [from, to] = pen.clear(2 * link), room = (to - from) / pen.pixel / size;
  const { mbit_per_s, delay_ms, loss } = settings.kinds[settings.of_link[link]];
  const write = (back, text, colour) => {
    const [x, y, dx, dy] = course.at(course.length / 2, back, 0.6 * pen.unit + 0.8 * size * pen.pixel);
    const flipped = dx < -1e-6, angle = flipped ? Math.atan2(-dy, -dx) : Math.atan2(dy, dx);
    const written = text(flipped), em = size * pen.pixel, letters = written.length;
    const places = Array.from({ length: letters }, (_, n) => 0.55 * em * (n - letters / 2)).map((on) => [x + on * dx, y + on * dy]);
    const collides = places.some(([px, py]) => taken.some(([tx, ty]) => Math.hypot(px - tx, py - ty) < 1.1 * em));
    if (collides || 0.55 * letters > room - 1) return;
    taken.push(...places);
    pen.text(written, [x, y], size, colour, { angle, halo: true, weight: 500 });
  };
  const busy = [0, 1].filter((back) => load.bits[2 * link + back]);
  for (const back of busy) {
    const rate = bitRate(load.bits[2 * link + back]);
    write(back, (flipped) => (flipped ? `← ${rate}` : `${rate} →`), pen.colours.ink);
  }
  const parts = [mbit_per_s && bitRate(1e6 * mbit_per_s), delay_ms && `${short(delay_ms)} ms`, loss && `${short(100 * loss)}% loss`];
  if (!busy.length) write(1, () => parts.filter(Boolean).join(" · "), pen.colours.quiet);
}

function paintNodes(pen, dead) {
  const { colours, unit, pixel } = pen;
  const nodes = [...network.names.keys()].filter((node) => pen.sees(network.points[node]));
  for (const node of nodes) {
    const host = network.isHost(node), outline = pen.outline(node);
    const off = dead.has(node) || (host && dead.has(network.across(network.linksAt[node][0], node)));
    pen.fill(outline, off ? colours.map : host ? colours.host : colours.switch);
    const rim = off ? colours.bad : host ? colours["host-rim"] : colours.rim;
    pen.stroke(outline, rim, Math.max(0.8 * pixel, (host && !off ? 0.06 : 0.1) * unit));
    if (dead.has(node)) pen.cross(network.points[node], Math.max(0.75 * network.radius(node) * unit, 4 * pixel));
    letterNode(pen, node, dead.has(node), host && !off ? "#2b2005" : colours.ink);
  }
}

/** A name goes inside its node if it fits, and else beneath it, as does an address. */
function letterNode(pen, node, dead, colour) {
  const { camera, rem } = pen, [x, y] = network.points[node], name = network.names[node];
  const radius = camera.radius * network.radius(node), host = network.isHost(node);
  const numbered = name === `${host ? "h" : "s"}${host ? node - network.switches : node}`;
  const label = numbered && radius < 1.15 * rem && network.drawing.host_radius < 0.5 ? name.slice(1) : name;
  const size = radius * Math.min(label.length < 3 ? 1.05 : 0.9, 2.9 / label.length);
  const inside = label.length <= 4 && !dead;
  if (inside && size >= LEAST_TEXT) pen.text(label, [x, y], size, colour, { most: 1.7 * radius });
  const close = camera.radius >= 1.5 * rem, address = !host && close && network.address(node);
  const caption = !inside && radius >= 0.4 * rem ? name : address;
  if (!caption) return;
  const captionSize = Math.max(0.7 * rem, Math.min(0.9 * rem, 0.8 * radius));
  const text = caption.length > 24 ? `${caption.slice(0, 23)}…` : caption;
  const place = [x, y + (radius + 0.8 * captionSize) * pen.pixel];
  pen.text(text, place, captionSize, inside ? pen.colours.quiet : pen.colours.ink, { halo: true, weight: 500 });
}

function paintDrops(pen, drops) {
  const size = Math.max(0.3 * pen.unit, 0.3 * pen.rem * pen.pixel);
  for (const lane of Object.keys(drops)) {
    const [x, y] = pen.queuePlace(lane), triangle = new Path2D(`M${x - size} ${y - 0.8 * size}h${2 * size}L${x} ${y + size}z`);
    pen.stroke(triangle, pen.colours.map, 0.5 * size);
    pen.fill(triangle, pen.colours.drop);
  }
}
