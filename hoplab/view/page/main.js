// The page's frame: its header, totals, traffic bar, tabs, log and events.

import { inspect, startControls, startTools } from "./controls.js";
import { $, el, say, write } from "./dom.js";
import { startInspector } from "./inspector.js";
import { NetworkMap } from "./map.js";
import { startMatrix } from "./matrix.js";
import { startPair } from "./pair.js";
import { act, connect, isLive, on, refuse, set, state } from "./store.js";
import { bitRate, countOf, whole } from "./units.js";

const REFUSAL_MS = 12_000;

export let map; // none if the network is too large to draw

function showNetwork({ network }) {
  const { lab, switches, hosts, links, names, read_only } = network, between = links.length - hosts;
  document.title = `${lab} · Hoplab`;
  document.body.classList.toggle("read-only", read_only);
  write($("#lab-name"), lab);
  const control = network.routing ? `routed by ${network.routing}` : `controller ${network.controller}`;
  const sizes = [countOf(switches, "switch", "switches"), countOf(hosts, "host"), countOf(between, "link")];
  write($("#lab-facts"), [network.network, control, ...sizes].join(" · "));
  $("#lab-facts").title = `${$("#lab-facts").textContent} · ${network.datapath} datapath`;
  const options = (values) => values.map((value) => el("option", { value }));
  $("#names").append(...options(names));
  $("#hosts").append(...options(names.slice(switches)));
  $("#traffic").pattern.append(...network.patterns.map((value) => el("option", { value }, value === "pair" ? "the two hosts" : value)));
  $("[aria-controls=log]").hidden = Boolean(network.routing);
  if (network.drawing) return startControls((map = new NetworkMap(network)));
  $("#below").hidden = true;
  const limit = `This network has ${whole(between)} links, and the view draws ${whole(network.max_links)} at most.`;
  say($("#too-large"), `${limit} Find its switches, hosts and links by name: the panels work as usual.`);
}

function showConnection({ connection, lab, network }) {
  const [status, banner] = {
    connecting: ["Connecting"],
    live: [network?.read_only ? "Live, read-only" : "Live"],
    trouble: ["No answer", `The lab does not answer: ${lab?.cause}.`],
    ended: ["Ended", `The lab '${network?.lab}' has ended. This is its last state.`],
    lost: ["Reconnecting", "The connection to the view is lost. Reconnecting…"],
    refused: ["Disconnected", "The view no longer takes this link. Open the one that hoplab view printed last."],
  }[lab && (lab.state === "ended" || connection === "open") ? lab.state : connection];
  write($("#status"), status);
  if (banner && $("#banner").hidden) set({ refusal: null });
  say($("#banner"), banner);
  document.body.classList.toggle("live", isLive());
}

function showTotals({ load, dead, settings }) {
  const total = (id, value, unit, tone) => {
    $(id).replaceChildren(value, " ", el("small", unit));
    $(id).className = value === "0" ? "" : tone;
  };
  const faults = dead.nodes.length + dead.links.length;
  total("#delivered", ...bitRate(load.delivered).split(" "), "");
  total("#dropped", whole(Math.ceil(Object.values(load.drops).reduce((sum, each) => sum + each, 0))), "packets/s", "drop");
  total("#dead", whole(faults), faults === 1 ? "part" : "parts", "bad");
  write($("#scale-top"), settings.unit_mbit_per_s ? "the link's rate" : bitRate(load.top));
  $("#repair-all").disabled = !faults;
}

function startTraffic() {
  const form = $("#traffic"), { pattern, rate, seconds, tcp } = form;
  form.onsubmit = (event) => {
    event.preventDefault();
    if (state.traffic?.running) return act("stop", { task: "traffic" });
    act("traffic", { pattern: pattern.value, rate: rate.value, seconds: seconds.value, tcp: tcp.checked });
  };
  $("#repair-all").onclick = () => act("repair-all");
  on("traffic", ({ traffic }) => {
    const { running, stopping, progress, title } = traffic;
    for (const field of [pattern, rate, seconds, tcp]) {
      field.disabled = running;
      if (running) field[field === tcp ? "checked" : "value"] = traffic[field.name];
    }
    write($("#traffic button"), running ? "Stop" : "Start");
    write($("#traffic-state"), running ? `${stopping ? "stopping" : (progress ?? "starting")} · ${title}` : "");
  });
}

function startTabs() {
  const tabs = [...document.querySelectorAll("[role=tab]")], panelOf = (tab) => tab.getAttribute("aria-controls");
  for (const tab of tabs) tab.onclick = () => set({ panel: panelOf(tab) });
  $("nav").onkeydown = ({ key, target }) => {
    const shown = tabs.filter((tab) => !tab.hidden), step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const next = step && shown.at((shown.indexOf(target) + step) % shown.length);
    next?.focus();
    next?.click();
  };
  on("network panel", ({ panel }) => {
    for (const tab of tabs) {
      const chosen = panelOf(tab) === panel;
      Object.assign(tab, { ariaSelected: String(chosen), tabIndex: chosen ? 0 : -1 });
      $(`#${panelOf(tab)}`).hidden = !chosen;
    }
  });
}

function startLists() {
  let newest = 0;
  on("events", ({ events }) => {
    for (const { number, kind, title, details, at } of events.filter((event) => event.number > newest)) {
      const time = el("time", new Date(1000 * at).toLocaleTimeString("en-GB"));
      $("#events ol").prepend(el(`li.${kind}`, el("b", title), time, details.length > 0 && el("p", `${details.join(". ")}.`)));
      if (kind === "refusal" && isLive() && Date.now() - 1000 * at < REFUSAL_MS) refuse(details[0]);
      newest = number;
    }
    while ($("#events ol").children.length > events.length) $("#events ol").lastChild.remove();
  });
  let following = true;
  const log = $("#log");
  log.onscroll = () => (following = log.scrollHeight - log.scrollTop - log.clientHeight < 20);
  on("log panel", ({ log: lines }) => {
    write($("#log pre"), lines?.join("\n") || "The controller has written nothing yet.");
    if (following) log.scrollTop = log.scrollHeight;
  });
}

function startRefusals() {
  let timer;
  $("#refusal").onclick = () => set({ refusal: null });
  on("refusal", ({ refusal }) => {
    say($("#refusal"), refusal && `Refused: ${refusal.cause}.`);
    clearTimeout(timer);
    if (refusal) timer = setTimeout($("#refusal").onclick, REFUSAL_MS);
  });
}

function startTheme() {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const choose = (theme) => set({ theme: (document.documentElement.dataset.theme = theme) });
  dark.onchange = () => choose(dark.matches ? "dark" : "light");
  dark.onchange();
  $("#theme").onclick = () => choose(state.theme === "dark" ? "light" : "dark");
}

$("#find").onsubmit = (event) => {
  event.preventDefault();
  const { value } = $("#find input"), part = state.network.find(value);
  if (!part) return refuse(`no switch, host or link is called '${value}'`);
  $("#find").reset();
  inspect(part);
  map?.reveal(part, true);
  $("#map").focus();
  set({ pointed: part, refusal: null });
};

startTheme();
on("network", showNetwork);
on("connection lab", showConnection);
on("load dead settings", showTotals);
for (const start of [startTabs, startTools, startInspector, startPair, startMatrix, startTraffic, startLists, startRefusals]) start();
connect();
