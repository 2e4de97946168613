// A page of the manual. On a wide screen, its list of sections stays open beside the text.

import "./page.js";

/** A table that has a cell with more characters than this is stacked on a phone. */
const SHORT_CELL = 40;

for (const table of document.querySelectorAll(".manual table")) {
  const headings = [...table.rows[0].cells].map((cell) => cell.textContent);
  const cells = [...table.querySelectorAll("td")];
  table.classList.toggle("prose", cells.some((cell) => cell.textContent.length > SHORT_CELL));
  for (const cell of cells) cell.dataset.heading = headings[cell.cellIndex];
}

const sections = document.querySelector(".manual nav details");
if (sections) sections.open = matchMedia("(min-width: 70rem)").matches;
