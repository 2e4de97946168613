// The instructor's console: shows a screen, and turns its forms into requests to the admin API.

import { ask, askHtml, askJson, signIn, signOut } from "./admin.js";
import { changeAssistant, withoutRefusedForms } from "./assistants.js";
import { confirmAction, downloadLink, notesList, showBusy, showDialog, showError } from "./dialog.js";
import { setUpForm, withOffset } from "./new-assignment.js";
import { REFRESH_MS, element, localiseTimes, replaceParts, sleep } from "./page.js";

const screen = document.getElementById("screen");
const tournament = new URLSearchParams(location.search).get("tournament");
const name = encodeURIComponent(tournament);
const fetchScreen = () => askHtml(`/pages/console${location.search}`).then(withoutRefusedForms);

function valueOf(field) {
  if ("json" in field.dataset) return JSON.parse(field.value);
  if ("person" in field.dataset) return [{ name: field.value.trim(), extra: [] }];
  if (field.type === "datetime-local") return withOffset(field.value);
  return field.type === "number" ? field.valueAsNumber : field.value;
}

/** The tournament's settings, with the form's numbers and times in their places. */
async function editedRules(form) {
  // They may have changed since the form was drawn, so only the fields that were typed in go in.
  const fresh = (await fetchScreen()).getElementById(form.id);
  if (!fresh) throw new Error("these settings can no longer be changed here; reload the page");
  const rules = JSON.parse(fresh.dataset.rules);
  for (const field of [...form.querySelectorAll("[data-place]")].filter((one) => one.value !== one.defaultValue)) {
    const keys = field.dataset.place.split("/").slice(1);
    const last = keys.pop();
    keys.reduce((part, key) => part[key], rules)[last] = field.value ? valueOf(field) : null;
  }
  return { rules };
}

async function act(form, title) {
  const { action } = form.dataset;
  const named = [...form.elements].filter((field) => field.name).map((field) => [field.name, valueOf(field)]);
  const rules = form.dataset.rules && editedRules(form);
  const send = async (isDry) => askJson(`/tournaments/${name}`, { action, ...Object.fromEntries(named), ...(await rules), dry_run: isDry });
  // A start or a reopening touches everyone, which needs no list.
  const result = await confirmAction(title, send, { listsEntrants: action !== "start" && !form.elements.reopen, tournament });
  if (result && (action === "delete" || action === "purge")) location.assign("/console");
  return result;
}

/** A form's files and fields, with each time's offset from UTC. */
function withFiles(form) {
  const data = new FormData(form);
  for (const field of form.querySelectorAll("[type=datetime-local]")) data.set(field.name, field.value && withOffset(field.value));
  return data;
}

async function offerGrades(form) {
  const { csv, notes, unfinished } = await askJson(`/files/grades/${name}`, new FormData(form));
  const warning = unfinished ? [element("p", { className: "notice" }, `These grades are not final, because ${unfinished}.`)] : [];
  const link = downloadLink("Download the grades", `${tournament}-grades.csv`, csv);
  return [...warning, notesList(notes), element("p", {}, link)];
}

async function offerFile(path, fileName) {
  return [element("p", {}, downloadLink(`Download ${fileName}`, fileName, await (await ask(path)).blob()))];
}

/** Shows the content that `make` resolves with, once it has. */
function offer(title, make) {
  showBusy(title);
  make().then((content) => showDialog(title, content), (error) => showError(title, error));
}

async function onSubmit(event) {
  const form = event.target;
  const title = form.querySelector("button").textContent;
  const { action } = form.dataset;
  if (form.id === "assignment") return;
  event.preventDefault();
  if ("grades" in form.dataset) {
    offer("Grades", () => offerGrades(form));
    return;
  }
  if ("assistant" in form.dataset) {
    if (await changeAssistant(form, title)) await refresh(true);
    return;
  }
  const sendFile = (isDry) => askJson(`/files/${form.dataset.file}/${name}?dry_run=${isDry}`, withFiles(form));
  if (!(await (action ? act(form, title) : confirmAction(title, sendFile)))) return;
  await refresh(true);
  document.querySelector("main").focus({ preventScroll: true });
}

function onClick({ target }) {
  const { download, suffix, submission } = target.dataset;
  if (target.id === "sign-out") signOut();
  if (download) offer(target.textContent, () => offerFile(`/files/${download}/${name}`, tournament + suffix));
  if (submission) offer("Submission", () => offerFile(`/tournaments/${name}/hand-in?entrant=${encodeURIComponent(submission)}`, `${submission}.zip`));
}

async function refresh(isAfterAction) {
  const fresh = await fetchScreen().catch(() => null);
  if (!fresh) return;
  // After an action, and once play begins, the forms are out of date too.
  const hasBegun = (page) => page.getElementById("stage")?.dataset.hasBegun;
  if (isAfterAction || hasBegun(fresh) !== hasBegun(document)) {
    localiseTimes(fresh);
    screen.replaceChildren(fresh);
  } else {
    replaceParts(fresh);
  }
}

async function run() {
  await signIn();
  const fresh = await fetchScreen().catch((error) => element("p", { className: "detail sentence", role: "alert" }, `${error.message}.`));
  localiseTimes(fresh);
  screen.replaceChildren(fresh);
  screen.addEventListener("submit", onSubmit);
  screen.addEventListener("click", onClick);
  if (document.getElementById("assignment")) setUpForm(document.getElementById("assignment"));
  while (screen.querySelector("[data-refresh]")) {
    await sleep(REFRESH_MS);
    if (!document.hidden && !document.querySelector("dialog").open) await refresh(false);
  }
}

run();
