// A tournament's page: highlights the name that is searched for, and remembers it.

import "./page.js";
import { drawBrackets } from "./bracket.js";

const field = document.getElementById("find");
const key = `find ${location.pathname}`;

/** The words of a name, whatever their case and accents. */
function words(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().split(/[\s,:-]+/).filter(Boolean);
}

function highlight() {
  const wanted = words(field.value);
  for (const row of document.querySelectorAll("[data-name]")) {
    const name = words(row.dataset.name);
    row.classList.toggle("found", wanted.length > 0 && wanted.every((word) => name.some((own) => own.startsWith(word))));
  }
  const rows = [...document.querySelectorAll("#standings .found")];
  const place = (row) => `${row.dataset.name} has rank ${row.cells[0].textContent} of ${row.parentNode.rows.length}.`;
  const news = rows.length === 1 ? place(rows[0]) : `${rows.length || "No"} names match.`;
  const text = wanted.length ? news : "";
  const status = document.getElementById("found");
  if (status.textContent !== text) status.textContent = text;
  return rows[0];
}

function search() {
  const row = highlight();
  const box = row?.closest(".scroll");
  box?.scrollBy(0, row.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 3);
}

if (!field.value) field.value = localStorage.getItem(key) ?? "";
field.addEventListener("input", () => {
  localStorage.setItem(key, field.value);
  search();
  drawBrackets();
});
document.addEventListener("refreshed", highlight);
document.addEventListener("refreshed", drawBrackets);
drawBrackets();
search();
