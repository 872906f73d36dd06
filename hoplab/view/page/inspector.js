// The panel for the selected switch, host or link.

import { chart } from "./chart.js";
import { chooseHost, inspect, toggleFault } from "./controls.js";
import { $, el, facts, say, write } from "./dom.js";
import { rulesTable } from "./rules.js";
import { ask, isLive, on, state } from "./store.js";
import { bitRate, countOf, perSecond, short, whole } from "./units.js";

const HISTORY_SECONDS = 60;
const MAX_CHIPS = 200;

export function startInspector() {
  let refresh = () => {};
  on("selected", ({ selected }) => {
    $("#welcome").hidden = Boolean(selected);
    const focused = $("#part").contains(document.activeElement);
    $("#part").replaceChildren();
    refresh = selected ? open(selected) : () => {};
    if (focused) $("#inspect").focus();
  });
  on("selected load dead pair settings panel", ({ panel }) => panel === "inspect" && refresh());
}

/** Fill the panel for a part, and return the function that brings it up to date. */
function open(part) {
  const { network } = state, { node } = part;
  const isSwitch = node !== undefined && !network.isHost(node);
  const button = el("button.acts", { onclick: () => toggleFault(part) });
  const tracer = node !== undefined && !isSwitch && el("button.acts", { onclick: () => chooseHost(part) }, "Trace");
  const address = node !== undefined && network.address(node), fault = el("p.bad"), trouble = el("p.bad", { hidden: "" });
  const chip = (name, to) => [el("button", { onclick: () => inspect(to), title: network.title(to) }, name), to];
  const chips = isSwitch
    ? network.linksAt[node].slice(0, MAX_CHIPS).map((link) => chip(`– ${network.names[network.across(link, node)]}`, { link }))
    : network.links[part.link ?? network.linksAt[node][0]].map((end) => chip(network.names[end], { node: end }));
  const link = part.link ?? network.linksAt[node][0];
  const { element, path, show } = isSwitch ? rulesTable(node) : linkGraphs(link);
  $("#part").append(
    el("div.row", el("h2", network.title(part), address && el("span.quiet", ` ${address}`)), tracer, button),
    fault,
    el("div.chips", chips.map(([each]) => each)),
    trouble,
    element,
  );
  let asking = false;
  return async () => {
    const { dead } = state, failed = network.hasFailed(part, dead), deadLinks = network.deadLinks(dead);
    write(button, failed ? "Repair" : "Fail");
    const silent = dead.silent.includes(part.link) && "✕ Silent: it keeps its carrier, and loses every packet.";
    say(fault, silent || (failed ? "✕ Dead." : !isSwitch && deadLinks.has(link) && "✕ Down, because a switch is dead."));
    for (const [each, to] of chips) each.classList.toggle("bad", deadLinks.has(to.link) || dead.nodes.includes(to.node));
    if (asking || !isLive()) return;
    asking = true;
    await ask(path).then(show).then(() => say(trouble, null), (error) => say(trouble, error.message));
    asking = false;
  };
}

function linkGraphs(link) {
  const { network } = state, element = el("div.graphs");
  function show(history) {
    const { settings, load } = state, { mbit_per_s, delay_ms, loss, queue } = settings.kinds[settings.of_link[link]];
    const graph = (title, values, format, least, height) => {
      const series = [0, 1].map((back) => ({
        name: title === "Rate" && network.laneName(2 * link + back),
        points: history.times.map((time, n) => [time, values[back][n]]),
      }));
      return chart({ title, series, span: [-HISTORY_SECONDS, 0], format, least, height });
    };
    const drops = graph("Drops", history.drops, perSecond, 10, 70);
    drops.classList.add("drops");
    const rows = [0, 1].map((back) => {
      const lane = 2 * link + back, share = mbit_per_s ? ` (${whole(load.bits[lane] / mbit_per_s / 1e4)}%)` : "";
      const figures = [bitRate(load.bits[lane]) + share, whole(history.crossed[back]), whole(history.dropped[back])];
      return el("tr", el("td", network.laneName(lane)), figures.map((text) => el("td.number", text)));
    });
    const own = [
      mbit_per_s ? bitRate(1e6 * mbit_per_s) : "no limit on the rate",
      delay_ms && `${short(delay_ms)} ms delay`,
      loss && `${short(100 * loss)}% loss`,
      queue && `a queue of ${countOf(queue, "packet")}`,
    ];
    element.replaceChildren(
      facts([["Settings", own.filter(Boolean).join(", ")]]),
      graph("Rate", history.bits, bitRate, 1e6 * mbit_per_s || 1e4),
      drops,
      el("table", el("tr", el("th", "Direction"), ["Now", "Packets", "Drops"].map((name) => el("th.number", name))), rows),
    );
  }
  return { element, path: `history/${link}`, show };
}
