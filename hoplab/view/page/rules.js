// A switch's rules, with counters that tick.

import { el, write } from "./dom.js";
import { state } from "./store.js";
import { countOf, perSecond, whole } from "./units.js";

const MAX_ROWS = 300;

const keyOf = (rule) => JSON.stringify([rule.table, rule.priority, rule.match, rule.action]);

/** The rule that sent the traced packet on from a switch, if it came by. */
function tracedRule(node, rules) {
  const trace = state.pair?.trace, hop = trace?.path.indexOf(node) ?? -1;
  if (hop < 0) return undefined;
  const next = trace.path[hop + 1], tag = trace.tag_names[hop];
  const fitting = rules.filter(
    (rule) => rule.destinations.includes(trace.destination) && (next === undefined || rule.next_nodes.includes(next)),
  );
  const own = hop === 0 ? fitting.find((rule) => rule.kind === "enter") : fitting.find((rule) => rule.tag === tag);
  return own ?? fitting.find((rule) => rule.tag === null && rule.kind !== "enter");
}

function newRow(rule) {
  const { names } = state.network, backup = rule.backup.filter((node) => node !== null).map((node) => names[node]);
  const action = `→ ${rule.action}${backup.length ? `; backup via ${backup.join(", ")}` : ""}`;
  const priority = rule.kind === "foreign" && el("span.quiet", ` (priority\u00a0${rule.priority})`);
  return el(
    "tr",
    { title: `priority ${rule.priority}: ${rule.raw}` },
    el("td", el("div.mark", "◆ The traced packet's rule"), el("div", rule.match, priority), el("div.action", action)),
    el("td.number", el("div.count"), el("div.pace")),
  );
}

/** The table's `element`, the `path` of its data, and the function to `show` that. */
export function rulesTable(node) {
  const summary = el("h3", "Reading the rules"), body = el("tbody");
  const withSpare = el("input", { type: "checkbox" }), spareText = el("span");
  const spareSwitch = el("label.quiet", { hidden: "" }, withSpare, spareText);
  let rows = new Map(), before = null, paces = new Map(), layout, marked;

  function arrange(rules) {
    rows = new Map(rules.map((rule) => [keyOf(rule), rows.get(keyOf(rule)) ?? newRow(rule)]));
    body.replaceChildren(
      ...rules.flatMap((rule, n) => {
        const heading = rule.table !== rules[n - 1]?.table;
        return [...(heading ? [el("tr", el("th", `Table ${rule.table}`), el("th.number", "Packets"))] : []), rows.get(keyOf(rule))];
      }),
    );
  }

  function show({ rules, alive, at_s }) {
    if (at_s !== before?.at_s) {
      const counts = new Map(rules.map((rule) => [keyOf(rule), rule.packets]));
      const pace = ([key, count]) => [key, (count - (before?.counts.get(key) ?? count)) / (at_s - before?.at_s) || 0];
      paces = new Map([...counts].map(pace).filter(([, each]) => each > 0));
      before = { counts, at_s };
    }
    const used = tracedRule(node, rules), weight = (rule) => (rule === used ? Infinity : (paces.get(keyOf(rule)) ?? 0));
    const spare = (rule) => rule.kind === "detour" && !rule.packets, spares = rules.filter(spare).length;
    spareSwitch.hidden = !spares;
    write(spareText, ` show ${countOf(spares, "unused detour rule")}`);
    const wanted = rules.filter((rule) => withSpare.checked || !spare(rule));
    const kept = new Set(wanted.toSorted((a, b) => weight(b) - weight(a)).slice(0, MAX_ROWS));
    const shown = rules.filter((rule) => kept.has(rule)), keys = shown.map(keyOf).join();
    if (keys !== layout) arrange(shown);
    layout = keys;
    const part = shown.length < wanted.length ? `; the ${MAX_ROWS} busiest are shown` : "";
    write(summary, alive ? `${countOf(rules.length, "rule")}, ${whole(paces.size)} busy${part}` : "A dead switch has no rules");
    const top = Math.max(...paces.values());
    for (const rule of shown) {
      const row = rows.get(keyOf(rule)), pace = paces.get(keyOf(rule));
      row.classList.toggle("busy", Boolean(pace));
      row.classList.toggle("used", rule === used);
      row.style.setProperty("--share", `${(100 * pace) / top || 0}%`);
      write(row.querySelector(".count"), whole(rule.packets));
      write(row.querySelector(".pace"), pace ? `▲ ${perSecond(pace)}` : "");
    }
    const row = used && rows.get(keyOf(used));
    if (row !== marked) row?.scrollIntoView({ block: "center" });
    marked = row;
  }

  return { element: el("div", summary, spareSwitch, el("table.rules", body)), path: `rules/${node}`, show };
}
