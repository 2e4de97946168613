// A student's own page: asks for a match on demand, and says whether classmates may.

import { refresh } from "./page.js";

const card = document.getElementById("on-demand");

/** Resolves with whether the server has taken the request. */
async function post(path, request) {
  const url = new URL(document.getElementById("submissions").dataset.api + path, location.origin);
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request) };
  const answer = await fetch(url, options).then((response) => response.json()).catch(() => ({ error: "the server did not answer; try again" }));
  document.getElementById("refusal").textContent = answer.error ? `${answer.error}.` : "";
  await refresh();
  return !answer.error;
}

card?.addEventListener("submit", (event) => {
  event.preventDefault();
  post("/matches", { opponent: event.target.elements.opponent.value });
});

card?.addEventListener("change", async ({ target }) => {
  if (target.id !== "allow-classmates") return;
  const allow = target.checked;
  // The box must never show a choice that the server does not have.
  if (!(await post("/me/classmates", { allow }))) target.checked = !allow;
});
