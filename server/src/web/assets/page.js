// Keeps the parts of a page that are marked data-refresh up to date, through any restart of the server.

import { prepareCommands } from "./commands.js";

export const REFRESH_MS = 2000;
const lastSent = new WeakMap();

export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

export function showOffline(isOffline) {
  document.getElementById("offline").hidden = !isOffline;
}

/** Fetches a path, trying until the server answers. Gives null if the server refuses it. */
export async function fetchText(path) {
  for (;;) {
    try {
      // The URL starts from the origin, as the page's own address may have a password in it.
      const response = await fetch(new URL(path, location.origin), { signal: AbortSignal.timeout(15000) });
      const text = await response.text();
      const mayPass = response.status >= 500 || response.status === 429;
      showOffline(mayPass);
      if (!mayPass) return response.ok ? text : null;
    } catch {
      showOffline(true);
    }
    await sleep(1000);
  }
}

export async function fetchPage(path) {
  const text = await fetchText(path);
  return text && new DOMParser().parseFromString(text, "text/html");
}

/** Posts to a path that answers 202 until it is done, and gives its JSON. `onWait` is told how many are ahead in the queue. */
export async function askUntilDone(path, onWait = () => {}) {
  for (;;) {
    const response = await fetch(new URL(path, location.origin), { method: "POST" }).catch(() => {
      throw new Error("The server cannot be reached. Try again.");
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    if (response.status !== 202) return answer;
    onWait(answer.ahead);
    await sleep(300);
  }
}

/** Makes an element. A string among its children stays text. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Puts every time in a page into the reader's own zone. */
export function localiseTimes(page) {
  const style = { weekday: "short", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" };
  for (const time of page.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    time.textContent = date.toLocaleString(undefined, { ...style, year });
  }
}

/** Replaces the parts that have changed by those of `fresh`. With `evenInUse`, also the one that has the keyboard's focus. */
export function replaceParts(fresh, evenInUse = false) {
  localiseTimes(fresh);
  prepareCommands(fresh);
  for (const part of document.querySelectorAll("[data-refresh]")) {
    const replacement = fresh.getElementById(part.id);
    // A part that has the keyboard's focus is not replaced, or its user would lose their place.
    const isInUse = !evenInUse && part.querySelector(":focus-visible");
    // Scripts and readers change a part, so it is compared with what was last sent for it.
    const isSame = replacement?.outerHTML === (lastSent.get(part) ?? part.outerHTML);
    if (!replacement || isInUse || isSame) continue;
    lastSent.set(replacement, replacement.outerHTML);
    const scrolled = [...part.querySelectorAll(".scroll")].map((box) => [box.scrollLeft, box.scrollTop]);
    part.replaceWith(replacement);
    replacement.querySelectorAll(".scroll").forEach((box, index) => box.scrollTo(...(scrolled[index] ?? [0, 0])));
  }
  document.dispatchEvent(new Event("refreshed"));
}

export async function refresh(evenInUse = false) {
  const fresh = await fetchPage(location.pathname + location.search);
  if (fresh) replaceParts(fresh, evenInUse);
}

async function keepFresh() {
  for (;;) {
    await sleep(REFRESH_MS);
    if (!document.hidden) await refresh();
  }
}

localiseTimes(document);
prepareCommands(document);
if (document.querySelector("[data-refresh]")) keepFresh();
