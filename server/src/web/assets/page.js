// Keeps the parts of a page that are marked data-refresh up to date, through any restart of the server.

const REFRESH_MS = 2000;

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

/** Puts every time in a page into the reader's own zone. */
function localiseTimes(page) {
  const style = { weekday: "short", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" };
  for (const time of page.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    time.textContent = date.toLocaleString(undefined, { ...style, year });
  }
}

/** With `evenInUse`, it also replaces the part that has the keyboard's focus. */
export async function refresh(evenInUse = false) {
  const fresh = await fetchPage(location.pathname + location.search);
  if (fresh) localiseTimes(fresh);
  for (const part of document.querySelectorAll("[data-refresh]")) {
    const replacement = fresh?.getElementById(part.id);
    // A part that has the keyboard's focus is not replaced, or its user would lose their place.
    const isInUse = !evenInUse && part.querySelector(":focus-visible");
    if (replacement && !isInUse && !replacement.isEqualNode(part)) part.replaceWith(replacement);
  }
}

async function keepFresh() {
  for (;;) {
    await sleep(REFRESH_MS);
    if (!document.hidden) await refresh();
  }
}

localiseTimes(document);
if (document.querySelector("[data-refresh]")) keepFresh();
