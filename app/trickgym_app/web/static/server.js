// Requests to the server, and the sign that the page is waiting for one.

import { byId } from "./dom.js";

export const NO_ANSWER = 0, GONE = 404, STALE = 409;
const SIGN_MS = 700, REASON_MS = 5000;
const REASON = "The first time, a game and its agents are compiled, which can take a minute or two.";
const waits = new Map();

function showWaits() {
  const text = [...waits.values()].at(-1) ?? "";
  if (byId("waiting").textContent !== text) byId("waiting").textContent = text;
}

async function whileShowing(doing, work) {
  const say = (text) => (waits.set(work, text), showWaits());
  const timers = doing ? [setTimeout(say, SIGN_MS, `${doing}…`), setTimeout(say, REASON_MS, `${doing}… ${REASON}`)] : [];
  try {
    return await work;
  } finally {
    timers.forEach(clearTimeout);
    waits.delete(work);
    showWaits();
  }
}

async function request(signal, path, body) {
  const refusal = (message, status) => Object.assign(new Error(message), { status });
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const post = body && { method: "POST", headers: { "content-type": "application/json" }, body: sent };
  const response = await fetch(`api/${path}`, { signal, ...post }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  signal.throwIfAborted();
  if (!response) throw refusal("the server does not answer. Is trickgym serve still running?", NO_ANSWER);
  if (!response.ok || !answer) throw refusal(answer?.error ?? `the server failed (${response.status})`, response.status);
  return answer;
}

/** A function that asks the server until `signal` cancels it: a GET, or a POST of `body`. Refusals are thrown.
 *  `doing` is what the page says if the answer is slow. */
export const asker = (signal) => (doing, path, body) => whileShowing(doing, request(signal, path, body));
