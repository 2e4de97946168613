// The show of a knockout, which its presenter steps through with a clicker.

import { ask, askHtml, signIn } from "./admin.js";
import { drawBrackets } from "./bracket.js";
import { showChances } from "./chances.js";
import { REFRESH_MS } from "./page.js";
import { pageCount, showPage } from "./paging.js";
import { Viewer } from "./viewer.js";

const LONGEST_MATCH_MS = 30000;
/** What clickers send, and the keys that a presenter would try. */
const KEYS = {
  PageDown: "on", ArrowRight: "on", ArrowDown: "on", " ": "on", Enter: "on",
  PageUp: "back", ArrowLeft: "back", ArrowUp: "back", Backspace: "back",
  s: "skip", f: "fullscreen", F5: "fullscreen", b: "blank", ".": "blank",
};

const query = new URLSearchParams(location.search);
const name = encodeURIComponent(query.get("tournament") ?? "");
/** A rehearsal tells the server nothing, so students' pages stay as they are. */
const isRehearsal = query.has("rehearse");
const screen = document.getElementById("screen");
const message = document.getElementById("message");
/** The chances of each match that has been played back, which its result shows again. */
const forecasts = new Map();
let scene = null;
let viewer = null;
let page = 0;
let isBusy = false;

function say(words) {
  message.textContent = words ? `${words[0].toUpperCase()}${words.slice(1)}.` : "";
  if (isRehearsal) message.prepend("Rehearsal. ");
}

function current() {
  return Number(scene.dataset.step);
}

function showMatch(playback) {
  const id = playback.querySelector(".viewer").dataset.match;
  if (playback.dataset.chances) forecasts.set(id, JSON.parse(playback.dataset.chances));
  viewer = new Viewer(playback.querySelector(".viewer"));
  if (scene.dataset.kind === "match") viewer.show(0);
  if (forecasts.has(id)) showChances(viewer, forecasts.get(id), true);
  playOn();
}

/** Plays back the rest of a match, and then shows its result. */
async function playOn() {
  const played = scene;
  if (scene.dataset.kind !== "match") return;
  if (viewer.at < viewer.last) await viewer.play(LONGEST_MATCH_MS);
  if (scene === played) go(current() + 1);
}

/** A match stands still while the screen is blank, or its result would reach students' pages unseen. */
function toggleBlank() {
  if (document.body.classList.toggle("blank")) viewer?.pause();
  else if (viewer) playOn();
}

function display(next, isBackward) {
  viewer?.pause();
  viewer = null;
  scene = next;
  screen.replaceChildren(scene);
  const playback = scene.querySelector(".playback");
  if (playback) showMatch(playback);
  page = isBackward ? pageCount() - 1 : 0;
  showPage(page);
  drawBrackets();
  scene.querySelector(".current")?.scrollIntoView({ block: "nearest" });
  scene.querySelector(".arriving")?.scrollIntoView({ block: "nearest" });
}

/** Goes to a step, or with none to where the show stands. A key that is pressed meanwhile is dropped, so it cannot overshoot. */
async function go(step) {
  if (isBusy || step < 0) return;
  isBusy = true;
  try {
    const next = (await askHtml(`/pages/show/${name}${step === undefined ? "" : `?step=${step}`}`)).firstChild;
    // Students' pages are told last, so that they are never ahead of the room.
    const isTracked = !isRehearsal && !("public" in next.dataset);
    if (step !== undefined && isTracked) await ask(`/tournaments/${name}`, { action: "show", step });
    display(next, scene && step < current());
    say(next.dataset.kind === "welcome" && "public" in next.dataset ? "students can already see the results; you can hide them in the console" : "");
  } catch (error) {
    say(error.message);
  }
  isBusy = false;
}

function turn(by) {
  if (page + by < 0 || page + by >= pageCount()) return go(current() + by);
  page += by;
  return showPage(page);
}

const actions = {
  on: () => turn(1),
  back: () => turn(-1),
  skip: () => (scene.dataset.endOfTie ? go(Number(scene.dataset.endOfTie)) : say("you can skip a tie only while one of its matches is on the screen, and after all of them have been played")),
  blank: toggleBlank,
  fullscreen: () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen()),
};

function onKey(event) {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  const isForAButton = [" ", "Enter"].includes(event.key) && event.target.matches("button, a");
  if (!action || isForAButton || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!event.repeat) actions[document.body.classList.contains("blank") ? "blank" : action]();
}

/** Students arrive while the first scene is up. */
async function refreshWelcome() {
  if (scene.dataset.kind !== "welcome") return;
  const fresh = await askHtml(`/pages/show/${name}?step=0`).catch(() => null);
  if (fresh && scene.dataset.kind === "welcome") scene.replaceChildren(...fresh.firstChild.childNodes);
}

async function run() {
  await signIn();
  document.getElementById("remote").hidden = false;
  document.getElementById("leave").search = `?tournament=${name}`;
  await go();
  if (!scene) return;
  addEventListener("keydown", onKey);
  for (const button of document.querySelectorAll("#remote [data-go]")) button.addEventListener("click", actions[button.dataset.go]);
  setInterval(refreshWelcome, REFRESH_MS);
}

run();
