// The panel for two hosts: their trace, ping and iperf.

import { chart } from "./chart.js";
import { inspect, trace } from "./controls.js";
import { $, el, write } from "./dom.js";
import { act, on, refuse, state } from "./store.js";
import { bitRate, countOf, duration, short, whole } from "./units.js";

const PING_SPAN = 30; // seconds

export function startPair() {
  const form = $("#pair-form"), ends = [form.source, form.destination];
  form.onsubmit = (event) => {
    event.preventDefault();
    const { network } = state, nodes = ends.map(({ value }) => network.nodeCalled(value, network.switches));
    if (nodes.includes(undefined)) return refuse(`no host is called '${ends[nodes.indexOf(undefined)].value}'`);
    trace(...nodes.map((node) => node - network.switches));
  };
  $("#pair-clear").onclick = () => act("clear");
  for (const tool of ["ping", "iperf"]) {
    $(`#${tool}`).onclick = () => (state.meter?.running ? act("stop", { task: "meter" }) : act(tool));
  }
  on("network pair", ({ network, pair }) => {
    [pair?.source, pair?.destination].forEach((host, end) => (ends[end].value = pair ? network.hostName(host) : ""));
    $("#meter").hidden = $("#pair-clear").disabled = !pair;
    $("#legend").classList.toggle("tracing", Boolean(pair?.trace));
    $("#legend").classList.toggle("with-plan", Boolean(pair?.trace?.planned_path));
    $("#trace").replaceChildren(pair ? verdict(pair) : el("p.quiet", network.read_only ? "Nothing is traced in a read-only view." : "Name two hosts, or click them with Trace. Their path is traced again after each fault and repair."));
    $("#hops").replaceChildren(pair?.trace ? hops(pair.trace) : "");
  });
  on("meter", showMeter);
}

function verdict({ trace: traced, cause }) {
  if (!traced) return el("p.bad", `✕ No trace: ${cause}.`);
  const { path, planned_path: planned, as_planned, delivered, latency_us } = traced, { names } = state.network;
  if (!delivered) return el("p.bad", path.length ? `✕ Lost: last seen at ${names[path.at(-1)]}.` : "✕ Lost before its first switch.");
  const time = latency_us === null ? "" : ` in ${duration(latency_us)}`;
  const plan = !as_planned ? ", NOT as planned" : `${planned}` === `${path}` ? ", as planned" : ", on another of the planned paths";
  return el("p", el("b.good", "✓ Delivered"), `${time} over ${countOf(path.length - 1, "link")}${planned ? plan : ""}.`);
}

function hops({ path, tag_names, detoured, times_us, planned_path: planned, planned_tag_names }) {
  const { names } = state.network, tagged = tag_names.some((tag) => tag !== null);
  const rows = Array.from({ length: Math.max(path.length, planned?.length ?? 0) }, (_, hop) => {
    const node = path[hop], seen = node !== undefined, plannedTag = planned_tag_names?.[hop];
    const same = planned?.[hop] === node && plannedTag === tag_names[hop];
    return el(
      "tr",
      el("td", el("span.hop", hop + 1)),
      el("td", seen && el("button", { onclick: () => inspect({ node }), title: "Show its rule for this packet" }, names[node])),
      tagged && el("td", tag_names[hop], detoured[hop] && " (detour)"),
      planned && el(same ? "td.quiet" : "td", hop < planned.length && (same ? "the same" : `${names[planned[hop]]}, tag ${plannedTag}`)),
      el("td.number", seen && duration(times_us[hop])),
    );
  });
  const headings = ["Hop", "Switch", tagged && "Tag", planned && "Planned"].map((name) => name && el("th", name));
  return el("table", el("tr", headings, el("th.number", "Time")), rows);
}

function showMeter({ meter }) {
  for (const [tool, name] of [["ping", "Ping"], ["iperf", "iperf"]]) {
    const own = meter.running && meter.tool === tool;
    write($(`#${tool}`), own ? `Stop ${tool}` : name);
    $(`#${tool}`).disabled = Boolean(meter.stopping || (meter.running && !own));
  }
  const { points = [], tool } = meter, [time, value] = points.at(-1) ?? [0, undefined];
  let summary = "", graph = "";
  if (tool === "ping") {
    const last = Math.max(PING_SPAN, time), format = (ms) => `${short(ms)} ms`;
    if (points.length) summary = `${value === null ? "no reply" : format(value)}, ${whole(meter.lost)} of ${whole(meter.sent)} lost`;
    graph = chart({ title: "Round trip", series: [{ points }], span: [last - PING_SPAN, last], format, least: 0.1 });
  } else if (tool === "iperf") {
    summary = meter.summary ?? (points.length ? bitRate(value) : "");
    const title = meter.summary ? "Payload that iperf3 received" : `All that reaches ${meter.receiver}`;
    graph = chart({ title, series: [{ points }], span: [0, Math.max(meter.seconds, time)], format: bitRate, least: 1e4 });
  }
  write($("#meter-summary"), summary);
  $("#meter-chart").replaceChildren(graph);
}
