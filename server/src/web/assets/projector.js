// Shows one finished match after another, at a pace that a room can follow. The matches themselves run on.

import { fetchPage, fetchText, sleep } from "./page.js";
import { STEP_MS, Viewer } from "./viewer.js";

const LONGEST_MS = 45000;
const END_PAUSE_MS = 3500;

/** When each match and each player was last shown, counted in matches. */
const shown = new Map();
let count = 0;

/** Picks one of the latest matches: if it can, one not yet shown, with no fault, whose players were shown longest ago. */
async function choose() {
  const { tournament } = document.getElementById("aside").dataset;
  const query = new URLSearchParams({ limit: 30, ...(tournament && { tournament }) });
  const { matches = [] } = JSON.parse(await fetchText(`/api/matches?${query}`)) ?? {};
  const staleness = ({ match, results }) => {
    const players = results.reduce((sum, { name }) => sum + (shown.get(`player ${name}`) ?? 0), 0) / results.length;
    return (shown.get(match) ?? 0) * 1e6 + (results.some((result) => result.fault) ? 1e5 : 0) + players;
  };
  return matches.filter((match) => !match.void).sort((a, b) => staleness(a) - staleness(b))[0];
}

async function present({ match, results }) {
  count += 1;
  shown.set(match, count);
  for (const { name } of results) shown.set(`player ${name}`, count);
  const root = (await fetchPage(`/matches/${match}`))?.querySelector(".viewer");
  if (!root) return;
  document.getElementById("screen").replaceChildren(root);
  const viewer = new Viewer(root);
  await viewer.play(Math.min(STEP_MS, LONGEST_MS / viewer.last));
  await sleep(END_PAUSE_MS);
}

async function run() {
  for (;;) {
    const next = await choose();
    await (next ? present(next) : sleep(1000));
  }
}

run();
