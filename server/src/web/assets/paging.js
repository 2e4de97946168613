// Shows a long table a screenful at a time.

import { element } from "./page.js";

const ROWS = 12;

export function pageCount() {
  return Math.max(1, Math.ceil(document.querySelectorAll(".paged tbody tr").length / ROWS));
}

export function showPage(page) {
  const box = document.querySelector(".paged");
  if (!box) return;
  box.querySelectorAll("tbody tr").forEach((row, index) => {
    row.hidden = Math.floor(index / ROWS) !== page;
  });
  box.querySelector(".page-number")?.remove();
  if (pageCount() > 1) box.append(element("p", { className: "page-number quiet" }, `Page ${page + 1} of ${pageCount()}`));
}
