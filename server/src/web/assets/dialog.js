// The console's one dialog, which shows what an action would do before it is confirmed, and then what it did.

import { element } from "./page.js";

const dialog = document.querySelector("dialog");

/** Shows `content`, and resolves with whether `yes`, the label of any button to go ahead with, was chosen. */
export function showDialog(title, content, yes) {
  return new Promise((resolve) => {
    const finish = (answer) => () => {
      dialog.close();
      resolve(answer);
    };
    const no = element("button", { onclick: finish(false) }, yes ? "Cancel" : "Close");
    const others = yes ? [element("button", { className: "primary", onclick: finish(true) }, yes)] : [];
    dialog.querySelector("h2").textContent = title;
    dialog.querySelector(".effect").replaceChildren(...content);
    dialog.querySelector(".actions").replaceChildren(no, ...others);
    dialog.oncancel = finish(false);
    if (!dialog.open) dialog.showModal();
    no.focus();
  });
}

export function showBusy(title) {
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector(".effect").replaceChildren(element("p", { className: "quiet" }, "Working…"));
  dialog.querySelector(".actions").replaceChildren();
  dialog.oncancel = (event) => event.preventDefault();
  if (!dialog.open) dialog.showModal();
}

export function showError(title, error) {
  return showDialog(title, [element("p", { className: "detail sentence", role: "alert" }, `${error.message}.`)]);
}

export function notesList(notes) {
  return element("ul", { className: "log" }, ...notes.map((note) => element("li", {}, element("p", { className: "sentence" }, note))));
}

export function table(headings, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, element("thead", {}, row("th", headings)), element("tbody", {}, ...rows.map((cells) => row("td", cells))));
}

export function downloadLink(label, fileName, content) {
  return element("a", { className: "button primary", download: fileName, href: URL.createObjectURL(new Blob([content])) }, label);
}

function touchedTable(touched) {
  const change = (before, after) => (before === after ? `${before}` : `${before} → ${after}`);
  const score = ({ score: points, played }) => `${Math.round(100 * points) / 100} of ${played}`;
  const cells = ({ name, matches, scored_matches: scored, before, after }) => [
    element("bdi", {}, name), `${matches}`, `${scored}`, change(score(before), score(after)), change(before.rank, after.rank),
  ];
  return table(["Affected student", "Matches", "Matches in the score", "Score", "Rank"], touched.map(cells));
}

/**
 * Shows an action's effect, and carries it out if that is confirmed. `send` is told whether it is a dry run, and gives the API's answer.
 * Resolves with that answer, or with null if nothing was done.
 */
export async function confirmAction(title, send, { listsEntrants = true, tournament } = {}) {
  try {
    showBusy(title);
    const { notes, touched } = await send(true);
    const effect = [notesList(notes.length ? notes : ["this changes nothing"])];
    if (listsEntrants && touched.length) effect.push(touchedTable(touched));
    if (!(await showDialog(title, [element("p", { className: "quiet" }, "Nothing has changed yet. If you confirm, the log will record the following."), ...effect], "Confirm"))) return null;
    showBusy(title);
    const result = await send(false);
    const isNews = result.notes.some((note) => !notes.includes(note));
    if (result.tokens_csv) {
      const link = downloadLink("Download the tokens", `${result.name ?? tournament}-tokens.csv`, `\uFEFF${result.tokens_csv}`);
      const advice = element("p", {}, "Each student signs in or connects with a token. Save this file now, because the tokens are not shown again.");
      await showDialog("Done", [advice, element("p", {}, link), notesList(result.notes)]);
    } else if (isNews) {
      await showDialog("Done", [notesList(result.notes)]);
    }
    dialog.close();
    return result;
  } catch (error) {
    await showError(title, error);
    return null;
  }
}
