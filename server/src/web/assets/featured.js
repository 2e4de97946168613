// Picks finished matches and plays them back, at a pace that a room can follow. The matches themselves run on.

import { fetchPage, fetchText, sleep } from "./page.js";
import { Viewer } from "./viewer.js";

const LONGEST_MS = 45000;
const END_PAUSE_MS = 3500;

/** When each match and each player was last shown, counted in matches. */
const shown = new Map();
let count = 0;

/** Picks one of the latest matches: if it can, one not yet shown, with no fault, whose players were shown longest ago. */
export async function choose(tournament) {
  const query = new URLSearchParams({ limit: 30, ...(tournament && { tournament }) });
  const { matches = [] } = JSON.parse(await fetchText(`/api/matches?${query}`)) ?? {};
  const staleness = ({ match, results }) => {
    const players = results.reduce((sum, { name }) => sum + (shown.get(`player ${name}`) ?? 0), 0) / results.length;
    return (shown.get(match) ?? 0) * 1e6 + (results.some((result) => result.fault) ? 1e5 : 0) + players;
  };
  return matches.filter((match) => !match.void).sort((a, b) => staleness(a) - staleness(b))[0];
}

/** A viewer of the match with this id, in `frame`; null if the match cannot be seen. */
export async function openMatch(id, frame) {
  const root = (await fetchPage(`/matches/${id}`))?.querySelector(".viewer");
  if (!root) return null;
  root.querySelector(".caption").removeAttribute("aria-live");
  frame.replaceChildren(root);
  return new Viewer(root);
}

/** Plays back one of the matches that `choose` gives. `onOpen` is given its viewer. */
export async function present({ match, results }, frame, onOpen) {
  count += 1;
  shown.set(match, count);
  for (const { name } of results) shown.set(`player ${name}`, count);
  const viewer = await openMatch(match, frame);
  if (viewer) {
    onOpen(viewer);
    await viewer.play(LONGEST_MS);
  }
  await sleep(END_PAUSE_MS);
}
