// Signs the instructor in, and asks the admin API.
// The token is kept by this tab alone. A cookie would also go to any other port of the same host, where a student may have a server.

import { showOffline } from "./page.js";

const KEY = "admin token";
const form = document.getElementById("setup");

export function signOut() {
  sessionStorage.removeItem(KEY);
  location.reload();
}

/** Gives the response, or throws an error that a person can read. `body` is a form, or anything to send as JSON. */
export async function ask(path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` };
  const isJson = body && !(body instanceof FormData);
  if (isJson) headers["Content-Type"] = "application/json";
  const request = { method: body ? "POST" : "GET", headers, body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(new URL(`/admin${path}`, location.origin), request).catch(() => null);
  showOffline(!response);
  if (!response) throw new Error("the server did not answer; check whether the change was made before you try again, and choose a file again if you have edited it");
  if (response.ok) return response;
  const text = await response.text();
  const why = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text).error : text;
  throw Object.assign(new Error(why || `the server answered ${response.status}`), { status: response.status });
}

export async function askJson(path, body) {
  return (await ask(path, body)).json();
}

/** A part of a page, which the server has made safe. */
export async function askHtml(path) {
  const template = document.createElement("template");
  template.innerHTML = await (await ask(path)).text();
  return template.content;
}

function nextToken() {
  form.hidden = false;
  form.elements.token.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(form.elements.token.value.trim());
    };
  });
}

/** Resolves once the server has taken a token. */
export async function signIn() {
  for (;;) {
    if (!sessionStorage.getItem(KEY)) sessionStorage.setItem(KEY, await nextToken());
    try {
      // A header cannot hold every character, and no token has the others.
      if (/[^ -~]/.test(sessionStorage.getItem(KEY))) throw new Error("that is not the admin token");
      await ask("/tournaments");
      form.reset();
      form.hidden = true;
      return;
    } catch (error) {
      sessionStorage.removeItem(KEY);
      form.querySelector("[role=alert]").textContent = `${error.message}.`;
    }
  }
}
