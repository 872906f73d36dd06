// What the pointer and the keyboard do on the map.

import { $, say } from "./dom.js";
import { act, on, refuse, set, state } from "./store.js";
import { bitRate, perSecond } from "./units.js";

const DRAG_PIXELS = 4, PAN_PIXELS = 80, ZOOM_STEP = 1.4;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const TOOL_KEYS = { i: "inspect", t: "trace", x: "cut" };

export const inspect = (part) => set({ selected: part, panel: "inspect" });

export const toggleFault = (part) => act(state.network.hasFailed(part, state.dead) ? "repair" : "fail", part);

export function trace(source, destination) {
  set({ panel: "pair" });
  return act("trace", { source, destination });
}

/** Take a host, or a switch for its only host, as the next end of a trace. */
export function chooseHost({ node }) {
  const { network, firstHost } = state, hosts = node === undefined ? [] : network.hostsAt(node);
  if (hosts.length !== 1) return refuse("a trace runs between hosts: click a host, or a switch that has just one");
  set({ tool: "trace", firstHost: firstHost ? null : { node: hosts[0] }, refusal: null });
  if (firstHost) trace(firstHost.node - network.switches, hosts[0] - network.switches);
}

function click(part) {
  if (!part) return set({ selected: null, firstHost: null });
  return { inspect, trace: chooseHost, cut: toggleFault }[state.tool](part);
}

function describe(part) {
  const { network, load, dead, tool } = state, failed = network.hasFailed(part, dead);
  const lane = (n) => `${network.laneName(n)}: ${bitRate(load.bits[n])}${load.drops[n] ? `, drops ${perSecond(load.drops[n])}` : ""}`;
  const lines = part.node === undefined ? [lane(2 * part.link), lane(2 * part.link + 1)] : [network.address(part.node)];
  const deed = tool === "cut" && `Click to ${failed ? "repair" : "fail"} it`;
  return [network.title(part) + (failed ? " (dead)" : ""), ...lines, deed].filter(Boolean).join("\n");
}

export function startTools() {
  $("#tools").onchange = ({ target }) => set({ tool: target.value, firstHost: null });
  on("tool firstHost", ({ tool, firstHost, network }) => {
    $(`#tools [value="${tool}"]`).checked = true;
    $("#map").dataset.tool = tool;
    const next = firstHost ? `From ${network.names[firstHost.node]}: now click the receiving host` : null;
    say($("#hint"), tool === "trace" && (next ?? (!state.pair && "Click the sending host")));
  });
  on("pair", ({ tool }) => set({ tool }));
  addEventListener("keydown", (event) => {
    const typing = event.target.matches("select, input:not([type=radio], [type=checkbox])");
    if (event.key === "Escape") set({ tool: "inspect", selected: null, firstHost: null, refusal: null });
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const tool = TOOL_KEYS[event.key.toLowerCase()];
    if (tool && !state.network.read_only) set({ tool, firstHost: null });
    if (event.key === "/") {
      event.preventDefault();
      $("#find input").select();
    }
  });
}

export function startControls(map) {
  followPointer(map);
  followKeys(map);
  $("#zoom-in").onclick = () => map.zoom(ZOOM_STEP);
  $("#zoom-out").onclick = () => map.zoom(1 / ZOOM_STEP);
  $("#zoom-fit").onclick = () => map.fit();
  let spoken;
  on("pointed load dead tool camera", ({ pointed }) => {
    const tip = $("#tip");
    tip.ariaLive = pointed === spoken ? "off" : "polite"; // a part is read out once, not at each new rate
    spoken = pointed;
    $("#map").classList.toggle("pointing", Boolean(pointed));
    say(tip, pointed && describe(pointed));
    if (!pointed) return;
    const [x, y] = pointed.at ?? map.onScreen(pointed), gap = map.camera.radius + 10;
    const beside = (at, size, room) => `${Math.max(0, at + gap + size > room ? at - gap - size : at + gap)}px`;
    tip.style.left = beside(x, tip.offsetWidth, map.camera.width);
    tip.style.top = beside(y, tip.offsetHeight, map.camera.height);
  });
}

function followPointer(map) {
  const area = $("#map");
  const placeOf = ({ clientX, clientY }) => {
    const { left, top } = area.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  let held = null, dragged = false;
  area.onpointerdown = (event) => {
    if (event.button || !event.isPrimary) return;
    [held, dragged] = [placeOf(event), false];
    area.setPointerCapture(event.pointerId);
  };
  area.onpointermove = (event) => {
    const at = placeOf(event);
    if (!held) {
      const part = map.partAt(at);
      return set({ pointed: part && { ...part, at } });
    }
    const [dx, dy] = [at[0] - held[0], at[1] - held[1]];
    if (!event.isPrimary || (!dragged && Math.hypot(dx, dy) < DRAG_PIXELS)) return;
    [held, dragged] = [at, true];
    set({ pointed: null });
    map.pan(dx, dy);
  };
  area.onpointerup = (event) => {
    if (held && !dragged) click(map.partAt(placeOf(event)));
    held = null;
  };
  area.onpointercancel = () => (held = null);
  area.onpointerleave = area.onblur = () => set({ pointed: null });
  const zoom = (event) => {
    event.preventDefault();
    set({ pointed: null });
    map.zoom(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)), placeOf(event));
  };
  area.addEventListener("wheel", zoom, { passive: false });
}

function followKeys(map) {
  const { network } = map;
  let node = 0; // where the keyboard is, also while it goes through the links there
  on("selected", ({ selected }) => {
    if (selected && !network.linksAt[node].includes(selected.link)) node = selected.node ?? network.links[selected.link][0];
  });
  const point = (part) => {
    map.reveal(part);
    set({ pointed: part });
  };
  const move = ([dx, dy]) => {
    const [x, y] = network.points[node];
    const costs = network.points.map(([px, py]) => {
      const ahead = (px - x) * dx + (py - y) * dy, aside = Math.abs((px - x) * dy - (py - y) * dx);
      return ahead > 0.01 ? ahead + 2 * aside : Infinity;
    });
    const least = Math.min(...costs);
    if (state.pointed && least < Infinity) node = costs.indexOf(least);
    point({ node });
  };
  const nextLink = () => {
    const links = network.linksAt[node];
    if (links.length) point({ link: links[(links.indexOf(state.pointed?.link) + 1) % links.length] });
  };
  const press = () => {
    const { at, ...part } = state.pointed ?? { node };
    click(part);
  };
  const closer = () => map.zoom(ZOOM_STEP, state.pointed ? map.onScreen(state.pointed) : undefined);
  const keys = { "+": closer, "=": closer, "-": () => map.zoom(1 / ZOOM_STEP), 0: () => map.fit(), l: nextLink, enter: press, " ": press };
  $("#map").onkeydown = (event) => {
    const arrow = ARROWS[event.key], deed = keys[event.key.toLowerCase()];
    if (event.ctrlKey || event.metaKey || event.altKey || !(arrow || deed)) return;
    event.preventDefault();
    if (deed) deed();
    else if (event.shiftKey) map.pan(-PAN_PIXELS * arrow[0], -PAN_PIXELS * arrow[1]);
    else move(arrow);
  };
}
