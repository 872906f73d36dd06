// The page's state, and its connection to the server.
//
// The server's sections are the same in every browser. `network`, `connection`, `theme`, `tool`,
// `selected`, `pointed`, `firstHost`, `panel` and `refusal` are this browser's own.

import { Network } from "./network.js";

const SILENCE_MS = 4000; // the server speaks at least once a second
const RETRY_MS = 1000;

export const state = { connection: "connecting", tool: "inspect", panel: "inspect" };
const listeners = [];

/** Call `listener` whenever one of the names changes, once the network is known. */
export function on(names, listener) {
  listeners.push([names.split(" "), listener]);
}

export function set(changes) {
  Object.assign(state, changes);
  for (const [names, listener] of listeners) {
    const known = state.network || names.includes("connection");
    if (known && names.some((name) => name in changes)) listener(state);
  }
}

export const isLive = () => state.connection === "open" && state.lab.state === "live";

export const refuse = (cause) => set({ refusal: { cause } });

/** The JSON at `path`. It throws the server's cause if there is none. */
export async function ask(path, request) {
  const response = await fetch(path, request).catch(() => {
    throw new Error("the view does not answer");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.status === 204 ? null : response.json();
}

/** Ask for an action, and show the cause if it is refused. */
export function act(action, details = {}) {
  set({ refusal: null });
  const body = JSON.stringify({ action, ...details });
  return ask("action", { method: "POST", body }).catch((error) => refuse(error.message));
}

let source, timer;

function hangUp() {
  source?.close();
  clearTimeout(timer);
}

function lose() {
  const refused = source.readyState === EventSource.CLOSED; // an answer came, but not the state
  hangUp();
  set({ connection: refused ? "refused" : "lost" });
  timer = setTimeout(connect, RETRY_MS);
}

function receive({ data }) {
  const sections = JSON.parse(data);
  if (state.network) delete sections.scene;
  else sections.network = new Network(sections.scene);
  if (state.connection !== "open") sections.connection = "open";
  set(sections);
  clearTimeout(timer);
  timer = setTimeout(lose, SILENCE_MS);
}

/** Follow the server's state. A hidden tab hangs up: a browser has few connections to a server. */
export function connect() {
  hangUp();
  if (document.hidden && state.network) return;
  source = Object.assign(new EventSource("state"), { onmessage: receive, onerror: lose });
}

document.addEventListener("visibilitychange", connect);
